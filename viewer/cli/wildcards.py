"""Expand * and ? in paths, which the shells of Windows leave to the program."""

import glob
import os
from argparse import Namespace

from patchlens.core.data.folders.tree import natural_key
from patchlens.core.errors import InputError
from patchlens.core.text import some_of


def expand_wildcards(arguments: Namespace) -> None:
    """Replace the patterns in INPUT and SOURCE by the paths that they match."""
    if "inputs" in arguments:
        arguments.inputs = [path for text in arguments.inputs for path in _matches(text)]
    if pattern := getattr(arguments, "source", None):
        arguments.source, *others = paths = _matches(pattern)
        if others:
            raise InputError(
                f"{pattern} matches {some_of(paths)}, but SOURCE is one file or folder. "
                "Name their folder, and choose among its files with --include."
            )


def _matches(text: str) -> list[str]:
    """The text itself if it is a path, or if nothing matches, so that an error can name it."""
    if os.path.lexists(text):
        return [text]
    # On Windows, brackets are ordinary parts of a name.
    pattern = os.path.expanduser(text).replace("[", "[[]")  # noqa: PTH111
    return sorted(glob.glob(pattern, recursive=True), key=natural_key) or [text]  # noqa: PTH207

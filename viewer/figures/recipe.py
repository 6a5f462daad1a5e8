"""What a figure was made from, kept inside its file so that it can be made again.

A recipe is `patchlens-recipe/VERSION JSON;`, with percent escapes for every character that PNG, XML
or PDF would write differently. So it is the same bytes in all three, and one search finds it.
"""

import json
import mmap
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from hashlib import file_digest, sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from patchlens.core.data.pictures.files import scaling_first
from patchlens.core.data.streaming import stream
from patchlens.core.errors import InputError
from patchlens.core.settings import declared
from patchlens.core.storage.archive import DOCUMENT_LIMIT
from patchlens.core.storage.codec import MismatchError, Scalar, from_json, to_json
from patchlens.core.storage.upgrades import upgrade
from patchlens.core.storage.upgrades.recipes import RELEASES_THAT_SCALED_FIRST, STEPS
from patchlens.core.study.project import Project
from patchlens.core.study.project_files import project_from_json, project_to_json
from patchlens.core.study.study import Study, open_study
from patchlens.viewer.figures.choices import FileSetting
from patchlens.viewer.figures.kind import Subject
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.registry import KINDS

FORMAT = len(STEPS) + 1
GLIMPSE = 32, 32  # the size at which the pictures in a chosen folder are compared
NO_RECIPE = f"patchlens-recipe/{FORMAT} ;"  # still marks the file as a result, and not as data
_START = re.compile(rb"patchlens-recipe/([1-9]\d{0,8}) ")
_UNESCAPED = ' "{}[]:,/#+='


@dataclass(frozen=True)
class Recipe:
    kind: str
    choices: Mapping[str, Scalar]
    layout: Layout
    project: Project
    fingerprint: str
    release: str


def recipe_for(subject: Subject, kind: str, choices: Any, layout: Layout) -> Recipe | None:
    """None for a model that no file holds, such as a fold's, since nothing could make it again."""
    if isinstance(subject, Study):
        project = replace(subject.project, digests={})  # the fingerprint stands in for them
    elif (
        (file := subject.model.file)
        and file.is_file()
        and subject.origin in ("", file.name)
        and not subject.study
    ):
        project = Project(str(file.absolute()))
    else:
        return None
    return Recipe(kind, vars(choices), layout, project, fingerprint(subject, choices), release())


def release() -> str:
    return version("patchlens")


def fingerprint(subject: Subject, choices: Any) -> str:
    """A digest of the pictures or the model's file, and of any other file or folder it reads."""
    paths = [Path(getattr(choices, name)) for name in file_choices(choices, vars(choices))]
    digest = sha256(subject.data.fingerprint.encode() if isinstance(subject, Study) else b"")
    if not isinstance(subject, Study) and subject.model.file:
        paths.append(subject.model.file)
    for path in paths:
        if path.is_file():
            with path.open("rb") as file:
                digest.update(file_digest(file, "sha256").digest())
        elif path.is_dir():
            # Only its pictures count, so a table or a PDF may be saved among them.
            for batch in stream([path], GLIMPSE):
                digest.update(ascii(list(map(str, batch.names))).encode() + batch.images.tobytes())
    return digest.hexdigest()


def is_unchanged(recipe: Recipe, subject: Subject, choices: Any) -> bool:
    """Whether `subject` is what the recipe's figure was made from."""
    if fingerprint(subject, choices) == recipe.fingerprint:
        return True
    if recipe.release not in RELEASES_THAT_SCALED_FIRST:
        return False
    with scaling_first():
        again = open_study(subject.project) if isinstance(subject, Study) else subject
        return fingerprint(again, choices) == recipe.fingerprint


def recipe_text(recipe: Recipe, figure: Path) -> str:
    """The text to keep inside `figure`, with every path relative to it."""
    files = {
        name: project_to_json(Project(str(recipe.choices[name])), figure)["source"]
        for name in file_choices(KINDS[recipe.kind].choices, recipe.choices)
    }
    data = to_json(replace(recipe, choices={**recipe.choices, **files}))
    data["project"] = project_to_json(recipe.project, figure)
    text = quote(json.dumps(data, sort_keys=True), _UNESCAPED)
    if len(text) >= DOCUMENT_LIMIT:
        raise InputError(f"Cannot write {figure}: its recipe is over {DOCUMENT_LIMIT >> 20} MB.")
    return f"patchlens-recipe/{FORMAT} {text};"


def read_recipe(figure: Path) -> Recipe:
    """The recipe inside a figure, with absolute paths. No source is opened."""
    text, written = _text_in(figure)
    if not text:
        raise _no_recipe(figure)
    try:
        data = json.loads(unquote(text))
        upgrade(data, written, STEPS)
        return _checked(data, figure)
    except (ValueError, RecursionError) as error:
        reason = str(error).rstrip(".") if isinstance(error, InputError) else "it is not JSON"
        raise InputError(
            f"The recipe in {figure} is damaged: {reason}. Use a copy that was not edited."
        ) from error


def _text_in(figure: Path) -> tuple[bytes, int]:
    """The text of a figure's recipe, and the format that it was written in."""
    try:
        if figure.exists() and not (figure.is_file() and figure.stat().st_size):
            raise _no_recipe(figure)
        with (
            figure.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            if not (found := _START.search(data)):
                raise _no_recipe(figure)
            written, start = int(found[1]), found.end()
            text = data[start : max(start, data.find(b";", start, start + DOCUMENT_LIMIT))]
    except OSError as error:
        raise InputError(f"Cannot open {figure}: {error.strerror}. Choose a figure.") from error
    if written > FORMAT:
        raise InputError(
            f"{figure} was written by a newer patchlens (recipe format {written}; this one reads "
            f"up to {FORMAT}). Upgrade patchlens to redo it."
        )
    return text, written


def _no_recipe(figure: Path) -> InputError:
    return InputError(f"{figure} holds no recipe. Choose a PNG, SVG or PDF as patchlens wrote it.")


def _checked(data: Any, figure: Path) -> Recipe:
    recipe: Recipe = from_json(Recipe, data)
    if recipe.kind not in KINDS:
        raise MismatchError(f"its kind {recipe.kind!r:.40} is unknown to this release")
    choices = from_json(KINDS[recipe.kind].choices, data["choices"])
    files = {
        name: project_from_json({"source": getattr(choices, name)}, figure).source
        for name in file_choices(choices, vars(choices))
    }
    project = project_from_json(data["project"], figure)
    return replace(recipe, choices=vars(choices) | files, project=project)


def file_choices(holder: Any, values: Mapping[str, Any]) -> list[str]:
    settings = declared(holder).items()
    return [name for name, each in settings if isinstance(each, FileSetting) and values[name]]

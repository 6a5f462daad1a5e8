"""Writing a file so that a kill or a full disk leaves the old one whole."""

import errno
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from patchlens.core.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only if the block ends without an error."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():
            # A pipe or a device has no old content to keep, and must never be replaced.
            with target.open("wb") as file:
                yield file
        else:
            with _replacing(Path(os.path.realpath(target))) as file:
                yield file
    except BrokenPipeError:
        raise  # the reader has had enough, which is no fault of the input
    except OSError as error:
        raise InputError(
            f"Cannot write {target}: {error.strerror or error}. Choose another place."
        ) from error


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    if mode is not None and not (mode & 0o222 and os.access(target, os.W_OK)):
        # Renaming asks only the folder for permission, and would pass over the file's own.
        raise PermissionError(errno.EACCES, "The file is read-only")
    draft = target.with_name(f".patchlens-{secrets.token_hex(6)}.tmp")
    file = draft.open("xb")
    try:
        with file:
            if mode is not None and mode != stat.S_IMODE(draft.stat().st_mode):
                draft.chmod(mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)

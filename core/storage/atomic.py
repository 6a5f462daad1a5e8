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
        raise _refused(target, error) from error


def check_writable(path: PathLike) -> None:
    """Fail now, before long work, where `atomic_write` would fail at its start."""
    target = Path(path)
    try:
        if target.is_dir():
            raise IsADirectoryError(errno.EISDIR, "It is a folder")
        if target.is_file() or not target.exists():
            draft = _draft_for(Path(os.path.realpath(target)))
            draft.touch(exist_ok=False)
            draft.unlink()
    except OSError as error:
        raise _refused(target, error) from error


def _refused(target: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write {target}: {error.strerror or error}. Choose another place.")


def _draft_for(target: Path) -> Path:
    if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        # Renaming asks only the folder for permission, and would pass over the file's own.
        raise PermissionError(errno.EACCES, "The file is read-only")
    return target.with_name(f".patchlens-{secrets.token_hex(6)}.tmp")


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    draft = _draft_for(target)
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

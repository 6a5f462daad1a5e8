"""Writing files so that an error, a kill or a full disk leaves the old ones whole."""

import errno
import io
import os
import secrets
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import BinaryIO

from patchlens.core.data.folders.tree import UNFINISHED
from patchlens.core.errors import InputError

PathLike = str | os.PathLike[str]
DRAFT_PREFIX = ".patchlens-"
MOST_LINKS = 40  # the longest chain of links that Linux follows


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only if the block ends without an error."""
    target = Path(path)
    try:
        if (descriptor := descriptor_of(target)) is not None:
            # Opening it by name would empty a file that the shell has opened for appending.
            with io.BufferedWriter(_Stream(descriptor, "w", closefd=False)) as file:
                yield file
        elif target.exists() and not target.is_file():
            # A pipe or a device has no old content to keep, and must never be replaced.
            with target.open("wb") as file:
                yield file
        else:
            with _replacing(Path(os.path.realpath(target))) as file:
                yield file
    except BrokenPipeError:
        raise  # the reading program has closed the pipe, which is not an error in the input
    except OSError as error:
        raise _refused(target, error) from error


def check_writable(path: PathLike) -> None:
    """Fail now, before long work, where `atomic_write` would fail at its start."""
    target = Path(path)
    try:
        if target.is_dir():
            raise IsADirectoryError(errno.EISDIR, "It is a folder")
        if descriptor_of(target) is None and (target.is_file() or not target.exists()):
            draft = _draft_for(Path(os.path.realpath(target)))
            draft.touch(exist_ok=False)
            draft.unlink()
    except OSError as error:
        raise _refused(target, error) from error


def descriptor_of(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 stands for, if it is one."""
    for _ in range(MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


class _Stream(io.FileIO):
    """A stream may be open for appending, so zipfile must not seek back to complete a header."""

    def seekable(self) -> bool:
        return False


@contextmanager
def atomic_files(folder: Path, obsolete: Sequence[str]) -> Iterator[Path]:
    """An empty folder whose files move into `folder` only if the block ends without an error.

    The files move one by one, because `folder` may be a mount point, or hold other files. Meanwhile
    the draft is named `UNFINISHED`, so a folder that a kill leaves half filled is not read as a
    source. `finish_moving` repairs such a folder.

    obsolete : the files in `folder` to remove, by relative path. No other file is replaced.
    """
    draft, moving = folder / _draft_name(), folder / UNFINISHED
    created = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        (draft / "new").mkdir(parents=True)
        (draft / "pending").touch()
        yield draft / "new"
        draft.rename(moving)
        for name in sorted(obsolete, key=lambda name: name.count("/")):  # a table leaves first
            os.renames(folder / name, moving / "old" / name)
        for file in _files_in(moving / "new"):
            if os.path.lexists(folder / file):
                raise FileExistsError(errno.EEXIST, f"{file.name} is already there")
        (moving / "pending").rename(moving / "committed")
        finish_moving(folder)
    except OSError as error:
        raise _refused(folder, error) from error
    finally:
        with suppress(OSError):
            finish_moving(folder)  # after an error or Ctrl-C
        for each in created:
            with suppress(OSError):
                each.rmdir()  # only if it is empty


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """An empty folder that becomes `folder`, in one step, if the block ends without an error.

    `folder` must be new or empty. A kill leaves only a hidden draft, which the next try deletes.
    """
    real = Path(os.path.realpath(folder))
    draft = real.with_name(f"{DRAFT_PREFIX}{real.name}.draft")
    try:
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        yield draft
        with suppress(FileNotFoundError):
            real.rmdir()  # fails if something has arrived in it
        draft.rename(real)
    except OSError as error:
        raise _refused(folder, error) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def unused_path(path: Path) -> Path:
    """`path`, or if something is there, the first of `path-2`, `path-3` and so on that is free."""
    numbered = (path.with_name(f"{path.name}-{number}") for number in count(2))
    return next(each for each in chain([path], numbered) if not os.path.lexists(each))


def finish_moving(folder: Path) -> None:
    """Give `folder` all its new files if they were committed, or else all its old ones again.

    It can be interrupted and called again. It also deletes the drafts that a kill has left.
    """
    moving = folder / UNFINISHED
    if moving.is_dir():
        chosen = moving / ("new" if (moving / "committed").exists() else "old")
        for file in _files_in(chosen):
            os.renames(chosen / file, folder / file)
        moving.rename(folder / _draft_name())
    for draft in folder.glob(f"{DRAFT_PREFIX}*.tmp"):
        shutil.rmtree(draft, ignore_errors=True)


def _files_in(folder: Path) -> list[Path]:
    """Relative paths, the deepest first, so that a table arrives after the pictures it lists."""
    files = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return sorted(files, key=lambda file: len(file.parts), reverse=True)


def _draft_name() -> str:
    return f"{DRAFT_PREFIX}{secrets.token_hex(6)}.tmp"


def _refused(target: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write {target}: {error.strerror or error}. Choose another place.")


def _draft_for(target: Path) -> Path:
    if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        # Renaming checks only the folder's permissions, and would replace a read-only file.
        raise PermissionError(errno.EACCES, "The file is read-only")
    return target.with_name(_draft_name())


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

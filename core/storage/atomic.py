"""Writing files so that an error, a kill or a full disk leaves the old ones whole."""

import errno
import io
import os
import secrets
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from patchlens.core.errors import InputError

PathLike = str | os.PathLike[str]
DRAFT_PREFIX = ".patchlens-"
MOST_LINKS = 40  # in a row, as Linux allows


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
        raise  # the reader has had enough, which is no fault of the input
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
    """Where every write goes to the end, zipfile must not go back to fill in its headers."""

    def seekable(self) -> bool:
        return False


@contextmanager
def atomic_files(folder: Path, obsolete: Sequence[str]) -> Iterator[Path]:
    """An empty folder whose files move into `folder` only if the block ends without an error.

    obsolete : files in `folder`, by relative path, that make way for them. No other is replaced.
    """
    draft = folder / _draft_name()
    new, old = draft / "new", draft / "old"
    touched = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        new.mkdir(parents=True)
        yield new
        names = [file.relative_to(new) for file in new.rglob("*") if file.is_file()]
        touched += {(folder / name).parent for name in (*obsolete, *map(str, names))} - {folder}
        moves = [(folder / name, old / name) for name in obsolete]
        _move_all(moves + [(new / name, folder / name) for name in names])
        shutil.rmtree(draft)
    except OSError as error:
        raise _refused(folder, error) from error
    finally:
        shutil.rmtree(new, ignore_errors=True)
        # Only empty folders go, so that old files which could not be moved back are still there.
        for each in sorted([draft, *draft.rglob("*"), *touched], reverse=True):
            with suppress(OSError):
                each.rmdir()


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Make every move or none."""
    begun = []
    try:
        for start, end in moves:
            if os.path.lexists(end):
                raise FileExistsError(errno.EEXIST, f"{end.name} is already there")
            end.parent.mkdir(parents=True, exist_ok=True)
            begun.append((start, end))
            start.rename(end)
    except BaseException:
        for start, end in reversed(begun):
            if not start.exists():
                end.rename(start)
        raise


def _draft_name() -> str:
    return f"{DRAFT_PREFIX}{secrets.token_hex(6)}.tmp"


def _refused(target: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write {target}: {error.strerror or error}. Choose another place.")


def _draft_for(target: Path) -> Path:
    if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        # Renaming asks only the folder for permission, and would pass over the file's own.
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

"""What goes to standard error: progress, notes, and one line for any failure."""

import os
import sys
import warnings
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any, NoReturn

from patchlens.core.errors import InputError
from patchlens.core.progress import Progress, listening

QUIET_SECONDS = 0.5  # a stage that is over sooner shows no bar
PIPE_CLOSED = 141  # the status that a shell gives for SIGPIPE
FAULT = 70  # the status for a bug in patchlens, as opposed to bad input


class Parser(ArgumentParser):
    def __init__(self, prog: str, **options: Any) -> None:
        # An abbreviated flag would stop working as soon as a similar one is added.
        super().__init__(
            prog, allow_abbrev=False, formatter_class=RawDescriptionHelpFormatter, **options
        )
        self._pending: list[Callable[[], None]] = []

    def add_later(self, add_arguments: Callable[[], None]) -> None:
        """Only if this parser is used. The flags of all kinds of figure would take 50 ms."""
        self._pending.append(add_arguments)

    def parse_known_args(self, *arguments: Any, **options: Any) -> Any:
        while self._pending:
            self._pending.pop()()
        return super().parse_known_args(*arguments, **options)

    def error(self, message: str) -> NoReturn:
        note(f"patchlens: {message.rstrip('.')}. See {self.prog} --help.")
        sys.exit(2)


class _Bar:
    """The progress bar of the current stage. It is drawn only on a terminal."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._stage = ""
        self._lock = RLock()  # worker threads report too

    def show(self, progress: Progress | None) -> None:
        if progress is None or not (sys.stderr and sys.stderr.isatty()):
            return
        from tqdm import tqdm

        with self._lock:
            if progress.stage != self._stage or progress.done < self._bar.n:
                self.clear()
                self._stage, total = progress.stage, progress.total or None
                self._bar = tqdm(None, self._stage, total, leave=False, delay=QUIET_SECONDS)
            self._bar.update(progress.done - self._bar.n)

    def clear(self) -> None:
        with self._lock:
            if self._stage:
                self._bar.close()
            self._stage = ""


_bar = _Bar()


def note(text: str) -> None:
    """Print one line on standard error, even if a file's name contains line breaks."""
    _bar.clear()
    print(one_line(text), file=sys.stderr)


def one_line(text: str) -> str:
    """`text` with its line breaks and a terminal's control characters spelled out."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def show(text: str) -> None:
    """Print a result on standard output, after removing the progress bar."""
    _bar.clear()
    print(text)


@contextmanager
def reporting() -> Iterator[None]:
    """Show the core's progress as a bar, and each of its warnings once, as a note."""
    seen: set[str] = set()

    def tell(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            note(f"Note: {message}")

    with warnings.catch_warnings(), listening(_bar.show):
        warnings.showwarning = tell
        # Pillow warns from 89 megapixels on. The reader has a limit of its own.
        warnings.filterwarnings("ignore", "Image size .* decompression bomb")
        try:
            yield
        finally:
            _bar.clear()


def exit_status(command: Callable[[], None]) -> int:
    """Run a command, and say in one line why it failed, if it does."""
    try:
        try:
            command()
        finally:
            _flush_output()
    except BrokenPipeError:
        return PIPE_CLOSED
    except InputError as error:
        note(f"patchlens: {error}")
        return 1
    except OSError as error:
        # Files are reported where they are opened, so one without a name is standard output.
        what = f"use {error.filename}" if error.filename else "write the output"
        note(f"patchlens: Cannot {what}: {error.strerror or error}.")
        return 1
    except MemoryError:
        note("patchlens: There is not enough memory. Use fewer pictures or a smaller --shape.")
        return 1
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        note(f"patchlens: Unexpected {error!r}. Set PYTHONDEVMODE=1 to see where it arose.")
        return FAULT
    return 0


def _flush_output() -> None:
    try:
        print(end="", flush=True)
    except OSError:
        # Python flushes again when it exits, and that must not print a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise

"""The `patchlens` command. Only the command that was asked for is imported."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from patchlens.core.errors import InputError
from patchlens.viewer.cli.console import Parser, note, reporting

# Each is a module of this package with `add_arguments(parser)` and `run(arguments)`.
COMMANDS = {
    "figure": "Write a figure, or write one again from the recipe inside it.",
}
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports those signals
FAULT = 70  # of patchlens itself, not of the input


def main(words: Sequence[str] | None = None) -> int:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        try:
            _run(list(sys.argv[1:] if words is None else words))
        finally:
            print(end="", flush=True)
    except InputError as error:
        note(f"patchlens: {error}")
        return 1
    except MemoryError:
        note("patchlens: There is not enough memory. Use fewer pictures or a smaller --shape.")
        return 1
    except KeyboardInterrupt:
        note("patchlens: Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:
        _drop_output()
        return PIPE_CLOSED
    except OSError as error:
        note(f"patchlens: {error}")
        _drop_output()
        return 1
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        note(f"patchlens: Unexpected {error!r}. Set PYTHONDEVMODE=1 to see where it arose.")
        return FAULT
    return 0


def _run(words: list[str]) -> None:
    if words and words[0] in COMMANDS:
        name = words.pop(0)
        parser = Parser(f"patchlens {name}", description=COMMANDS[name])
    else:
        name = "window"
        parser = Parser(
            "patchlens",
            usage="patchlens [SOURCE] [options]\n       patchlens COMMAND ...",
            description=_overview(),
        )
    command = import_module(f"patchlens.viewer.cli.{name}")
    command.add_arguments(parser)
    arguments = parser.parse_args(words)
    with reporting():
        command.run(arguments)


def _overview() -> str:
    commands = "\n".join(f"  {name:<10}{line}" for name, line in COMMANDS.items())
    return (
        "Train classifiers for small pictures from few examples, and see what they learned.\n"
        "With no command, the window opens: on SOURCE, or else on a demo.\n\n"
        f"commands (each has its own --help):\n{commands}"
    )


def _drop_output() -> None:
    """Python flushes standard output once more on its way out, which must not fail aloud."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

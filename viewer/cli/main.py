"""The `patchlens` command. Only the command that was asked for is imported."""

import gc
import io
import logging
import sys
from collections.abc import Sequence
from functools import cache
from importlib import import_module

# Each is a module of this package with `add_arguments(parser)` and `run(arguments)`.
COMMANDS = {
    "info": "Say what a source holds: classes, groups, split and what was skipped.",
    "align": "Crop the same thing out of every photo.",
    "labels": "Suggest labels and find doubtful ones, as a table.",
    "evaluate": "Compare methods by their error on held-out pictures.",
    "train": "Train a model on all labelled pictures, and save it.",
    "predict": "Decide on new pictures with a saved model, as a table.",
    "figure": "Write a figure, or write one again from the recipe inside it.",
    "report": "Write one interactive HTML page on a source, a project or a model.",
    "network": "Get the pretrained network's weights, or clear its cached features.",
}
INTERRUPTED = 130  # the status that a shell gives for SIGINT


def main(words: Sequence[str] | None = None) -> int:
    # Results are UTF-8 on every system, as files are. Notes use the terminal's encoding.
    for stream, encoding in (sys.stdout, "utf-8"), (sys.stderr, None):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    # Their log messages name no file. A picture that fails is reported with its name.
    for decoder in "tifffile", "imagecodecs":
        logging.getLogger(decoder).disabled = True
    try:
        # Imported here so that Ctrl-C ends cleanly also while numpy is loading.
        _import_core()
        from patchlens.viewer.cli.console import exit_status

        return exit_status(lambda: _run(list(sys.argv[1:] if words is None else words)))
    except KeyboardInterrupt:
        print("patchlens: Interrupted.", file=sys.stderr)
        return INTERRUPTED


@cache
def _import_core() -> None:
    """Modules are never garbage, and looking for some among them takes a tenth of the start."""
    gc.disable()
    import_module("patchlens.core")
    gc.freeze()
    gc.enable()


def _run(words: list[str]) -> None:
    from patchlens.viewer.cli.arguments import downloads_allowed_by
    from patchlens.viewer.cli.console import Parser, reporting
    from patchlens.viewer.cli.wildcards import expand_wildcards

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
    expand_wildcards(arguments)
    with reporting(), downloads_allowed_by(arguments):
        command.run(arguments)


def _overview() -> str:
    commands = "\n".join(f"  {name:<10}{line}" for name, line in COMMANDS.items())
    return (
        "Train classifiers for small pictures from few examples, and see what they learned.\n"
        "With no command, the window opens: on SOURCE, or else on a demo.\n\n"
        f"commands (each has its own --help):\n{commands}"
    )

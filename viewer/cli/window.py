"""`patchlens [SOURCE]`: the window, or the demo's figures where there is no display."""

import ctypes
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from patchlens.core.data.demos.sets import DEMOS, FIRST_DEMO, PREFIX
from patchlens.core.data.options import Reading
from patchlens.core.errors import InputError
from patchlens.core.settings import declared
from patchlens.core.storage.models import is_model_file
from patchlens.core.study.project import Project
from patchlens.viewer.cli import arguments as shared
from patchlens.viewer.cli.console import note
from patchlens.viewer.cli.main import COMMANDS

DEMO_FOLDER = Path("patchlens-figures")
DEMO_FIGURES = "regions", "discriminant"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="SOURCE", nargs="?", help=f"{shared.SOURCE_HELP} Or a model (.plm)."
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    shared.add_moved_to(parser)
    shared.add_reading(parser)


def run(arguments: Namespace) -> None:
    if arguments.version:
        from importlib.metadata import version  # too slow to import for every start

        print(f"patchlens {version('patchlens')}", flush=True)
        sys.exit(0)
    is_bare = arguments.source is None
    arguments.source = _found(FIRST_DEMO if is_bare else arguments.source)
    if has_display():
        _load_window()(_opening(arguments))
    elif is_bare:
        _write_demo_figures(shared.project_from(arguments))
    else:
        raise InputError(
            "There is no display for the window. "
            "`patchlens figure regions SOURCE -o regions.png` needs none."
        )


def has_display() -> bool:
    """Qt ends the process if it finds no display, so this is checked first."""
    chosen = os.environ.get("QT_QPA_PLATFORM", "xcb") not in ("", "xcb")
    if sys.platform in ("win32", "darwin") or chosen or os.environ.get("WAYLAND_DISPLAY"):
        return True
    return bool(os.environ.get("DISPLAY")) and _x_server_answers()


def _x_server_answers() -> bool:
    try:
        xcb = ctypes.CDLL("libxcb.so.1")
    except OSError as error:
        raise _missing_library(error) from error
    xcb.xcb_connect.restype = ctypes.c_void_p
    # The connection stays open, because a server resets when its only client leaves.
    return not xcb.xcb_connection_has_error(ctypes.c_void_p(xcb.xcb_connect(None, None)))


def _load_window() -> Callable[[Project | str], int]:
    try:
        from PyQt6.QtCore import QLibraryInfo

        from patchlens.viewer.window.app import run_window

        # Qt blames xcb-cursor whichever library its X11 plugin lacks. The loader names it.
        plugin = Path(
            QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath), "platforms/libqxcb.so"
        )
        other = os.environ.get("QT_QPA_PLATFORM") or os.environ.get("WAYLAND_DISPLAY")
        if other in (None, "", "xcb") and plugin.exists():
            ctypes.CDLL(str(plugin))
    except (ImportError, OSError) as error:
        raise _missing_library(error) from error
    return run_window


def _missing_library(error: Exception) -> InputError:
    return InputError(
        f"The window needs a library that is missing ({error}). Install it with your system's "
        "package manager; the other commands work without it."
    )


def _found(source: str) -> str:
    if source.startswith(PREFIX):
        if source not in DEMOS:
            raise InputError(f"There is no {source}. Choose from {', '.join(DEMOS)}.")
        return source
    if not source or not Path(source).exists():
        meant = "".join(f" Did you mean {each}?" for each in get_close_matches(source, COMMANDS, 1))
        raise InputError(
            f"There is no file, folder or command {source!r}.{meant or ' See --help.'}"
        )
    return str(Path(source).absolute())


def _opening(arguments: Namespace) -> Project | str:
    """Without options, the window gets the path, so that it knows a project's file."""
    if not shared.given(arguments, ["shape", "moved_to", *declared(Reading)]):
        return arguments.source
    if is_model_file(arguments.source):
        raise InputError("A model keeps its own size and needs no reading options. Leave them out.")
    project = shared.project_from(arguments)
    if "moved_to" in arguments:
        project = replace(project, source=_found(project.source))
    return project


def _write_demo_figures(project: Project) -> None:
    from patchlens.viewer.cli.figure import write
    from patchlens.viewer.figures.layout import Layout
    from patchlens.viewer.figures.registry import KINDS

    note(f"There is no display, so the demo's figures are written to {DEMO_FOLDER.absolute()}.")
    try:
        DEMO_FOLDER.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make {DEMO_FOLDER}: {error.strerror}. Start patchlens in another folder."
        ) from error
    study = shared.open_noted(project)
    for kind in (KINDS[name] for name in DEMO_FIGURES):
        write(study, kind, kind.choices(), Layout(), DEMO_FOLDER / f"{kind.name}.png")

"""Starts the window, and keeps it alive through an unexpected error."""

import signal
import sys
from functools import partial
from importlib.resources import files
from traceback import format_exception
from types import TracebackType

from PyQt6.QtCore import QSettings, Qt
from PyQt6.QtGui import QIcon
from PyQt6.QtWidgets import QApplication, QMessageBox
from threadpoolctl import threadpool_limits

from patchlens.core.study.project import Project
from patchlens.viewer.window.main_window import MainWindow
from patchlens.viewer.window.theme import THEMES, apply_theme, scale_text


def set_up(app: QApplication) -> None:
    app.setOrganizationName("patchlens")
    app.setApplicationName("patchlens")
    app.setWindowIcon(QIcon(str(files("patchlens.assets") / "icon.svg")))
    apply_theme(QSettings().value("theme", THEMES[0]))
    scale_text(QSettings().value("text size", 1.0, float))
    # A paint takes the GIL many times, and would wait 5 ms each time for a worker in plain Python.
    sys.setswitchinterval(0.0002)


def run_window(opening: Project | str) -> int:
    """Show the window on a project, or on the name of a source or file, until it is closed."""
    # `setStyle` would take as long as building the window, to wrap QStyle's constants for Python.
    app = QApplication([*sys.argv[:1], "-style", "Fusion"])
    set_up(app)
    window = MainWindow()
    sys.excepthook = partial(show_unexpected, window)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    window.show()
    app.processEvents()  # the first paint, before any worker competes with it
    threadpool_limits(1, "blas")  # on a small machine, BLAS would take the core that paints
    open_first(window, opening)
    return app.exec()


def open_first(window: MainWindow, opening: Project | str) -> None:
    if isinstance(opening, Project):
        window.opener.open_project(opening)
    else:
        window.open(opening)
    window.opener.offer_recovery()  # last, because a later opening would replace restored work


def show_unexpected(
    window: MainWindow, kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    details = "".join(format_exception(kind, error, trace))
    print(details, file=sys.stderr)
    if window.findChild(QMessageBox, "unexpected"):
        return
    what = (
        "There is not enough memory." if issubclass(kind, MemoryError) else "Something went wrong."
    )
    text = f"{what} Your work is still open, and you can save it.\n\n{kind.__name__}: {error}"
    dialog = QMessageBox(QMessageBox.Icon.Critical, "Unexpected error", text, parent=window)
    dialog.setObjectName("unexpected")
    dialog.setTextFormat(Qt.TextFormat.PlainText)
    dialog.setDetailedText(details)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()

"""The menu bar, which also holds every window-wide shortcut."""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PyQt6.QtCore import QSettings, Qt
from PyQt6.QtGui import QActionGroup, QKeySequence
from PyQt6.QtWidgets import QFileDialog, QMenu, QMenuBar, QMessageBox, QWidget

from patchlens.core.data.demos.sets import DEMOS
from patchlens.viewer.window.advice import LOOKS_AHEAD
from patchlens.viewer.window.document import Document
from patchlens.viewer.window.guide import Guide
from patchlens.viewer.window.network import NetworkSetup
from patchlens.viewer.window.pages import PAGES
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.theme import TEXT_SIZES, THEMES, apply_theme, scale_text
from patchlens.viewer.window.widgets.controls import add_action, plain_menu_text

Keys = QKeySequence.StandardKey


class Commands(NamedTuple):
    """What the menus ask of the window."""

    open: Callable[[str], None]
    save_model: Callable[[], None]
    export_figure: Callable[[], None]
    export_report: Callable[[], None]
    show_page: Callable[[str], None]
    show_display_form: Callable[[], None]


class Menus(QMenuBar):
    def __init__(
        self,
        window: QWidget,
        session: Session,
        document: Document,
        network: NetworkSetup,
        commands: Commands,
    ) -> None:
        super().__init__(window)
        self._window, self._session = window, session
        self._document, self._commands = document, commands
        file = _submenu(self, "&File")
        add_action(file, "Open a &folder…", self._ask_for_folder, Keys.Open)
        add_action(file, "&Open a file, project or model…", self._ask_for_file, "Ctrl+Shift+O")
        self.recent = _submenu(file, "Open &recent")
        self.recent.aboutToShow.connect(self._list_recent)
        demos = _submenu(file, "Open a &demo")
        for name in DEMOS:
            add_action(demos, name, partial(commands.open, name))
        file.addSeparator()
        add_action(file, "&Save project", document.save, Keys.Save)
        add_action(file, "Save project &as…", document.save_as, "Ctrl+Shift+S")
        add_action(file, "Save the &model…", commands.save_model, "Ctrl+M")
        add_action(file, "&Export a figure…", commands.export_figure, "Ctrl+E")
        add_action(file, "Export repor&t…", commands.export_report, "Ctrl+R")
        file.addSeparator()
        pretrained = _submenu(file, "Pretrained &network")
        add_action(pretrained, "&Weights…", network.show_weights)
        add_action(pretrained, "&Clear its cached features", network.clear_cache)
        file.addSeparator()
        add_action(file, "&Quit", window.close, "Ctrl+Q")
        edit = _submenu(self, "&Edit")
        self._undo = add_action(edit, "&Undo", session.undo, Keys.Undo)
        self._redo = add_action(edit, "&Redo", session.redo, Keys.Redo)
        add_action(edit, "&Cancel the running work", session.jobs.cancel, "Esc")
        edit.addSeparator()
        add_action(edit, "&Pin the model, or unpin", session.current.toggle_pin, "Ctrl+P")
        ahead = add_action(edit, "Try the &automatic choice when idle", self._toggle_looking_ahead)
        ahead.setCheckable(True)
        ahead.setChecked(QSettings().value(LOOKS_AHEAD, True, bool))
        self._add_view_menu()
        help_menu = _submenu(self, "&Help")
        add_action(help_menu, "&Guide", partial(Guide, window), "F1")
        add_action(help_menu, "&Keys", partial(Guide, window, "keys"))
        add_action(help_menu, "&About patchlens", self._tell_about)
        session.edited.connect(self._on_session_edited)

    def _add_view_menu(self) -> None:
        view = _submenu(self, "&View")
        for index, title in enumerate(PAGES):
            add_action(view, title, partial(self._commands.show_page, title), f"Ctrl+{index + 1}")
        view.addSeparator()
        add_action(view, "D&isplay…", self._commands.show_display_form, "Ctrl+D")
        larger = add_action(view, "L&arger text", partial(_change_text_size, 1))
        larger.setShortcuts([QKeySequence("Ctrl++"), QKeySequence("Ctrl+=")])
        add_action(view, "S&maller text", partial(_change_text_size, -1), "Ctrl+-")
        add_action(view, "&Normal text", partial(_change_text_size, 0), "Ctrl+0")
        add_action(view, "&Full screen", self._toggle_full_screen, "F11")
        view.addSeparator()
        themes = QActionGroup(self)
        for theme in THEMES:
            action = add_action(view, f"&{theme.capitalize()} theme", partial(_choose_theme, theme))
            action.setCheckable(True)
            action.setChecked(theme == QSettings().value("theme", THEMES[0]))
            themes.addAction(action)

    def _toggle_looking_ahead(self) -> None:
        QSettings().setValue(LOOKS_AHEAD, not QSettings().value(LOOKS_AHEAD, True, bool))
        self._session.advice.look_ahead()

    def _toggle_full_screen(self) -> None:
        self._window.setWindowState(self._window.windowState() ^ Qt.WindowState.WindowFullScreen)

    def _on_session_edited(self) -> None:
        history = self._session.history
        for action, verb, text in (
            (self._undo, "&Undo", history.undo_text),
            (self._redo, "&Redo", history.redo_text),
        ):
            action.setText(f"{verb}: {plain_menu_text(text)}" if text else verb)
            action.setEnabled(bool(text))

    def _list_recent(self) -> None:
        self.recent.clear()
        for source in self._document.recent:
            add_action(self.recent, plain_menu_text(source), partial(self._commands.open, source))
        if self.recent.isEmpty():
            add_action(self.recent, "Nothing yet", lambda: None).setEnabled(False)

    def _ask_for_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self._window, "Open a folder of pictures"):
            self._commands.open(folder)

    def _ask_for_file(self) -> None:
        title = "Open an archive, array file, table, picture, project or model"
        if file := QFileDialog.getOpenFileName(self._window, title)[0]:
            self._commands.open(file)

    def _tell_about(self) -> None:
        from importlib.metadata import version  # too slow to import before the first paint

        QMessageBox.about(
            self._window,
            "About patchlens",
            f"patchlens {version('patchlens')} is free software under the GNU GPL, version 3.\n\n"
            "Its methods are the trainable similarity of Paclík, Novovičová and Duin, and the "
            "decision rule smoothing of Seredin and Mottl.",
        )


def _choose_theme(theme: str) -> None:
    QSettings().setValue("theme", theme)
    apply_theme(theme)


def _change_text_size(steps: int) -> None:
    """Go up or down TEXT_SIZES, or with 0 back to the system's size."""
    now = QSettings().value("text size", 1.0, float)
    index = min(max(bisect_left(TEXT_SIZES, now) + steps, 0), len(TEXT_SIZES) - 1)
    size = TEXT_SIZES[index] if steps else 1.0
    QSettings().setValue("text size", size)
    scale_text(size / now)


def _submenu(parent: QMenu | QMenuBar, title: str) -> QMenu:
    menu = QMenu(title, parent)
    parent.addMenu(menu)
    return menu

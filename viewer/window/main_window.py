"""The frame around the pages: tabs, messages, progress, drops and the remembered layout."""

from pathlib import Path

from PyQt6.QtCore import QByteArray, QEvent, QSettings, Qt
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QStatusTipEvent
from PyQt6.QtWidgets import QLabel, QMainWindow, QSplitter, QStackedWidget, QStatusBar

from patchlens.core.errors import InputError
from patchlens.core.storage.models import MODEL_SUFFIX
from patchlens.viewer.window.document import Document
from patchlens.viewer.window.jobs import right_of_way
from patchlens.viewer.window.menus import Menus
from patchlens.viewer.window.page import Page
from patchlens.viewer.window.pages import FIRST_PAGE, PAGES, page_class
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.activity import Activity
from patchlens.viewer.window.widgets.banner import Banner
from patchlens.viewer.window.widgets.controls import Line, button, column, holding, row, tab_bar
from patchlens.viewer.window.widgets.display import Display, DisplayForm


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.session = Session(self)
        self.document = Document(self, self.session)
        self.display = Display(self, self.session.jobs.lane())
        self.display_form = DisplayForm(self, self.display)
        self.pages: dict[str, Page] = {}
        self._waiting_model: Path | None = None
        self._closes_when_saved = False
        self.tabs = tab_bar({title: entry.tip for title, entry in PAGES.items()})
        self.tabs.setCurrentIndex(list(PAGES).index(FIRST_PAGE))
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the arrows belong to the page
        self.summary = Line(quiet=True)
        self.summary.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.export_button = button("Export…", "Save this view as a figure (Ctrl+E).", self.export)
        self.banner, self.activity = Banner(), Activity(self.session.jobs)
        self._stack, opening = QStackedWidget(), Line("Opening…", quiet=True)
        opening.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._stack.addWidget(holding(row(opening)))
        header = row(self.tabs, (self.summary, 1), self.export_button, spacing=12)
        body = column(header, self.banner, (self._stack, 1))
        body.setContentsMargins(8, 2, 8, 0)
        self.setCentralWidget(holding(body))
        self.menus = Menus(self)
        self.setMenuBar(self.menus)
        status = QStatusBar()
        self.status = Line()
        status.setSizeGripEnabled(False)
        status.setContentsMargins(6, 0, 6, 0)
        status.addWidget(self.status, 1)
        self.readout = QLabel()
        status.addPermanentWidget(self.readout)
        status.addPermanentWidget(self.activity)
        tip = "Detail, contrast, overlay opacity and thumbnail size (Ctrl+D)."
        self.display_button = button("Display", tip, self.show_display_form)
        status.addPermanentWidget(self.display_button)
        self.setStatusBar(status)
        self.setAcceptDrops(True)
        self.setWindowTitle("patchlens")
        self.resize(1280, 720)
        self.restoreGeometry(QSettings().value("geometry", QByteArray(), QByteArray))
        self.tabs.currentChanged.connect(self._show_current_page)
        self.session.opened.connect(self.banner.hide)
        self.session.changed.connect(self._on_session_changed)
        self.session.edited.connect(self._show_title)
        self.session.edited.connect(self.banner.hide_if_passing)
        self.session.noticed.connect(self.banner.show_notice)
        self.session.page_wanted.connect(self.show_page)
        self.session.jobs.busy_changed.connect(self._on_jobs_busy_changed)
        self.session.jobs.failed.connect(self._on_jobs_failed)
        self.document.saved.connect(self._show_title)

    @property
    def page(self) -> Page | None:
        """The one in front, once something is open."""
        return self.pages.get(self.tabs.tabText(self.tabs.currentIndex()))

    def open(self, source: str) -> None:
        """Open a source of pictures, a project file or a model file."""
        if not source.lower().endswith(MODEL_SUFFIX):
            self.document.open(source)
        elif self.session.is_open:
            self.show_page("Predict")
            self.pages["Predict"].take_drop([Path(source)])
        else:
            self._waiting_model = Path(source)
            self.document.fall_back_to_demo()

    def show_page(self, title: str) -> None:
        self.tabs.setCurrentIndex(list(PAGES).index(title))

    def show_display_form(self) -> None:
        self.display_form.open_above(self.display_button)

    def export(self) -> None:
        from patchlens.viewer.window.export.dialog import ExportDialog

        offers = self.page.offers() if self.page else ()
        if offers:
            ExportDialog(self, self.session, offers).open()
        else:
            self.session.report(InputError("There is nothing to export on this page yet."))

    def _on_session_changed(self) -> None:
        self.summary.setText(self.session.study.caption)
        if self.page is None:
            self._show_current_page()
        if model := self._waiting_model:
            self._waiting_model = None
            self.open(str(model))

    def _show_current_page(self) -> None:
        if not self.session.is_open:
            return
        title = self.tabs.tabText(self.tabs.currentIndex())
        with right_of_way():
            page = self.pages.get(title) or self._add_page(title)
            self._stack.setCurrentWidget(page)
        page.main_control.setFocus()
        self._show_status()

    def _add_page(self, title: str) -> Page:
        page = self.pages[title] = page_class(title)(self.session)
        page.status_changed.connect(self._show_status)
        self._stack.addWidget(page)
        for each in page.findChildren(QSplitter):
            each.restoreState(QSettings().value(each.objectName(), QByteArray(), QByteArray))
        return page

    def _show_status(self) -> None:
        self.status.setText(self.page.status if self.page else "")

    def _show_title(self) -> None:
        name = self.document.file.name if self.document.file else self.session.study.data.title
        self.setWindowTitle(f"{name.replace('[*]', '[*][*]')}[*] – patchlens")
        self.setWindowModified(self.document.has_unsaved_work)

    def event(self, event: QEvent | None) -> bool:
        if isinstance(event, QStatusTipEvent):  # Qt would show it in place of the page's status
            self.readout.setText(event.tip())
            return True
        if event and event.type() == QEvent.Type.UpdateRequest:
            with right_of_way():
                return super().event(event)
        return super().event(event)

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and _dropped(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        paths = _dropped(event) if event else []
        if not paths or (self.page and self.page.take_drop(paths)):
            return
        if len(paths) == 1:
            self.open(str(paths[0]))
        else:
            advice = "Drop one folder or file: the folder that holds them all, for example."
            self.session.report(InputError(advice))

    def _on_jobs_busy_changed(self) -> None:
        if self._closes_when_saved and not self.session.jobs.is_saving:
            self.close()

    def _on_jobs_failed(self) -> None:
        self._closes_when_saved = False  # so that the reason is seen

    def closeEvent(self, event: QCloseEvent | None) -> None:
        self._closes_when_saved = self.session.jobs.is_saving
        if event and (self._closes_when_saved or not self.document.may_be_left()):
            event.ignore()
            return
        settings = QSettings()
        settings.setValue("geometry", self.saveGeometry())
        for splitter in self.findChildren(QSplitter):
            if splitter.objectName() and any(splitter.sizes()):
                settings.setValue(splitter.objectName(), splitter.saveState())
        self.session.jobs.close()


def _dropped(event: QDropEvent) -> list[Path]:
    data = event.mimeData()
    return [Path(url.toLocalFile()) for url in (data.urls() if data else []) if url.isLocalFile()]

"""The frame around the pages: tabs, messages, progress, drops and the remembered layout."""

from functools import partial
from pathlib import Path

from PyQt6.QtCore import QByteArray, QEvent, QSettings, Qt
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QStatusTipEvent
from PyQt6.QtWidgets import QLabel, QMainWindow, QSplitter, QStackedWidget, QStatusBar

from patchlens.core.errors import InputError
from patchlens.core.methods import ANOMALY
from patchlens.core.results.assessment import Assessment
from patchlens.core.results.overview import pictures_in_use
from patchlens.core.storage.models import is_model_file
from patchlens.viewer.window.current import PAGE_OF
from patchlens.viewer.window.document import Document
from patchlens.viewer.window.header import ModelHeader
from patchlens.viewer.window.jobs import right_of_way
from patchlens.viewer.window.menus import Commands, Menus
from patchlens.viewer.window.network import NetworkSetup
from patchlens.viewer.window.opening import Opener
from patchlens.viewer.window.page import Page
from patchlens.viewer.window.pages import (
    FIRST_PAGE,
    GOOD_PARTS,
    HOME_OF,
    PAGES,
    home_page,
    import_pages,
    page_class,
)
from patchlens.viewer.window.report import ReportExport
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.activity import Activity
from patchlens.viewer.window.widgets.banner import Banner
from patchlens.viewer.window.widgets.controls import Line, LongLine, Note, button
from patchlens.viewer.window.widgets.display import Display, DisplayForm
from patchlens.viewer.window.widgets.layouts import Tabs, column, holding, row


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.session = Session(self)
        self.document = Document(self, self.session)
        self.opener = Opener(self, self.session, self.document)
        self.network = NetworkSetup(self, self.session)
        self.display = Display(self, self.session.jobs.lane())
        self.display_form = DisplayForm(self, self.display)
        self.pages: dict[str, Page] = {}
        self._closes_when_saved = False
        self.tabs = Tabs({title: entry.tip for title, entry in PAGES.items()})
        self.tabs.setCurrentIndex(list(PAGES).index(FIRST_PAGE))
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the arrows belong to the page
        self.summary = Line(quiet=True)
        self.summary.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.header = ModelHeader(self.session)
        self._shown_file: Path | None = None  # of the model
        self.export_button = button("Export…", "Save this view as a figure (Ctrl+E).", self.export)
        self.banner, self.activity = Banner(), Activity(self.session.jobs)
        self._stack, self._opening = QStackedWidget(), Line("Opening…", quiet=True)
        self._opening.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._stack.addWidget(holding(row(self._opening)))
        header = row(self.tabs, (self.summary, 1), self.header, self.export_button)
        body = column(header, self.banner, (self._stack, 1))
        body.setContentsMargins(8, 2, 8, 0)
        self.setCentralWidget(holding(body))
        commands = Commands(
            open=self.open,
            save_model=self.header.save,
            export_figure=self.export,
            export_report=ReportExport(self, self.session, self.pages).ask,
            show_page=self.show_page,
            show_display_form=self.show_display_form,
        )
        self.menus = Menus(self, self.session, self.document, self.network, commands)
        self.setMenuBar(self.menus)
        status = QStatusBar()
        self.status = LongLine()
        status.setSizeGripEnabled(False)
        status.setContentsMargins(6, 0, 6, 0)
        status.addWidget(self.status, 1)
        self.details = button("Details…", "How this error was measured.", self._show_details)
        self.details.hide()
        self.readout = QLabel()
        status.addPermanentWidget(self.readout)
        status.addPermanentWidget(self.activity)
        status.addPermanentWidget(self.details)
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
        self.session.opened.connect(self._turn_to_method)
        self.session.changed.connect(self._show_what_is_open)
        self.session.current.changed.connect(self._on_current_changed)
        self.session.advice.alignment_wanted.connect(self._on_alignment_wanted)
        self.session.edited.connect(self._show_title)
        self.session.edited.connect(self.banner.hide_if_passing)
        self.session.noticed.connect(self.banner.show_notice)
        self.session.page_wanted.connect(self.show_page)
        self.session.jobs.busy_changed.connect(self._on_jobs_busy_changed)
        self.session.jobs.failed.connect(self._on_jobs_failed)
        self.network.installed.connect(self._on_network_installed)
        self.document.saved.connect(self._show_title)

    @property
    def _page_key(self) -> str:
        return list(PAGES)[self.tabs.currentIndex()]

    @property
    def _front_key(self) -> str:
        """That of the page in front, which for one tab depends on the model."""
        current = self.session.current
        method = current.assessment.method if current.assessment else current.method
        return GOOD_PARTS if (self._page_key, method) == ("Regions", ANOMALY) else self._page_key

    @property
    def page(self) -> Page | None:
        """The one in front, once something is open."""
        return self.pages.get(self._front_key)

    def open(self, source: str) -> None:
        """Open a source of pictures, a project file or a model file."""
        if is_model_file(source):
            self.session.current.hold("Opening the model", partial(_load_model, Path(source)))
        else:
            self.opener.open(source)

    def show_page(self, title: str) -> None:
        if self.tabs.isTabEnabled(index := list(PAGES).index(title)):
            self.tabs.setCurrentIndex(index)

    def show_display_form(self) -> None:
        self.display_form.open_above(self.display_button)

    def export(self) -> None:
        from patchlens.viewer.window.export.dialog import ExportDialog

        offers = self.page.offers() if self.page else ()
        if offers:
            ExportDialog(self, self.session, offers).open()
        else:
            self.session.report(InputError("There is nothing to export on this page yet."))

    def _turn_to_method(self) -> None:
        """A method that was just chosen must not be undone by the other method's page."""
        home = HOME_OF.get(self.session.current.method)
        if home and self._page_key in PAGE_OF.values():
            self.show_page(home)

    def _on_current_changed(self) -> None:
        current = self.session.current
        file = current.assessment.model.file if current.assessment else None
        is_new, self._shown_file = file != self._shown_file, file
        if current.ready and file and is_new:
            self._show_title()
            self.banner.hide()
            if self.page is None or PAGES[self._page_key].needs_data:
                self.show_page(home_page(current.ready))
        if not (self.session.is_open or current.assessment or current.is_busy):
            self._opening.setText("Drop a folder of pictures, a project or a model here.")
        self._show_what_is_open()

    def _show_what_is_open(self) -> None:
        session, assessment = self.session, self.session.current.assessment
        if assessment and assessment.study is None:
            estimator = assessment.model.estimator
            size = "×".join(map(str, estimator.shape_))
            self.summary.setText(f"a saved model · {len(estimator.classes_)} classes · {size}")
        elif session.is_open:
            self.summary.setText(pictures_in_use(session.study))
        else:
            return
        if self.page is not self._stack.currentWidget():
            if self._stack.currentWidget() is self.pages.get(GOOD_PARTS):
                self._turn_to_method()
            self._show_current_page()
        for index, entry in enumerate(PAGES.values()):
            if (is_enabled := session.is_open or not entry.needs_data) != self.tabs.isTabEnabled(
                index
            ):
                self.tabs.setTabEnabled(index, is_enabled)  # which repaints all tabs

    def _on_network_installed(self) -> None:
        current = self.session.current
        if self.session.is_open and current.problem:
            current.follow(current.method)
        for page in self.pages.values():
            page.restart()

    def _on_alignment_wanted(self) -> None:
        self.show_page("Data")
        self.pages["Data"].show_part("Framing")

    def _show_current_page(self) -> None:
        if not (self.session.is_open or self.session.current.assessment):
            return
        title = self._front_key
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
        page = self.page
        self.status.setText(page.status if page else "")
        self.details.setVisible(bool(page and page.status_details()))

    def _show_details(self) -> None:
        if self.page:
            Note([self.page.status, *self.page.status_details()], self).open_above(self.details)

    def _show_title(self) -> None:
        file = self.document.file if self.session.is_open else self._shown_file
        name = file.name if file else self.session.study.data.title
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


def _load_model(file: Path) -> Assessment:
    import_pages()  # on the worker, as no source may have been opened yet
    return Assessment.load(file.absolute())


def _dropped(event: QDropEvent) -> list[Path]:
    data = event.mimeData()
    return [Path(url.toLocalFile()) for url in (data.urls() if data else []) if url.isLocalFile()]

"""Choose a figure, see it as it will be written, and save or copy it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QEvent, QObject, QSettings, QTimer
from PyQt6.QtGui import QGuiApplication, QImage, QResizeEvent
from PyQt6.QtWidgets import QDialog, QWidget

from patchlens.core.errors import InputError
from patchlens.viewer.figures.offer import Offer
from patchlens.viewer.figures.registry import KINDS
from patchlens.viewer.figures.writing import FORMATS, Draft
from patchlens.viewer.window.export.options import Options
from patchlens.viewer.window.export.preview import FigurePreview
from patchlens.viewer.window.export.work import (
    Contents,
    Request,
    Shown,
    for_clipboard,
    previews,
    write,
)
from patchlens.viewer.window.jobs import Jobs
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.activity import Activity
from patchlens.viewer.window.widgets.controls import Text, button
from patchlens.viewer.window.widgets.file_dialogs import ask_for_file_name
from patchlens.viewer.window.widgets.layouts import column, row

SETTLE_MS = 200  # after the last change of the dialog's size, the preview is drawn afresh
FOLDER = "export/folder"


class ExportDialog(QDialog):
    """While it saves, closing it or its window waits for the file. Only Cancel stops a save."""

    def __init__(self, parent: QWidget, session: Session, offers: Sequence[Offer]) -> None:
        super().__init__(parent)
        self._window, self._session = parent, session
        self._jobs = Jobs(session.jobs)
        self._lane = self._jobs.lane()
        self._saving: Path | None = None
        self._to_close: QWidget | None = None  # once the file is saved
        self._is_closed = False
        self.options = Options([_draft(session, offer) for offer in offers])
        self.preview = FigurePreview()
        self.options.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 44)
        self.summary, self.outcome = Text(quiet=True), Text()
        self.activity = Activity(self._jobs)
        self.copy_button = button(
            "Copy", "Put the figure, or its numbers, on the clipboard.", self.copy
        )
        self.save_button = button("Save…", "Write it to a file (Ctrl+S).", self.save)
        self.save_button.setShortcut("Ctrl+S")
        self.close_button = button("Close", "Go back to the window (Esc).", self.reject)
        buttons = self.activity, self.copy_button, self.save_button, self.close_button
        body = row(self.options, (column((self.preview, 1), self.summary), 1), spacing=16)
        self.setLayout(column((body, 1), row((self.outcome, 1), *buttons), margin=12))
        self._settle = QTimer(self)
        self._settle.setSingleShot(True)
        self._settle.timeout.connect(self._refresh)
        self._drawn_for = 0
        self.setWindowTitle("Export")
        self.resize(min(1180, parent.width() - 40), min(900, parent.height() - 40))
        parent.installEventFilter(self)
        self.options.changed.connect(self._on_options_changed)
        self.options.refused.connect(lambda error: self.outcome.setText(str(error)))
        self._lane.cancelled.connect(self._on_lane_cancelled)
        self._lane.busy_changed.connect(self._on_lane_busy_changed)

    def open(self) -> None:
        super().open()
        self._refresh()

    def save(self) -> None:
        request = self._settled_request()
        folder = Path(QSettings().value(FOLDER, "", str))
        suggestion = folder / f"{request.draft.kind.name}.{request.form}"
        path = ask_for_file_name(self, "Save the figure", suggestion, FORMATS[request.form])
        if path is None:
            return
        QSettings().setValue(FOLDER, str(path.parent))
        self._set_saving(path, f"Saving {path.name}…")
        work = partial(write, request, path)
        self._lane.replace(
            "Saving", work, self._on_saved, lambda error: self._not_saved(str(error))
        )

    def copy(self) -> None:
        work = partial(for_clipboard, self._settled_request())
        self._lane.replace("Copying", work, self._on_copied, self._on_preview_failed)

    def done(self, result: int) -> None:
        if self._saving:
            self._close_when_saved(self)
            return
        super().done(result)
        self._window.removeEventFilter(self)
        self._is_closed = True
        # Waiting here for the worker would stall the window. This job ends when it is free.
        self._lane.replace("Closing", lambda: None, lambda _: None)
        self._on_lane_busy_changed()

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event and event.type() == QEvent.Type.Close and self._saving:
            event.ignore()
            self._close_when_saved(self._window)
            return True
        return False

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        if self._drawn_for:
            self._settle.start(SETTLE_MS)

    def _settled_request(self) -> Request:
        """The request, including text in a field that still has the focus."""
        self.save_button.setFocus()
        self._settle.stop()
        return self.options.request

    def _refresh(self) -> None:
        """Draw the preview, unless it is up to date, a file is being saved or the dialog closed."""
        request = self.options.request
        width = self.preview.dots_for(request.memory.layout.width_mm)
        is_needed_elsewhere = self._saving or self._is_closed
        if width != self._drawn_for and not is_needed_elsewhere:
            self._drawn_for = width
            show = partial(self._show, request.memory.layout.width_mm)
            work = partial(previews, request, width)
            self._lane.stream("Drawing", work, show, self._on_preview_failed)

    def _on_options_changed(self) -> None:
        self.outcome.clear()
        self._redraw()

    def _redraw(self) -> None:
        self._drawn_for = 0
        self._refresh()

    def _show(self, width_mm: float, shown: Contents | Shown) -> None:
        if isinstance(shown, Contents):
            self.options.set_contents(shown)
            return
        self.preview.set_content(shown.content, width_mm)
        self.summary.setText(shown.summary)

    def _on_preview_failed(self, error: InputError) -> None:
        self.preview.say(str(error))
        self.summary.clear()

    def _on_copied(self, content: QImage | str) -> None:
        clipboard = QGuiApplication.clipboard()
        assert clipboard is not None
        if isinstance(content, str):
            clipboard.setText(content)
        else:
            clipboard.setImage(content)
        self.outcome.setText("Copied to the clipboard.")
        self._redraw()  # copying may have cancelled a preview

    def _set_saving(self, path: Path | None, text: str) -> None:
        self._saving = path
        self.outcome.setText(text)
        for each in self.options, self.save_button, self.copy_button:
            each.setEnabled(path is None)

    def _close_when_saved(self, widget: QWidget) -> None:
        assert self._saving
        self._to_close = widget if self._to_close is not self._window else self._window
        self.outcome.setText(f"This closes as soon as {self._saving.name} is saved.")

    def _on_saved(self, remark: str) -> None:
        text = f"Saved {self._saving}. {remark}".strip()
        self._set_saving(None, text)
        if self._to_close is None:
            self.save_button.setFocus()
            self._redraw()
            return
        self._session.tell(text)
        self.reject()
        if self._to_close is self._window:
            QTimer.singleShot(0, self._window.close)

    def _not_saved(self, reason: str) -> None:
        """A pending close is called off, so that the person can read the reason."""
        self._to_close = None
        self._set_saving(None, f"Not saved. {reason}")
        self._redraw()

    def _on_lane_cancelled(self) -> None:
        if self._is_closed:
            return
        self._to_close = None
        self._set_saving(None, "Saving was cancelled." if self._saving else "")
        self.preview.say("Cancelled. Change any setting to draw the figure again.")
        self.summary.clear()

    def _on_lane_busy_changed(self) -> None:
        # A cancelled job is announced only after it has ended.
        QTimer.singleShot(0, self._on_lane_quiet)

    def _on_lane_quiet(self) -> None:
        if self._lane.progress is not None:
            return
        if self._saving:
            self._not_saved("Something went wrong.")
        elif self._is_closed:
            self._jobs.close()
            self._jobs.deleteLater()
            self.deleteLater()


def _draft(session: Session, offer: Offer) -> tuple[Draft, Any]:
    kind = KINDS[offer.kind]
    choices = kind.choose(offer.choices)
    if offer.subject:
        return Draft(offer.subject, kind, choices, offer.result), choices
    # A page at work may still show the result of older settings.
    result = offer.result if session.jobs.progress is None else None
    return Draft(session.study, kind, choices, result), choices

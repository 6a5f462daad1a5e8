"""The selected picture's original photo, and what a box on it can be used for."""

from collections.abc import Callable
from functools import partial

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtWidgets import QWidget

from patchlens.core.prepare.box import Box
from patchlens.core.study import edits
from patchlens.core.study.photos import Photos, ShownPhoto
from patchlens.core.study.project import Project
from patchlens.core.study.study import Study
from patchlens.viewer.figures.topics.data import box_of, photo_panel
from patchlens.viewer.window.data.box_view import BoxView
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import Chooser, Line, Text, button
from patchlens.viewer.window.widgets.layouts import column, row

HOW = (
    "Drag to draw a box, or to move it; corners resize and the dot turns. Keys: arrows move, "
    "Shift+arrows and + − resize, L R turn, Enter uses it here, Page Down is the next picture."
)
FIXED_CROP = "The fixed crop"


class FramingPane(QWidget):
    stepped = pyqtSignal(int)  # the person wants the next picture, or the one before
    settled_poor = pyqtSignal()  # a poor match was accepted or corrected

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._lane = session, session.jobs.lane()
        self._study: Study | None = None
        self._wanted: tuple[Photos, str] | None = None
        self._applied: Box | None = None
        self.photo: ShownPhoto | None = None
        self.view, self.state = BoxView(), Line()
        self.search = button(
            "Find in the others",
            "Make this box a reference: the same thing is found in every other photo. "
            "One reference for each class works best.",
            partial(self._use, "Add a reference", edits.with_reference),
        )
        self.crop = button(
            "Crop all",
            "Cut this same box out of every photo, in place of any references.",
            partial(self._use, "Crop all", edits.with_crop),
        )
        self.use = button("Use here", "Accept this box for this photo alone.", self._on_use_clicked)
        self.reset = button("Reset", "Drop the box that was set by hand.", self._on_reset_clicked)
        self.in_use = Chooser("The references or the crop in use.", self._on_reference_chosen)
        self.remove = button(
            "Remove", "Stop using this reference or crop.", self._on_remove_clicked
        )
        self.in_use.setMaximumWidth(360)
        self._in_use_label = Text("In use:")
        self.setLayout(
            column(
                (self.view, 1),
                self.state,
                row(self.search, self.crop, self.use, self.reset),
                row(self._in_use_label, (self.in_use, 1), self.remove),
                Text(HOW, quiet=True),
            )
        )
        self.view.edited.connect(self._refresh)
        self._lane.cancelled.connect(lambda: self._show_nothing("Cancelled."))

    def show_row(self, study: Study | None, row: int | None) -> None:
        self._study = study
        self._list_in_use()
        if study is None or row is None:
            self._lane.stop()
            self._show_nothing("Select a picture to see its photo.")
        elif (wanted := (study.loaded.photos, str(study.data.names[row]))) != self._wanted:
            self._show_nothing("Reading the photo…")
            self._wanted = photos, name = wanted
            self._lane.replace(
                "Reading the photo",
                partial(photos.shown, name),
                self._on_photo_read,
                lambda error: self._show_nothing(str(error)),
            )
        elif self.photo and box_of(study, self.photo)[0] != self._applied:
            self._show_applied_box()
        else:
            self._refresh()

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        assert event is not None
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.view.hasFocus():
            self.use.click()
        elif event.key() in (Qt.Key.Key_PageDown, Qt.Key.Key_PageUp):
            self.stepped.emit(1 if event.key() == Qt.Key.Key_PageDown else -1)
        else:
            event.ignore()

    def _show_nothing(self, why: str) -> None:
        self.photo = self._wanted = self._applied = None
        self.view.set_panel(None, why)
        self.view.set_box(None)
        self._refresh()

    def _on_photo_read(self, photo: ShownPhoto) -> None:
        self.photo = photo
        self.in_use.choose(photo.name)  # if it is a reference
        self.view.show_photo(photo_panel(photo), photo.shape)
        self._show_applied_box()

    def _show_applied_box(self) -> None:
        if self._study and self.photo:
            self._applied = box_of(self._study, self.photo)[0]
            self.view.set_box(self._applied)
            self._refresh()

    def _refresh(self) -> None:
        study, photo, box = self._study, self.photo, self.view.box
        for each in self.search, self.crop, self.use:
            each.setEnabled(box is not None)
        if study is None or photo is None:
            self.state.setText("")
            self.reset.setEnabled(False)
            return
        framing, is_draft = study.project.framing, box != self._applied
        # A box of other proportions than the references' would be stretched differently.
        others = [each for name, each in framing.references.items() if name != photo.name]
        self.view.aspect = others[0].height / others[0].width if others else None
        self.reset.setEnabled(is_draft or photo.name in framing.boxes)
        self.use.setText(
            "Use here" if is_draft or not study.is_poor_match(photo.name) else "Accept"
        )
        if box and is_draft:
            turn = f", turned {box.angle:.0f}°" if box.angle else ""
            numbers = f"{box.x:.0f},{box.y:.0f},{box.width:.0f},{box.height:.0f}"
            self.state.setText(f"The box {numbers}{turn} is not used yet.")
        else:
            self.state.setText(box_of(study, photo)[1])

    def _list_in_use(self) -> None:
        framing = self._session.study.project.framing
        in_use = [*framing.references, None] if framing.crop else [*framing.references]
        is_new = len(in_use) != self.in_use.count()
        self.in_use.set_options(in_use, lambda reference: reference or FIXED_CROP)
        if is_new and self.photo:
            self.in_use.choose(self.photo.name)
        for each in self._in_use_label, self.in_use, self.remove:
            each.setVisible(bool(in_use))

    def _use(self, text: str, edit: Callable[[Project, str, Box], Project]) -> None:
        if self.photo and self.view.box:
            self._session.edit(text, edit(self._session.project, self.photo.name, self.view.box))
            self.view.setFocus()

    def _on_use_clicked(self) -> None:
        self._use("Set a box", edits.with_box)
        if self._study and self.photo and self._study.is_poor_match(self.photo.name):
            self.settled_poor.emit()

    def _on_reset_clicked(self) -> None:
        if self.photo and self.view.box == self._applied:
            project = edits.with_box(self._session.project, self.photo.name, None)
            self._session.edit("Reset a box", project)
        self.view.setFocus()
        self._show_applied_box()

    def _on_reference_chosen(self) -> None:
        if (row := self._session.study.row_of(self.in_use.chosen or "")) is not None:
            self._session.select(row)

    def _on_remove_clicked(self) -> None:
        project, name = self._session.project, self.in_use.chosen
        if name in project.framing.references:
            self._session.edit("Remove a reference", edits.without_reference(project, name))
        else:
            self._session.edit("Remove the crop", edits.without_crop(project))
        self.view.setFocus()

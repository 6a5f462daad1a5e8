"""The controls above the Data page: how the source is read and split, and where labels go."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtWidgets import QFileDialog, QWidget

from patchlens.core.data.limits import WORKING_SIDE
from patchlens.core.data.options import Reading
from patchlens.core.data.sources import options_that_apply
from patchlens.core.settings import SEED, Setting, declared
from patchlens.core.study.class_folders import copy_into_classes
from patchlens.core.study.edits import with_reading, with_seed
from patchlens.core.study.label_table import export_labels, suggested_table
from patchlens.core.study.study import Study, revise
from patchlens.viewer.window.data.review import Review
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import button
from patchlens.viewer.window.widgets.file_dialogs import ask_for_file_name
from patchlens.viewer.window.widgets.layouts import column, holding, row
from patchlens.viewer.window.widgets.settings_form import SettingsForm

SIZE = {
    "height": Setting(
        "Working size", "The height at which pictures are used.", int, 1, WORKING_SIDE
    ),
    "width": Setting("×", "The width at which pictures are used.", int, 1, WORKING_SIDE),
}
OPTION_ROWS = (
    ("labels_from", "include", "exclude", "extras", "channels", "value_range"),
    ("annotations", "drawn_on", "crop", "table", "label_column", "encoding", "picture_array"),
    ("picture_axis", "channel_axis", "stored_height", "stored_width", "pixel_order"),
)
DROPPED = (
    "Under this option, some names mean other pictures or classes, so your edits of those were "
    "dropped. Undo brings them back."
)


class DataBar(QWidget):
    def __init__(self, session: Session, parts: QWidget) -> None:
        """parts : the page's tabs"""
        super().__init__()
        self._session, self._lane = session, session.jobs.lane(saves=True)
        options = declared(Reading)
        self.working_size = SettingsForm(SIZE)
        self.usual = button(
            "Auto",
            "Use the pictures' usual size, up to 64 pixels.",
            partial(self._on_option_changed, "shape", None),
        )
        self.groups = SettingsForm({"groups_from": options["groups_from"]})
        self.seed = SettingsForm({"seed": SEED})
        self.new_split = button("New split", "Hold out other pictures.", self._on_new_clicked)
        self.options = {
            name: SettingsForm({name: options[name]}) for names in OPTION_ROWS for name in names
        }
        self.review = button(
            "Review…",
            "See what the source's other readings give, and choose folders.",
            self._review,
        )
        forms = ([self.options[name] for name in names] for names in OPTION_ROWS)
        rows = [row(*in_row, None, spacing=12) for in_row in forms]
        rows[0].addWidget(self.review)
        self.unfold = button(
            "Settings",
            "Show or hide the working size, the groups, the split and how the source is read.",
            lambda: self.settings.setVisible(self.unfold.isChecked()),
            toggles=True,
        )
        self.export = button(
            "Export labels…",
            "Save labels, groups, exclusions and boxes as a table that patchlens opens.",
            self._on_export_clicked,
        )
        self.copy = button(
            "Copy into folders…",
            "Copy the labelled pictures into a new folder for each class. The originals stay.",
            self._on_copy_clicked,
        )
        size, split = row(self.working_size, self.usual), row(self.seed, self.new_split)
        self.settings = holding(column(row(size, self.groups, split, None, spacing=18), *rows))
        self.settings.hide()
        self.setLayout(column(row(parts, None, self.unfold, self.export, self.copy), self.settings))
        self.working_size.changed.connect(self._on_size_changed)
        self.seed.changed.connect(lambda _, seed: self._reseed(seed))
        for form in self.groups, *self.options.values():
            form.changed.connect(self._on_option_changed)
        for form in self.findChildren(SettingsForm):
            form.refused.connect(session.report)
        session.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        study = self._session.study
        reading = study.project.reading
        self.working_size.set_values(dict(zip(SIZE, study.data.shape, strict=True)))
        self.usual.setEnabled(reading.shape is not None)
        for form in self.groups, *self.options.values():
            form.set_values(vars(reading))
        has_colour = study.data.images.ndim == 4
        shown = options_that_apply(study.loaded.photos.listing, reading, has_colour)
        for name, form in self.options.items():
            form.setVisible(name in shown)
        self.review.setVisible(bool(shown))
        self.seed.set_values({"seed": study.project.seed})
        self.new_split.setVisible(study.split.scheme.kind != "own")

    def _on_size_changed(self, side: str, pixels: int) -> None:
        height, width = self._session.project.reading.shape or self._session.study.data.shape
        self._on_option_changed("shape", (pixels, width) if side == "height" else (height, pixels))

    def _review(self) -> None:
        project = self._session.project
        review = Review(self, self._session.jobs, project.source, project.reading)
        review.chosen.connect(lambda reading: self._set_options(dict(vars(reading))))
        review.open()

    def _on_option_changed(self, option: str, value: Any) -> None:
        self._set_options({option: value})

    def _set_options(self, options: dict[str, Any]) -> None:
        project, has_dropped = self._session.project, False
        for option, value in options.items():
            project, drops = with_reading(project, option, value)
            has_dropped |= drops
        is_size = list(options) == ["shape"]
        what = "the working size" if is_size else "how the source is read"
        self._session.edit(f"Change {what}", project, control="size" if is_size else None)
        if has_dropped:
            self._session.tell(DROPPED)

    def _on_new_clicked(self) -> None:
        self._reseed((self._session.project.seed + 1) % 2**31)

    def _reseed(self, seed: int) -> None:
        self._session.edit("Split anew", with_seed(self._session.project, seed))

    def _on_export_clicked(self) -> None:
        suggestion = suggested_table(self._session.study)
        if table := ask_for_file_name(self, "Export the labels", suggestion, "Table"):
            self._write("Exporting labels", export_labels, table)

    def _on_copy_clicked(self) -> None:
        start = str(suggested_table(self._session.study).parent)
        if place := QFileDialog.getExistingDirectory(self, "Where to put the copies", start):
            self._write("Copying", copy_into_classes, Path(place))

    def _write(self, title: str, write: Callable[[Study, Path], str], path: Path) -> None:
        # An edit that is still being applied belongs in the result too.
        study, project = self._session.study, self._session.project
        self._lane.replace(title, lambda: write(revise(study, project), path), self._session.tell)

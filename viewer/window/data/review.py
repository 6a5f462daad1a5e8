"""A look at how a source is read, with the other readings one click away."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PyQt6.QtCore import QSignalBlocker, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QIcon, QPainter, QPixmap
from PyQt6.QtWidgets import QDialog, QListWidget, QListWidgetItem, QWidget

from patchlens.core.arrays import white_level
from patchlens.core.data.options import Alternative, Reading
from patchlens.core.data.preview import EXAMPLES, ClassPreview, Preview, preview_of
from patchlens.core.data.sources import picture_folders
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.settings import declared
from patchlens.core.text import counted
from patchlens.viewer.figures.topics.data import skipped_lines
from patchlens.viewer.figures.topics.pictures import picture_panel
from patchlens.viewer.window.data.facts import Sections
from patchlens.viewer.window.data.folder_tree import FolderTree
from patchlens.viewer.window.jobs import Jobs
from patchlens.viewer.window.widgets.controls import Text, button, make_flat
from patchlens.viewer.window.widgets.layouts import card, column, row
from patchlens.viewer.window.widgets.painting import to_image
from patchlens.viewer.window.widgets.settings_form import SettingsForm

OPTIONS = declared(Reading)
SIDE, GAP = 52, 3  # of a thumbnail, in screen pixels
MOST_LISTED = 500
INVITATION = "Check the classes and pictures below. Nothing is trained until you go on."
Check = Qt.CheckState


class Review(QDialog):
    chosen = pyqtSignal(Reading)

    def __init__(
        self,
        parent: QWidget,
        jobs: Jobs,
        source: str,
        reading: Reading,
        question: AmbiguousSourceError | None = None,
    ) -> None:
        """question : one that came up while the pictures were decoded, which a preview may miss"""
        super().__init__(parent)
        self._question = question
        self.reading, self._source, self._lane = reading, source, jobs.lane()
        self._offered: list[Alternative] = []
        self.setWindowTitle("How the source is read")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.heading, self.message = Text("Reading…", strong=True), Text(INVITATION)
        self.classes, self.facts = (
            QListWidget(),
            Sections("The groups, the split and what is left out"),
        )
        self.classes.setAccessibleName("The classes, with some of their pictures")
        self.classes.setIconSize(QSize(EXAMPLES * (SIDE + GAP), SIDE + GAP))
        self.classes.setUniformItemSizes(True)
        self.classes.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.readings, self.folders = QListWidget(), FolderTree()
        self.readings.setAccessibleName("Other readings. Tick one to see it.")
        self.readings.setWordWrap(True)
        self.readings.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.readings.setSpacing(2)
        for view in self.classes, self.readings, self.folders:
            make_flat(view)
            view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        patterns = {name: OPTIONS[name] for name in ("include", "exclude")}
        self.patterns = SettingsForm(patterns, upright=True)
        self.use = button("Use this reading", "Go on with the pictures as shown.", self.accept)
        self.use.setDefault(True)
        self.cancel = button("Cancel", "Leave everything as it was.", self.reject)
        ways = card(Text("Other readings", strong=True), (self.readings, 1))
        left = column((ways, 2), (card((self.folders, 1), self.patterns), 3))
        body = row((left, 3), (card(self.classes), 5), (card(self.facts), 3))
        footer = row(None, self.cancel, self.use)
        self.setLayout(column(self.heading, self.message, (body, 1), footer, margin=10))
        self.resize(1120, 620)
        self.readings.itemChanged.connect(self._on_readings_changed)
        self.folders.changed.connect(partial(self._set_option, "exclude"))
        self.patterns.changed.connect(self._set_option)
        self._lane.cancelled.connect(self.reject)
        self.finished.connect(self._on_finished)
        self.use.setEnabled(False)
        list_folders = partial(picture_folders, source, reading)
        self._lane.replace("Listing folders", list_folders, self._on_folders_listed)

    def _on_folders_listed(self, counts: dict[str, int]) -> None:
        self.folders.show_folders(counts)
        if self._question:
            self._on_refused(self._question)
        else:
            self._read(self.reading)

    def _set_option(self, option: str, value: Any) -> None:
        self._read(replace(self.reading, **{option: value}))

    def _read(self, reading: Reading) -> None:
        self.reading = reading
        self.heading.setText("Reading…")
        self.use.setEnabled(False)
        self.folders.set_excluded(reading.exclude)
        self.patterns.set_values(vars(reading))
        self._offer([])
        work = partial(preview_of, self._source, reading)
        self._lane.replace("Reading", work, self._show, self._on_refused)

    def _offer(self, alternatives: list[Alternative]) -> None:
        """Add to the list, from which none goes again, and tick those that are in use."""
        with QSignalBlocker(self.readings):
            for new in alternatives:
                if not any(known[:2] == new[:2] for known in self._offered):
                    self._offered.append(new)
                    text = f"{OPTIONS[new.option].label}: {new.value}\n{new.meaning}"
                    self.readings.addItem(text)
            for index, (option, value, _) in enumerate(self._offered):
                is_used = getattr(self.reading, option) == OPTIONS[option].parse(value)
                if item := self.readings.item(index):
                    item.setCheckState(Check.Checked if is_used else Check.Unchecked)

    def _show(self, preview: Preview) -> None:
        pictures = sum(each.pictures for each in preview.classes)
        classes = sum(bool(each.name) for each in preview.classes)
        self.heading.setText(f"{counted(pictures, 'picture')} in {counted(classes, 'class')}")
        self._offer([*preview.listing.alternatives, *_in_use(preview.reading)])
        self.classes.clear()
        examples = [image.max() for each in preview.classes for image in each.examples]
        white = white_level(np.array([max(examples, default=1)]))
        for each in preview.classes[:MOST_LISTED]:
            text = f"{each.name or 'No label'}\n{counted(each.pictures, 'picture')}"
            self.classes.addItem(QListWidgetItem(_thumbnails(each, white), text))
        self.facts.show_sections(_facts(preview).items())
        self.use.setEnabled(True)

    def _on_refused(self, error: InputError) -> None:
        if isinstance(error, AmbiguousSourceError):
            self._offer([Alternative(error.option, *choice) for choice in error.choices.items()])
            first = OPTIONS[error.option].parse(next(iter(error.choices)))
            if getattr(self.reading, error.option) != first:
                self.message.setText(f"{error.question} Choose among the readings on the left.")
                self._set_option(error.option, first)
                return
        self.heading.setText("It cannot be read in this way")
        self.classes.clear()
        self.facts.show_sections([("The reason", [str(error)])])

    def _on_readings_changed(self, item: QListWidgetItem) -> None:
        option, value, _ = self._offered[self.readings.row(item)]
        is_ticked = item.checkState() == Check.Checked
        self._set_option(option, OPTIONS[option].parse(value if is_ticked else "auto"))

    def _on_finished(self, result: int) -> None:
        self._lane.close()
        self._lane.deleteLater()
        if result == QDialog.DialogCode.Accepted:
            self.chosen.emit(self.reading)


def _in_use(reading: Reading) -> list[Alternative]:
    """The options that were set earlier, so that they can be unticked."""
    return [
        Alternative(option, setting.format(value), "as chosen")
        for option, setting in OPTIONS.items()
        if "auto" in setting.words and (value := getattr(reading, option)) != "auto"
    ]


def _thumbnails(each: ClassPreview, white: float) -> QIcon:
    strip = QPixmap(2 * EXAMPLES * (SIDE + GAP), 2 * (SIDE + GAP))  # sharp on a fine screen too
    strip.fill(Qt.GlobalColor.transparent)
    with QPainter(strip) as painter:
        for index, example in enumerate(each.examples):
            image = to_image(picture_panel(example, white).pixels)
            fitted = image.scaled(2 * SIDE, 2 * SIDE, Qt.AspectRatioMode.KeepAspectRatio)
            painter.drawImage(2 * index * (SIDE + GAP), SIDE - fitted.height() // 2, fitted)
    return QIcon(strip)


def _facts(preview: Preview) -> dict[str, list[str]]:
    groups = f"{counted(preview.groups, 'group')} from" if preview.groups else "From"
    test, rest = preview.split["test"], preview.split.total() - preview.split["test"]
    own_split = f"The source's own: {rest:,} for training and {test:,} for testing."
    left_out = skipped_lines(preview.listing.skipped)
    left_out[MOST_LISTED:] = ["And more."] if left_out[MOST_LISTED:] else []
    return {
        "Groups": [f"{groups} {preview.groups_from}."],
        "Split": [own_split if test else "With no test set, each picture is held out in turn."],
        f"Left out ({len(preview.listing.skipped):,})": left_out or ["Nothing."],
        "How it was read": preview.listing.notes,
    }

"""The grid with its filters, and the means to label, exclude and group what is selected in it."""

from functools import partial

import numpy as np
from PyQt6.QtCore import QStringListModel, Qt
from PyQt6.QtWidgets import QComboBox, QCompleter, QInputDialog, QLineEdit, QWidget

from patchlens.core.data.folders.tree import natural_key
from patchlens.core.results.overview import ALL, CONFLICTS, EXCLUDED, Overview
from patchlens.core.study.edits import spelled, with_exclusion, with_group, with_label
from patchlens.core.text import counted
from patchlens.viewer.figures.topics.data import tile_panel
from patchlens.viewer.window.data.grid import Grid
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import Line, button, drop_down
from patchlens.viewer.window.widgets.layouts import column, row

KEYS = "Enter: type a label · X: exclude · I: include · G: group"


class PicturePane(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.overview: Overview | None = None
        self.class_filter = self._filter("Show the pictures of one class.")
        self.state_filter = self._filter("Show one side of the split, or what needs a look.")
        self.count = Line(quiet=True)
        self.count.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.grid = Grid("The pictures. Drag, or hold Shift or Ctrl, to select several.", "None.")
        self.label = QLineEdit()
        self.label.setPlaceholderText("Label")
        self.label.setToolTip("A class for the selected pictures: a known one, or a new name.")
        self._labels = QStringListModel(self)
        completer = QCompleter(self._labels, self)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.label.setCompleter(completer)
        self.apply = button("Label", "Give the selected pictures this label.", self._on_label_typed)
        self.unlabel = button("Unlabel", "Take their label away (U).", partial(self._relabel, ""))
        self.exclude = button(
            "Exclude", "Leave them out (X). No file is changed.", partial(self._exclude, True)
        )
        self.include = button("Include", "Use them again (I).", partial(self._exclude, False))
        self.group = button(
            "Group…", "Keep them on one side of every split (G).", self._ask_for_group
        )
        self.keys = Line(quiet=True)
        filters = row((self.class_filter, 2), (self.state_filter, 3), (self.count, 3))
        acts = row(
            (self.label, 1), self.apply, self.unlabel, self.exclude, self.include, self.group
        )
        self.setLayout(column(filters, (self.grid, 1), acts, self.keys))
        self.grid.typed.connect(self._on_grid_typed)
        self.label.returnPressed.connect(self._on_label_typed)
        self.label.textChanged.connect(self._on_grid_selection_changed)
        self.grid.selection_changed.connect(self._on_grid_selection_changed)

    def show_overview(self, overview: Overview | None) -> None:
        before, self.overview = self.overview, overview
        if overview is None or (before and not before.has_rows_of(overview)):
            self.grid.clear()
        if overview is None:
            return
        digits = (f"{digit}: {label}" for digit, label in overview.study.class_keys.items())
        self.keys.setText(" · ".join([KEYS, *digits]))
        if before is None or before.labels != overview.labels:
            chosen = self.class_filter.currentData()
            self._labels.setStringList(overview.labels)
            self.grid.set_classes(overview.labels)
            self.class_filter.clear()
            self.class_filter.addItem("All classes")
            for label in sorted(overview.labels, key=natural_key):
                self.class_filter.addItem(label, label)
            self.class_filter.setCurrentIndex(max(0, self.class_filter.findData(chosen)))
        for index, (state, rows) in enumerate(overview.rows.items()):
            if index == self.state_filter.count():
                self.state_filter.addItem("", state)
            count = "…" if state == CONFLICTS and not overview.summary else f"{len(rows):,}"
            self.state_filter.setItemText(index, f"{state.capitalize()} ({count})")
        self._fill()

    def show_only(self, state: str = ALL, label: str | None = None) -> None:
        self.state_filter.setCurrentIndex(self.state_filter.findData(state))
        self.class_filter.setCurrentIndex(max(0, self.class_filter.findData(label)))
        self._on_filter_activated()

    def _filter(self, tip: str) -> QComboBox:
        box = drop_down(tip)
        box.setMinimumContentsLength(6)
        box.activated.connect(self._on_filter_activated)
        return box

    def _fill(self) -> None:
        assert self.overview is not None
        study, state = self.overview.study, self.state_filter.currentData()
        is_pending = state == CONFLICTS and not self.overview.summary
        rows = self.overview.find(state, self.class_filter.currentData())
        panel_of = partial(tile_panel, study)
        self.grid.set_rows(self.grid.keys if is_pending else rows, panel_of, study.data.shape)

    def _on_filter_activated(self) -> None:
        if self.overview:
            self.grid.clear()
            self._fill()
            self.grid.set_current(self._session.selection_in(self.overview.study))

    def _on_grid_selection_changed(self) -> None:
        if self.overview is None:
            return
        rows, shown = self.grid.selected, counted(len(self.grid.keys), "picture")
        excluded = np.isin(rows, self.overview.rows[EXCLUDED], kind="table")
        self.count.setText(f"{len(rows):,} of {shown} selected" if len(rows) else shown)
        self.apply.setEnabled(bool(len(rows) and self.label.text().strip()))
        for each in self.unlabel, self.group:
            each.setEnabled(bool(len(rows)))
        self.exclude.setEnabled(not excluded.all())
        self.include.setEnabled(bool(excluded.any()))

    def _on_grid_typed(self, key: int) -> None:
        if key == Qt.Key.Key_U:
            self._relabel("")
        elif key == Qt.Key.Key_G:
            self._ask_for_group()
        elif label := self._session.study.class_keys.get(str(key - Qt.Key.Key_0)):
            self._relabel(label)
            if len(self.grid.selected) == 1:
                self.grid.step(1)
        elif key in (Qt.Key.Key_X, Qt.Key.Key_Delete, Qt.Key.Key_Backspace, Qt.Key.Key_I):
            self._exclude(key != Qt.Key.Key_I)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_F2):
            self.label.setFocus()
            self.label.selectAll()

    def _on_label_typed(self) -> None:
        if self.overview and (label := spelled(self.label.text(), self.overview.labels)):
            self._relabel(label)
        self.grid.setFocus()

    def _relabel(self, label: str) -> None:
        if self.overview and len(rows := self.grid.selected):
            project = with_label(self._session.project, self.overview.study.loaded, rows, label)
            verb = "Label" if label else "Unlabel"
            self._session.edit(f"{verb} {counted(len(rows), 'picture')}", project)
            self.grid.setFocus()

    def _exclude(self, excludes: bool) -> None:
        if self.overview and len(rows := self.grid.selected):
            names = self.overview.study.loaded.names[rows]
            project = with_exclusion(self._session.project, names, excludes)
            verb = "Exclude" if excludes else "Include"
            self._session.edit(f"{verb} {counted(len(rows), 'picture')}", project)
            self.grid.setFocus()

    def _ask_for_group(self) -> None:
        if not (self.overview and len(rows := self.grid.selected)):
            return
        study, pictures = self.overview.study, counted(len(rows), "picture")
        prompt = (
            f"Group for {pictures}. A group is never split between training and testing.\n"
            "A name that is in use joins that group. With none, the groups are found again."
        )
        first = str(study.data.groups[rows[0]])
        text, is_accepted = QInputDialog.getText(self, "Set the group", prompt, text=first)
        if is_accepted:
            project = with_group(self._session.project, study.loaded.names[rows], text.strip())
            self._session.edit(f"Set the group of {pictures}", project)
        self.grid.setFocus()

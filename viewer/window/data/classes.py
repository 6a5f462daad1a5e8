"""The classes with their mean pictures and counts, each with a tick for taking part."""

from typing import Any

from PyQt6.QtCore import QAbstractListModel, QModelIndex, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QIcon, QPixmap
from PyQt6.QtWidgets import QInputDialog, QListView, QWidget

from patchlens.core.data.summary import ClassSummary
from patchlens.core.results.overview import Overview
from patchlens.core.study.edits import spelled, with_class_renamed
from patchlens.viewer.figures.topics.data import class_counts, class_split, mean_panel
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import Line, button, make_flat, plain_tooltip, small
from patchlens.viewer.window.widgets.layouts import column, row
from patchlens.viewer.window.widgets.painting import to_image

SIDE = 48
Role = Qt.ItemDataRole
NO_PARENT = QModelIndex()


class Classes(QWidget):
    opened = pyqtSignal(str)  # a class whose pictures the person wants to see

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.model, self.list = _Model(session, self), QListView()
        self.list.setModel(self.model)
        self.list.setFont(small(self.font()))
        self.list.setAccessibleName("The classes. Those with a tick take part.")
        self.list.setIconSize(QSize(SIDE, SIDE))
        self.list.setUniformItemSizes(True)
        self.list.setSpacing(1)
        self.list.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        make_flat(self.list)
        self.heading = Line(strong=True)
        self.all = button("All", "Let every class take part.", lambda: self._choose_all(True))
        self.none = button("None", "Untick all, to choose a few.", lambda: self._choose_all(False))
        self.rename = button("Rename…", "Give the selected class another name.", self._rename)
        self.merge = button("Merge…", "Make the selected class part of another.", self._merge)
        top, edits = row((self.heading, 1), self.all, self.none), row(self.rename, self.merge, None)
        self.setLayout(column(top, (self.list, 1), edits))
        if selection := self.list.selectionModel():
            selection.selectionChanged.connect(self._enable_edits)
        self.list.activated.connect(lambda at: self.opened.emit(self.model.classes[at.row()].name))
        session.edited.connect(self.model.refresh)

    def show_overview(self, overview: Overview | None) -> None:
        """One without a summary leaves the list as it is."""
        if overview is None or overview.summary:
            self.model.show_overview(overview)
        is_known = self.model.overview is not None
        self.heading.setText(f"Classes ({len(self.model.classes):,})" if is_known else "Classes…")
        for each in self.all, self.none:
            each.setEnabled(bool(self.model.classes))
        self._enable_edits()

    def _enable_edits(self) -> None:
        is_selected = bool(self.list.selectedIndexes())
        self.rename.setEnabled(is_selected)
        self.merge.setEnabled(is_selected and len(self.model.classes) > 1)

    def _selected_and_others(self) -> tuple[str, list[str]]:
        names = [each.name for each in self.model.classes]
        return names.pop(self.list.selectedIndexes()[0].row()), names

    def _rename(self) -> None:
        old, others = self._selected_and_others()
        prompt = "New name (that of another class merges the two):"
        text, is_accepted = QInputDialog.getText(self, "Rename the class", prompt, text=old)
        if is_accepted and (new := spelled(text, others)):
            self._set_name(old, new, others)

    def _merge(self) -> None:
        old, others = self._selected_and_others()
        prompt = "Merge the selected class into:"
        new, is_accepted = QInputDialog.getItem(self, "Merge classes", prompt, others, 0, False)
        if is_accepted:
            self._set_name(old, new, others)

    def _set_name(self, old: str, new: str, others: list[str]) -> None:
        text = f"Merge {old} into {new}" if new in others else f"Rename {old} to {new}"
        self.list.clearSelection()  # the classes are sorted by name, so its row may be another's
        self._session.edit(text, with_class_renamed(self._session.project, old, new, others))

    def _choose_all(self, take_part: bool) -> None:
        out = frozenset(() if take_part else (each.name for each in self.model.classes))
        self._session.change("Choose classes", excluded_classes=out)


class _Model(QAbstractListModel):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session
        self.overview: Overview | None = None
        self.classes: tuple[ClassSummary, ...] = ()

    def show_overview(self, overview: Overview | None) -> None:
        classes = overview.summary.classes if overview and overview.summary else ()
        if len(classes) == len(self.classes):  # a reset would lose the scroll and the cursor
            self.overview, self.classes = overview, classes
            self.refresh()
        else:
            self.beginResetModel()
            self.overview, self.classes = overview, classes
            self.endResetModel()

    def refresh(self) -> None:
        if self.classes:
            self.dataChanged.emit(self.index(0), self.index(len(self.classes) - 1))

    def rowCount(self, parent: QModelIndex = NO_PARENT) -> int:
        return len(self.classes)

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsUserCheckable

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        assert self.overview is not None
        each = self.classes[index.row()]
        if role == Role.CheckStateRole:
            is_out = each.name in self._session.project.excluded_classes
            return Qt.CheckState.Unchecked if is_out else Qt.CheckState.Checked
        if role == Role.DecorationRole:
            image = to_image(mean_panel(self.overview, each).pixels)
            large = image.scaled(4 * SIDE, 4 * SIDE, Qt.AspectRatioMode.KeepAspectRatio)
            icon = QIcon(pixmap := QPixmap.fromImage(large))
            icon.addPixmap(pixmap, QIcon.Mode.Selected)  # Qt would tint it
            return icon
        if role not in (Role.DisplayRole, Role.ToolTipRole):
            return None
        keys = [key for key, label in self.overview.study.class_keys.items() if label == each.name]
        name = f"{each.name} · key {keys[0]}" if keys else each.name
        text = f"{name}\n{class_counts(each)}\n{class_split(self.overview, each)}"
        tip = plain_tooltip(f"{text}\nUntick to leave it out. Double-click to see its pictures.")
        return text if role == Role.DisplayRole else tip

    def setData(self, index: QModelIndex, value: Any, role: int = Role.EditRole) -> bool:
        out = self._session.project.excluded_classes ^ {self.classes[index.row()].name}
        self._session.change("Choose classes", excluded_classes=out)
        return True

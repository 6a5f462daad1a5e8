"""The classes with their digit keys and counts, and a box in which to name a new one."""

from collections import Counter

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QHeaderView, QLineEdit, QTreeWidget, QTreeWidgetItem, QWidget

from patchlens.core.data.vocabulary import folded
from patchlens.core.results.overview import Overview
from patchlens.core.study.edits import spelled
from patchlens.viewer.figures.topics.data import MODEL_MARK
from patchlens.viewer.window.widgets.controls import Line, make_flat, plain_tooltip
from patchlens.viewer.window.widgets.layouts import column

KEY, NAME, BY_PERSON, BY_MODEL = range(4)  # the columns


class ClassList(QWidget):
    chosen = pyqtSignal(str)  # for the selected pictures; "" if nothing was typed

    def __init__(self) -> None:
        super().__init__()
        self.labels: list[str] = []  # as they are listed: in the order of their keys
        self._items: list[QTreeWidgetItem] = []
        self.list, self.name = QTreeWidget(), QLineEdit()
        self.list.setAccessibleName("The classes. Click one to give it to the selected pictures.")
        self.list.setColumnCount(4)
        self.list.setHeaderHidden(True)
        self.list.setRootIsDecorated(False)
        self.list.setUniformRowHeights(True)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys belong to the pictures
        self.list.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self.list.setStyleSheet(
            "QTreeView::item { padding: 5px 2px; }"
            "QTreeView::item:hover { background: palette(alternate-base); color: palette(text); }"
        )
        make_flat(self.list)
        if header := self.list.header():
            header.setStretchLastSection(False)
            header.setMinimumSectionSize(0)
            header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
            header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self.name.setPlaceholderText("+ New class: type, then Enter")
        self.name.setToolTip("A class for the selected pictures: a new name, or a known one.")
        self.setLayout(column(Line("Classes", strong=True), self.name, (self.list, 1)))
        self.list.itemClicked.connect(lambda item: self._choose(item.text(NAME)))
        self.name.returnPressed.connect(
            lambda: self._choose(spelled(self.name.text(), self.labels))
        )
        self.name.textChanged.connect(self._filter)

    def show_overview(self, overview: Overview) -> None:
        study = overview.study
        keys = {label: digit for digit, label in study.class_keys.items()}
        labels = sorted(overview.labels, key=lambda label: (label not in keys, keys.get(label, "")))
        if labels != self.labels:
            self.labels, self._items = labels, [self._item(label) for label in labels]
            self.list.clear()
            self.list.addTopLevelItems(self._items)
            self._filter()
        by_person = Counter(study.data.person_labels.tolist())
        by_model = Counter(study.labels[study.data.is_model_labelled].tolist())
        for label, item in zip(labels, self._items, strict=True):
            item.setText(KEY, keys.get(label, ""))
            item.setText(BY_PERSON, f"{by_person[label]:,}")
            item.setText(BY_MODEL, f"{MODEL_MARK}{by_model[label]:,}" if by_model[label] else "")

    def start_typing(self, text: str) -> None:
        self.name.setFocus()
        self.name.setText(text)

    def _item(self, label: str) -> QTreeWidgetItem:
        item, bold = QTreeWidgetItem(["", label]), self.font()
        bold.setBold(True)
        item.setFont(KEY, bold)
        item.setToolTip(KEY, "Press this key to give the selected pictures this class.")
        item.setToolTip(NAME, plain_tooltip(f"{label}\nClick to give it to the selected pictures."))
        item.setToolTip(BY_PERSON, "Labelled by a person.")
        item.setToolTip(BY_MODEL, "Model-labelled: accepted suggestions.")
        for each in BY_PERSON, BY_MODEL:
            item.setTextAlignment(each, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        return item

    def _filter(self) -> None:
        typed = folded(self.name.text().strip())
        for label, item in zip(self.labels, self._items, strict=True):
            item.setHidden(typed not in folded(label))

    def _choose(self, label: str) -> None:
        self.name.clear()
        self.chosen.emit(label)

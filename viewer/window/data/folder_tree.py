"""A source's folders, each with a tick for being read."""

from collections.abc import Mapping, Sequence

from PyQt6.QtCore import QSignalBlocker, Qt, pyqtSignal
from PyQt6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from patchlens.core.data.folders.patterns import matcher, pattern_of
from patchlens.core.data.folders.tree import natural_key
from patchlens.viewer.window.widgets.controls import plain_tooltip

MOST_FOLDERS, MOST_EXPANDED = 2000, 14
Check = Qt.CheckState


class FolderTree(QTreeWidget):
    changed = pyqtSignal(tuple)  # the new patterns of `exclude`

    def __init__(self) -> None:
        super().__init__()
        self.items: dict[str, QTreeWidgetItem] = {}
        self._patterns: tuple[str, ...] = ()
        self.setHeaderLabels(["Folders to read", "Files"])
        self.setAccessibleName("The folders. Those with a tick are read.")
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        if header := self.header():
            header.setStretchLastSection(False)
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
            header.setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.itemChanged.connect(self._on_item_changed)

    def show_folders(self, counts: Mapping[str, int]) -> None:
        shallowest = sorted(counts, key=lambda path: path.count("/"))[:MOST_FOLDERS]
        with QSignalBlocker(self):
            for path in sorted(shallowest, key=natural_key):
                above, _, name = path.rpartition("/")
                item = QTreeWidgetItem(self.items.get(above, self), [name, f"{counts[path]:,}"])
                item.setData(0, Qt.ItemDataRole.UserRole, path)
                item.setToolTip(0, plain_tooltip(path))
                item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight)
                self.items[path] = item
        if len(counts) <= MOST_EXPANDED:
            self.expandAll()
        self.set_excluded(self._patterns)

    def set_excluded(self, patterns: Sequence[str]) -> None:
        self._patterns, is_excluded = tuple(patterns), matcher(patterns)
        with QSignalBlocker(self):
            for path, item in self.items.items():
                is_out = is_excluded(path)
                item.setCheckState(0, Check.Unchecked if is_out else Check.Checked)
                # What a folder above or a typed pattern excludes is not this tick's to undo.
                item.setDisabled(is_out and pattern_of(path) not in patterns)

    def _on_item_changed(self, item: QTreeWidgetItem) -> None:
        own = pattern_of(item.data(0, Qt.ItemDataRole.UserRole))
        others = tuple(pattern for pattern in self._patterns if not pattern.startswith(own))
        self.changed.emit(others if item.checkState(0) == Check.Checked else (*others, own))

"""The export dialog's controls: which figure, what it shows, its words, size and format."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QLineEdit, QScrollArea, QWidget

from patchlens.core.errors import InputError
from patchlens.core.settings import declared, words
from patchlens.viewer.figures.choices import ROWS, class_named, items, list_text
from patchlens.viewer.figures.layout import COLUMNS, Layout
from patchlens.viewer.figures.writing import FORMATS, Draft, formats_of
from patchlens.viewer.window.export.choices_form import choices_form
from patchlens.viewer.window.export.lists import Checklist, TextTable
from patchlens.viewer.window.export.memory import Edits, Memory, recall
from patchlens.viewer.window.export.work import Contents, Request
from patchlens.viewer.window.widgets.controls import Line, button, drop_down
from patchlens.viewer.window.widgets.layouts import Panes, Tabs, column, holding, row
from patchlens.viewer.window.widgets.settings_form import SettingsForm

COLUMN_NAMES = {"single": "1 column", "one-and-a-half": "1½", "double": "2 columns"}
SIZES = "width_mm", "height_mm", "dpi", "font_size"
LOOKS = (
    "typeface",
    "caption",
    "picture_labels",
    "numbers",
    "boxes",
    "bands",
    "ink",
    "contrast",
    "detail",
)
PANEL_COLUMNS = {"panel_titles": "Title", "x_limits": "x limits", "y_limits": "y limits"}
TABS = {
    "Content": "The panels, classes and prototypes to show.",
    "Labels": "Your own titles, class names and axis limits.",
    "Look": "The size, and what is drawn or hidden.",
}


class Options(QWidget):
    changed = pyqtSignal()
    refused = pyqtSignal(InputError)

    def __init__(self, drafts: Sequence[tuple[Draft, Any]]) -> None:
        """drafts : each with the choices that its page made"""
        super().__init__()
        self._drafts, self._contents = drafts, Contents()
        self._memory = recall(drafts[0][0].project.source)
        # Choices that a page makes too, or that need training, hold only while the dialog is open.
        self._typed: list[dict[str, Any]] = [{} for _ in drafts]
        self.figures = drop_down("Which figure to export.")
        self.formats = drop_down("The file's format.")
        self.figures.addItems(draft.kind.title for draft, _ in drafts)
        self.tabs = Tabs(TABS)
        contents = self._content_page(), self._labels_page(), self._look_page()
        pages = Panes(self.tabs, *map(_scrolling, contents))
        self.reset_button = button("Reset", "Forget all that was set for this figure.", self._reset)
        self.setLayout(
            column(self.figures, self.tabs, (pages, 1), row((self.formats, 1), self.reset_button))
        )
        self._show_figure()
        self.figures.currentIndexChanged.connect(self._on_figures_changed)
        self.formats.activated.connect(lambda: self._change(form=self.formats.currentData()))
        for form in (*self.forms, self.size_form, self.look_form):
            form.refused.connect(self.refused)

    @property
    def request(self) -> Request:
        form = self.formats.currentData()
        return Request(self._draft, self._choices, self._edits, self._memory, form)

    def set_contents(self, contents: Contents) -> None:
        """Once the worker has found which panels and prototypes the figure has."""
        self._contents = contents
        self._show()

    @property
    def _draft(self) -> Draft:
        return self._drafts[self.figures.currentIndex()][0]

    @property
    def _edits(self) -> Edits:
        return self._memory.edits.get(self._draft.kind.name, Edits())

    @property
    def _choices(self) -> Any:
        index = self.figures.currentIndex()
        draft, offered = self._drafts[index]
        return draft.kind.choose({**vars(offered), **self._edits.choices, **self._typed[index]})

    def _content_page(self) -> QWidget:
        self.panels = Checklist("Click the panels to show.")
        self.classes = Checklist("Click the classes to show.")
        self.prototypes = Checklist("Click the prototypes to show.", has_icons=True)
        self.forms = [choices_form(draft) for draft, _ in self._drafts]
        for form in self.forms:
            form.changed.connect(self._choose)
        lists = {"Panels": self.panels, "Classes": self.classes, "Prototypes": self.prototypes}
        self._sections = {each: _with_heading(title, each) for title, each in lists.items()}
        self.panels.changed.connect(self._on_panels_changed)
        self.classes.changed.connect(self._on_classes_changed)
        self.prototypes.changed.connect(self._on_prototypes_changed)
        return holding(column(*self._sections.values(), *self.forms, None, spacing=10))

    def _labels_page(self) -> QWidget:
        self.title = QLineEdit()
        self.title.setPlaceholderText("auto")
        self.title.setAccessibleName("Title")
        self.panel_texts = TextTable("Limits are typed as in 0:20.", list(PANEL_COLUMNS.values()))
        self.class_names = TextTable("How each class is named in the figure.", ["Shown as"])
        self.title.editingFinished.connect(lambda: self._edit(title=self.title.text()))
        self.panel_texts.changed.connect(self._on_panel_texts_changed)
        self.class_names.changed.connect(
            lambda label, _, name: self._change(
                class_names={**self._memory.class_names, label: name}
            )
        )
        parts = {"Title": self.title, "Panels": self.panel_texts, "Classes": self.class_names}
        sections = (column(Line(title, strong=True), each) for title, each in parts.items())
        return holding(column(*sections, None, spacing=10))

    def _look_page(self) -> QWidget:
        settings = declared(Layout)
        # The buttons stand for the words that the width also takes.
        settings["width_mm"] = replace(settings["width_mm"], words={})
        self.size_form, self.look_form = (
            SettingsForm({name: settings[name] for name in names}, upright=True)
            for names in (SIZES, LOOKS)
        )
        self.columns = {
            name: button(
                COLUMN_NAMES[name],
                f"A journal's width of {width:g} mm.",
                partial(self._on_layout_changed, "width_mm", width),
                toggles=True,
            )
            for name, width in COLUMNS.items()
        }
        self.size_form.changed.connect(self._on_layout_changed)
        self.look_form.changed.connect(self._on_layout_changed)
        size = column(Line("Size", strong=True), row(*self.columns.values()), self.size_form)
        look = column(Line("Drawing", strong=True), self.look_form)
        return holding(column(size, look, None, spacing=10))

    def _on_figures_changed(self) -> None:
        self._contents = Contents()
        self._show_figure()
        self.changed.emit()

    def _on_panels_changed(self, ticked: list[str]) -> None:
        self._edit(hidden=tuple(name for name in self._contents.titles if name not in ticked))

    def _on_classes_changed(self, ticked: list[str]) -> None:
        # A figure that shows one class large must show one of those that are ticked.
        if hasattr(self._choices, "label") and self._choices.label not in ticked:
            self._typed[self.figures.currentIndex()]["label"] = ticked[0]
        self._choose("classes", list_text(ticked))

    def _on_prototypes_changed(self, ticked: list[str]) -> None:
        if self.prototypes.takes_one:
            if hasattr(self._choices, "region"):  # which was a step of another prototype
                self._typed[self.figures.currentIndex()]["region"] = None
            self._choose("prototype", int(ticked[0]))
        else:
            every = list(map(str, range(1, self._contents.prototype_count + 1)))
            unseen = set(items(self._choices.picked) or every) - self._contents.prototypes.keys()
            picked = [each for each in every if each in unseen or each in ticked]
            self._choose("picked", ",".join(picked) if picked != every else "")

    def _on_panel_texts_changed(self, panel: str, index: int, text: str) -> None:
        name = list(PANEL_COLUMNS)[index]
        self._edit(**{name: {**getattr(self._edits, name), panel: text}})

    def _on_layout_changed(self, name: str, value: Any) -> None:
        self._change(layout=replace(self._memory.layout, **{name: value}))

    def _choose(self, name: str, value: Any) -> None:
        if name in self._draft.kind.remembered:
            self._edit(choices={**self._edits.choices, name: value})
        else:
            self._typed[self.figures.currentIndex()][name] = value
            self._show()
            self.changed.emit()

    def _reset(self) -> None:
        self._typed[self.figures.currentIndex()] = {}
        edits = {**self._memory.edits, self._draft.kind.name: Edits()}
        self._change(edits=edits, class_names={}, layout=Memory().layout)

    def _edit(self, **changes: Any) -> None:
        edits = replace(self._edits, **changes)
        self._change(edits={**self._memory.edits, self._draft.kind.name: edits})

    def _change(self, **changes: Any) -> None:
        before, self._memory = self._memory, replace(self._memory, **changes)
        self._show()
        if self._memory != before or "form" in changes or "class_names" in changes:
            self._memory.remember()
            self.changed.emit()

    def _show_figure(self) -> None:
        kind = self._draft.kind
        for index, form in enumerate(self.forms):
            form.setHidden(index != self.figures.currentIndex())
        self.figures.setToolTip(kind.help)
        self.formats.clear()
        for name in formats_of(kind):
            self.formats.addItem(FORMATS[name], name)
        remembered = max(0, self.formats.findData(self._memory.form))
        self.formats.setCurrentIndex(0 if kind.frames else remembered)
        self._show()

    def _show(self) -> None:
        self._show_content()
        self._show_labels()
        layout = self._memory.layout
        for form in self.size_form, self.look_form:
            form.set_values(vars(layout))
        for name, each in self.columns.items():
            each.setChecked(COLUMNS[name] == layout.width_mm)

    def _show_content(self) -> None:
        choices, contents, classes = self._choices, self._contents, self._draft.classes
        settings = declared(choices)
        self.forms[self.figures.currentIndex()].set_values(vars(choices))
        self.panels.set_rows(contents.titles, contents.titles.keys() - set(self._edits.hidden))

        usual = classes
        if settings.get("classes") is ROWS:
            usual = [class_named(choices.label, classes)]
        ticked = items(getattr(choices, "classes", "")) or usual
        self.classes.set_rows(words(*classes) if "classes" in settings else {}, ticked)

        self.prototypes.takes_one = "prototype" in settings
        if self.prototypes.takes_one:
            picked = [str(choices.prototype)]
        else:
            picked = items(getattr(choices, "picked", "")) or list(contents.prototypes)
        self.prototypes.set_rows(contents.prototypes, picked, contents.icons)
        for checklist, section in self._sections.items():
            section.setVisible(checklist.count() > 1)

    def _show_labels(self) -> None:
        edits, contents, classes = self._edits, self._contents, self._draft.classes
        if not self.title.hasFocus() or not edits.title:
            self.title.setText(edits.title)
        rows = {
            name: [
                getattr(edits, what).get(name, "") if at == 0 or name in contents.charts else None
                for at, what in enumerate(PANEL_COLUMNS)
            ]
            for name in contents.titles
        }
        self.panel_texts.set_rows(rows, list(rows))
        names = {label: [self._memory.class_names.get(label, "")] for label in classes}
        self.class_names.set_rows(names, classes)


def _with_heading(title: str, checklist: Checklist) -> QWidget:
    every = button("All", "Tick them all.", partial(checklist.tick_first, None))
    first = button("One", "Tick only the first.", partial(checklist.tick_first, 1))
    return holding(column(row((Line(title, strong=True), 1), every, first), checklist))


def _scrolling(page: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidget(page)
    area.setWidgetResizable(True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area

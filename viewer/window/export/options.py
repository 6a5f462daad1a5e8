"""The export dialog's controls: which figure, what it shows, its size and its format."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from PyQt6.QtCore import QSettings, pyqtSignal
from PyQt6.QtWidgets import QComboBox, QLineEdit, QWidget

from patchlens.core.data.files import natural_key
from patchlens.core.errors import InputError
from patchlens.core.methods import METHODS
from patchlens.core.settings import Setting, declared, words
from patchlens.core.storage.codec import from_json, to_json
from patchlens.core.study.study import Study
from patchlens.viewer.figures.choices import LABEL
from patchlens.viewer.figures.layout import COLUMNS, Layout
from patchlens.viewer.figures.offer import Offer
from patchlens.viewer.figures.registry import kind_named
from patchlens.viewer.figures.topics.compare import METHOD
from patchlens.viewer.figures.topics.smoothing import CHANNEL
from patchlens.viewer.figures.writing import FORMATS, Draft, formats_of
from patchlens.viewer.window.export.work import Request
from patchlens.viewer.window.widgets.controls import Line, button, column, row
from patchlens.viewer.window.widgets.settings_form import SettingsForm

COLUMN_NAMES = {"single": "1 column", "one-and-a-half": "1½", "double": "2 columns"}
REMEMBERED = "export/layout"


class Options(QWidget):
    changed = pyqtSignal()
    refused = pyqtSignal(InputError)

    def __init__(self, study: Study, offers: Sequence[Offer]) -> None:
        super().__init__()
        kinds = [kind_named(offer.kind) for offer in offers]
        self._choices = [kind.choose(o.choices) for kind, o in zip(kinds, offers, strict=True)]
        self._drafts = [
            Draft(study, kind, choices, offer.result)
            for kind, choices, offer in zip(kinds, self._choices, offers, strict=True)
        ]
        self._size = _remembered_layout()
        self.figures, self.formats = _list("Which figure to export."), _list("The file's format.")
        self.figures.addItems(kind.title for kind in kinds)
        self.forms = [self._form_for(choices, study) for choices in self._choices]
        # The buttons stand for the words that the width also takes.
        sizes = declared(Layout)
        sizes["width_mm"] = replace(sizes["width_mm"], words={})
        self.size_form = SettingsForm(sizes, upright=True)
        self.columns = {
            name: button(
                COLUMN_NAMES[name],
                f"A journal's width of {width:g} mm.",
                partial(self._on_size_changed, "width_mm", width),
                toggles=True,
            )
            for name, width in COLUMNS.items()
        }
        self.setLayout(
            column(
                column(Line("Figure", strong=True), self.figures, *self.forms),
                column(Line("Size", strong=True), row(*self.columns.values()), self.size_form),
                column(Line("Format", strong=True), self.formats),
                None,
                spacing=16,
            )
        )
        self._show_figure()
        self._show_size()
        self.figures.currentIndexChanged.connect(self._on_figures_changed)
        self.formats.activated.connect(self.changed)
        self.size_form.changed.connect(self._on_size_changed)
        for form in (*self.forms, self.size_form):
            form.refused.connect(self.refused)

    @property
    def request(self) -> Request:
        place, form = self.figures.currentIndex(), self.formats.currentData()
        return Request(self._drafts[place], self._choices[place], self._size, form)

    def _form_for(self, choices: Any, study: Study) -> SettingsForm:
        settings = {name: _as_list(each, study) for name, each in declared(choices).items()}
        form = SettingsForm(settings, upright=True)
        for each in form.findChildren(QComboBox):
            _keep_narrow(each)
        for editor in form.editors.values():
            if isinstance(editor, QLineEdit):
                editor.setPlaceholderText("auto")
        form.set_values(vars(choices))
        form.changed.connect(self._on_form_changed)
        return form

    def _on_figures_changed(self) -> None:
        self._show_figure()
        self.changed.emit()

    def _on_form_changed(self, name: str, value: Any) -> None:
        place = self.figures.currentIndex()
        self._choices[place] = replace(self._choices[place], **{name: value})
        self.changed.emit()

    def _on_size_changed(self, name: str, value: Any) -> None:
        self._size = replace(self._size, **{name: value})
        # A height suits one figure only.
        QSettings().setValue(REMEMBERED, json.dumps(to_json(replace(self._size, height_mm=None))))
        self._show_size()
        self.changed.emit()

    def _show_figure(self) -> None:
        place, before = self.figures.currentIndex(), self.formats.currentData()
        for each, form in enumerate(self.forms):
            form.setHidden(each != place)
        kind = self._drafts[place].kind
        self.figures.setToolTip(kind.help)
        self.formats.clear()
        for name in formats_of(kind):
            self.formats.addItem(FORMATS[name], name)
        self.formats.setCurrentIndex(0 if kind.frames else max(0, self.formats.findData(before)))

    def _show_size(self) -> None:
        self.size_form.set_values(vars(self._size))
        for name, each in self.columns.items():
            each.setChecked(COLUMNS[name] == self._size.width_mm)


def _as_list(setting: Setting, study: Study) -> Setting:
    """What a command takes as a name or a number, the dialog offers as a list."""
    if setting is LABEL:
        options = words("", *sorted(study.data.classes.tolist(), key=natural_key))
        return Setting(setting.label, setting.help, words=options)
    if setting is METHOD:
        titles = {method.title: name for name, method in METHODS.items()}
        return Setting(setting.label, setting.help, words={"lowest error": "", **titles})
    if setting is CHANNEL:
        kinds = study.build("smooth").extractor.channels
        places = {kind.name: place for place, kind in enumerate(kinds, 1)}
        return Setting(setting.label, "All channels, or one alone.", words={"all": 0, **places})
    return setting


def _list(tip: str) -> QComboBox:
    box = QComboBox()
    box.setToolTip(tip)
    box.setAccessibleName(tip)
    _keep_narrow(box)
    return box


def _keep_narrow(box: QComboBox) -> None:
    """A long name must not widen the controls."""
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)


def _remembered_layout() -> Layout:
    with suppress(ValueError):
        return from_json(Layout, json.loads(QSettings().value(REMEMBERED, "{}", str)))
    return Layout()

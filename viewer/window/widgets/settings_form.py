"""A row or column of controls made from declared settings."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from PyQt6.QtCore import QSignalBlocker, pyqtSignal
from PyQt6.QtGui import QValidator
from PyQt6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QLabel,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from patchlens.core.data.options import NameSetting
from patchlens.core.errors import InputError
from patchlens.core.settings import Setting
from patchlens.viewer.window.widgets.controls import plain_tooltip
from patchlens.viewer.window.widgets.layouts import row

LARGEST_WHOLE = 2**31 - 1  # of a QSpinBox


class _WholeNumberOrWord(QSpinBox):
    """A spin box whose special value can be typed too."""

    def validate(self, input: str | None, pos: int) -> tuple[QValidator.State, str, int]:
        word, state = self.specialValueText(), QValidator.State
        if input and word.startswith(input):
            return state.Acceptable if input == word else state.Intermediate, input, pos
        return super().validate(input, pos)

    def valueFromText(self, text: str | None) -> int:
        return self.minimum() if text == self.specialValueText() else super().valueFromText(text)


class SettingsForm(QWidget):
    changed = pyqtSignal(str, object)  # a setting's name and its new value, from the person
    refused = pyqtSignal(InputError)

    def __init__(self, settings: Mapping[str, Setting], upright: bool = False) -> None:
        super().__init__()
        self._settings = settings
        self._values: dict[str, Any] = {}
        self.editors = {name: self._editor_for(name) for name in settings}
        self._pairs = {}
        for name, editor in self.editors.items():
            label = QLabel(settings[name].label)
            label.setBuddy(editor)
            for widget in label, editor:
                widget.setToolTip(plain_tooltip(settings[name].help))
            self._pairs[name] = label, editor
        pairs = self._pairs.values()
        if upright:
            form = QFormLayout(self)
            form.setContentsMargins(0, 0, 0, 0)
            for pair in pairs:
                form.addRow(*pair)
        else:
            self.setLayout(row(*(row(*pair, spacing=4) for pair in pairs), spacing=12))

    def show_setting(self, name: str, is_shown: bool) -> None:
        for widget in self._pairs.get(name, ()):
            widget.setVisible(is_shown)

    def set_values(self, values: Mapping[str, Any]) -> None:
        for name, editor in self.editors.items():
            value = self._values[name] = values[name]
            setting = self._settings[name]
            meanings = list(setting.words.values())
            with QSignalBlocker(editor):
                if isinstance(editor, QComboBox):
                    editor.setCurrentIndex(meanings.index(value) if value in meanings else 0)
                elif isinstance(editor, QLineEdit):
                    editor.setText(setting.format(value))
                elif value in meanings:
                    editor.setValue(editor.minimum())  # type: ignore[arg-type]
                else:
                    editor.setValue(value)

    def _editor_for(self, name: str) -> QComboBox | QSpinBox | QDoubleSpinBox | QLineEdit:
        setting, on_edited = self._settings[name], partial(self._on_editor_edited, name)
        if setting.number is None and (not setting.words or isinstance(setting, NameSetting)):
            text = QLineEdit()
            text.editingFinished.connect(lambda: on_edited(text.text()))
            return text
        if setting.number is None:
            choices = QComboBox()
            choices.addItems(setting.words)
            choices.activated.connect(lambda index: on_edited(list(setting.words)[index]))
            return choices
        spin: QSpinBox | QDoubleSpinBox
        if setting.number is int and len(setting.words) <= 1:
            spin = _WholeNumberOrWord()
            # The word stands one step below the lowest number.
            spin.setRange(
                int(setting.low) - len(setting.words), int(min(setting.high, LARGEST_WHOLE))
            )
            spin.setSpecialValueText(next(iter(setting.words), ""))
        elif setting.high <= 1 and not setting.words:
            spin = QDoubleSpinBox()
            spin.setRange(setting.low, setting.high)
            spin.setSingleStep(0.05)
        else:
            line = QLineEdit()
            line.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 9)
            line.editingFinished.connect(lambda: on_edited(line.text()))
            return line
        spin.setKeyboardTracking(False)
        # Four digits' width is for the arrows and the frame.
        texts = "0" * 8, spin.specialValueText() + "0" * 4
        spin.setFixedWidth(max(map(self.fontMetrics().horizontalAdvance, texts)))
        word_at = {spin.minimum(): word for word in setting.words}
        spin.valueChanged.connect(lambda value: on_edited(word_at.get(value, str(value))))
        return spin

    def _on_editor_edited(self, name: str, text: str) -> None:
        try:
            setting = self._settings[name]
            value = setting.words[text] if text in setting.words else setting.parse(text)
        except InputError as error:
            self.set_values(self._values)
            self.refused.emit(error)
            return
        if value != self._values.get(name):
            self._values[name] = value
            self.changed.emit(name, value)

"""The export dialog's form for those of a figure's choices that have no list of their own."""

from PyQt6.QtWidgets import QComboBox, QLineEdit

from patchlens.core.methods import METHODS
from patchlens.core.settings import Setting, declared, words
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.study.study import Study
from patchlens.viewer.figures.choices import (
    CLASSES,
    LABEL,
    PICKED,
    PROTOTYPE,
    PROTOTYPES,
    ROWS,
)
from patchlens.viewer.figures.topics.operating_point import METHOD
from patchlens.viewer.figures.topics.smoothing import CHANNEL
from patchlens.viewer.figures.writing import Draft
from patchlens.viewer.window.widgets.controls import keep_narrow
from patchlens.viewer.window.widgets.settings_form import SettingsForm

CLICKED = CLASSES, ROWS, PROTOTYPE, PROTOTYPES, PICKED  # chosen in lists, and not in the form


def choices_form(draft: Draft) -> SettingsForm:
    fixed = () if isinstance(draft.subject, Study) else draft.kind.of_data
    settings = declared(draft.kind.choices)
    if "classes" in settings:
        fixed += ("label",)  # the list of classes chooses this too
    shown = {
        name: _as_list(setting, draft)
        for name, setting in settings.items()
        if name not in fixed and setting not in CLICKED
    }
    form = SettingsForm(shown, upright=True)
    for editor in form.editors.values():
        if isinstance(editor, QComboBox):
            keep_narrow(editor)
        elif isinstance(editor, QLineEdit):
            editor.setPlaceholderText("auto")
    return form


def _as_list(setting: Setting, draft: Draft) -> Setting:
    """What a command takes as a name or a number, the dialog offers as a list."""
    if setting is LABEL:
        return Setting(setting.label, setting.help, words=words("", *draft.classes))
    if setting is METHOD:
        titles = {method.title: name for name, method in METHODS.items()}
        return Setting(setting.label, setting.help, words={"lowest error": "", **titles})
    if setting is CHANNEL:
        subject = draft.subject
        shown = (
            [subject.build("smooth")]
            if isinstance(subject, Study)
            else [each for each, _ in subject.members]
        )
        channels = next(
            (each.extractor.channels for each in shown if isinstance(each, SmoothSVM)), ()
        )
        numbers = {each.name: number for number, each in enumerate(channels, 1)}
        return Setting(setting.label, "All channels, or one alone.", words={"all": 0, **numbers})
    return setting

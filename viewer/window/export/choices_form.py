"""The export dialog's form for those of a figure's choices that have no list of their own."""

from PyQt6.QtWidgets import QComboBox, QLineEdit

from patchlens.core.features.extractor import Extractor
from patchlens.core.methods import METHODS
from patchlens.core.settings import Setting, declared, words
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.study.study import Study
from patchlens.viewer.figures.choices import CLASSES, LABEL, PICKED, PROTOTYPE, PROTOTYPES, ROWS
from patchlens.viewer.figures.topics.operating_point import METHOD
from patchlens.viewer.figures.topics.smoothing import CHANNEL
from patchlens.viewer.figures.writing import Draft
from patchlens.viewer.window.widgets.controls import keep_narrow
from patchlens.viewer.window.widgets.settings_form import SettingsForm

CLICKED = CLASSES, ROWS, PROTOTYPE, PROTOTYPES, PICKED  # chosen in lists, and not in the form


def choices_form(draft: Draft) -> SettingsForm:
    settings, extractor = declared(draft.kind.choices), _svm_extractor(draft)
    hidden = set(() if isinstance(draft.subject, Study) else draft.kind.of_data)
    if "classes" in settings:
        hidden.add("label")  # the list of classes chooses this too
    if extractor is None or len(extractor.channels) == 1:
        hidden.add("channel")
    if extractor is None or not extractor.is_embedding:
        hidden.add("cell")
    shown = {
        name: _as_list(setting, draft)
        for name, setting in settings.items()
        if name not in hidden and setting not in CLICKED
    }
    form = SettingsForm(shown, upright=True)
    for editor in form.editors.values():
        if isinstance(editor, QComboBox):
            keep_narrow(editor)
        elif isinstance(editor, QLineEdit):
            editor.setPlaceholderText("auto")
    return form


def _svm_extractor(draft: Draft) -> Extractor | None:
    subject = draft.subject
    if isinstance(subject, Study):
        return subject.build("smooth").extractor
    return next((svm.extractor for svm, _ in subject.members if isinstance(svm, SmoothSVM)), None)


def _as_list(setting: Setting, draft: Draft) -> Setting:
    """What a command takes as a name or a number, the dialog offers as a list."""
    if setting is LABEL:
        return Setting(setting.label, setting.help, words=words("", *draft.classes))
    if setting is METHOD:
        titles = {method.title: name for name, method in METHODS.items()}
        return Setting(setting.label, setting.help, words={"lowest error": "", **titles})
    if setting is CHANNEL and (extractor := _svm_extractor(draft)):
        numbers = {each.name: number for number, each in enumerate(extractor.channels, 1)}
        return Setting(setting.label, "All channels, or one alone.", words={"all": 0, **numbers})
    return setting

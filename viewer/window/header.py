"""The current model in the header: its name and error, the choice of another, Pin and Save."""

from collections.abc import Callable
from functools import partial
from math import ceil
from pathlib import Path

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QActionGroup, QResizeEvent
from PyQt6.QtWidgets import QFileDialog, QMenu, QPushButton, QSizePolicy, QWidget

from patchlens.core.data.demos.sets import PREFIX
from patchlens.core.data.folders.tree import printable
from patchlens.core.data.vocabulary import is_defect_name
from patchlens.core.decisions.description import pictures_inside
from patchlens.core.methods import ANOMALY, CLASSIFIERS, METHODS
from patchlens.core.results.assessment import Assessment, estimator_name
from patchlens.core.storage.models import MODEL_SUFFIX, save_model
from patchlens.core.study.models import training_rows
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.theme import BUTTON_STYLE
from patchlens.viewer.window.widgets.controls import (
    add_action,
    button,
    plain_menu_text,
    plain_tooltip,
)
from patchlens.viewer.window.widgets.file_dialogs import ask_where_to_save
from patchlens.viewer.window.widgets.layouts import row

MAIN_METHODS = "similarity", "smooth", "auto"
NAME_LETTERS, WIDENING = 54, 12  # the usual width, and the steps in which it grows


class _NameButton(QPushButton):
    """Its width hardly follows its text, so that a moving γ moves nothing else."""

    def __init__(self) -> None:
        super().__init__()
        self.name = self.error = ""
        self.setStyleSheet(f"{BUTTON_STYLE} QPushButton {{ text-align: left; font-weight: bold; }}")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def set_texts(self, name: str, error: str) -> None:
        before, self.name, self.error = self.sizeHint(), name, error
        if self.sizeHint() != before:
            self.updateGeometry()
        self.resizeEvent(None)

    def sizeHint(self) -> QSize:
        letter = self.fontMetrics().averageCharWidth()
        needed = self.fontMetrics().horizontalAdvance(f"{self.name} · {self.error}") / letter + 8
        letters = max(NAME_LETTERS, WIDENING * ceil(needed / WIDENING))
        return QSize(letters * letter, super().sizeHint().height())

    def minimumSizeHint(self) -> QSize:
        return QSize(self.sizeHint().width() // 3, self.sizeHint().height())

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        metrics, ending = self.fontMetrics(), f" · {self.error}" if self.error else ""
        room = self.width() - metrics.horizontalAdvance(ending) - 2 * metrics.height() - 8
        # The method starts the name and γ ends it, so the middle is the part to give up.
        name = metrics.elidedText(self.name, Qt.TextElideMode.ElideMiddle, room)
        self.setText(plain_menu_text(name + ending))


class ModelHeader(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._current = session, session.current
        self._saving = session.jobs.lane(saves=True)
        self._to_save: Path | None = None  # once the refitted model is there
        self.name, self.choices, self.ways_to_save = _NameButton(), QMenu(self), QMenu(self)
        self.good_classes = QMenu(METHODS[ANOMALY].title, self)
        self._methods = QActionGroup(self)
        self.name.setMenu(self.choices)
        self.pin = button(
            "Pin",
            "Keep this model in view beside the next one (Ctrl+P).",
            self._current.toggle_pin,
            toggles=True,
        )
        self.save_button = button("Save…", "Write this model to a file (Ctrl+M).", self.save)
        self.setLayout(row((self.name, 1), self.pin, self.save_button))
        self.choices.aboutToShow.connect(self._list_choices)
        self._current.changed.connect(self._on_current_changed)
        self._on_current_changed()

    def save(self) -> None:
        """Where more pictures could be trained on, the person says which model is meant."""
        if (ready := self._current.ready) is None:
            return
        if not (counts := self._refit_counts(ready)):
            self._save_as_it_is(ready)
            return
        menu, (trained, available) = self.ways_to_save, counts
        menu.clear()
        as_it_is = f"&As it is, trained on {trained:,} pictures…"
        menu.setActiveAction(add_action(menu, as_it_is, partial(self._save_as_it_is, ready)))
        refitted = f"&Refitted on all {available:,} pictures…"
        add_action(menu, refitted, partial(self._save_refitted, ready))
        menu.popup(self.save_button.mapToGlobal(self.save_button.rect().bottomLeft()))

    def _refit_counts(self, assessment: Assessment) -> tuple[int, int] | None:
        """How many pictures the model trained on and a refit would, if that is more."""
        if (study := assessment.study) is None:
            return None
        available = training_rows(study if study.data.normal else self._session.study)
        counts = len(study.split.train), len(available)
        return counts if counts[0] < counts[1] else None

    def _on_current_changed(self) -> None:
        current, ready = self._current, self._current.ready
        if shown := ready or current.provisional:
            self.name.set_texts(shown.name, shown.error_text)
        elif current.is_busy:
            self.name.set_texts("Training…" if self._session.is_open else "Opening…", "")
        else:
            self.name.set_texts("No model", "")
        tip = f"{shown.name}. {shown.error_caption}" if shown else current.problem
        self.name.setToolTip(plain_tooltip(f"{tip}\nClick to choose another model.".strip()))
        self.pin.setChecked(current.pinned is not None)
        self.pin.setEnabled(
            bool(current.pinned or (current.assessment and not current.provisional))
        )
        self.save_button.setEnabled(ready is not None)
        if self._to_save and not current.is_busy:
            path, self._to_save = self._to_save, None
            if ready and ready.study and not self._refit_counts(ready):
                self._write(ready, path)

    def _list_choices(self) -> None:
        menu, current, ready = self.choices, self._current, self._current.ready
        menu.clear()
        if self._session.is_open:
            # A baseline is chosen on the Compare page, and is listed only while it is in use.
            for name, method in CLASSIFIERS.items():
                if name in (*MAIN_METHODS, current.method):
                    self._add_method(menu, method.title, partial(current.follow, name), name)
                if name == "auto":
                    self._add_network_switch()
            self._list_good_classes()
        menu.addSeparator()
        for index, (member, weight) in enumerate(ready.members if ready else ()):
            if ready and member is not ready.model.estimator:
                text = f"Its member alone: {estimator_name(member)} ({weight:.0%} of the vote)"
                add_action(
                    menu, text, partial(current.hold, "Testing", partial(ready.of_member, index))
                )
        if ready and (counts := self._refit_counts(ready)):
            add_action(menu, f"Refit on all {counts[1]:,} pictures", partial(self._refit, ready))
        if ready and ready.model.file and ready.origin != ready.model.file.name:
            add_action(menu, "The whole model again", partial(self._current.open, ready.model.file))
        add_action(menu, "Open a model…", self._ask_for_model)

    def _add_method(self, menu: QMenu, text: str, choose: Callable[[], None], method: str) -> None:
        action = add_action(menu, text, choose)
        action.setCheckable(True)
        action.setChecked(method == self._current.method and self._current.is_following)
        self._methods.addAction(action)

    def _list_good_classes(self) -> None:
        """The method that learns from good parts. Where it has to, it asks which those are."""
        study, title, ready = self._session.study, METHODS[ANOMALY].title, self._current.ready
        names = [name for name in study.data.classes.tolist() if not is_defect_name(name)]
        if not names or study.has_good_parts_only:
            self._add_method(self.choices, title, partial(self._follow_good_parts, ""), ANOMALY)
            return
        self.good_classes.clear()
        self.choices.addMenu(self.good_classes)
        good = ready.study.data.normal if ready and ready.study else ""
        for name in names:
            text, choose = f"“{name}” is good", partial(self._follow_good_parts, name)
            self._add_method(self.good_classes, text, choose, ANOMALY if name == good else "")

    def _follow_good_parts(self, normal: str) -> None:
        self._session.change("Choose the good class", normal=normal)
        self._current.follow(ANOMALY)

    def _add_network_switch(self) -> None:
        is_on = self._session.study.settings("auto")["pretrained"]
        switch = partial(self._session.advice.let_automatic_try_network, not is_on)
        action = add_action(self.choices, "Let Automatic try the pretrained network", switch)
        action.setCheckable(True)
        action.setChecked(is_on)

    def _refit(self, assessment: Assessment) -> None:
        self._current.hold("Refitting", partial(assessment.refitted, self._session.study))

    def _ask_for_model(self) -> None:
        kind = f"patchlens model (*{MODEL_SUFFIX});;Any file (*)"
        if name := QFileDialog.getOpenFileName(self, "Open a model", "", kind)[0]:
            self._current.open(Path(name))

    def _ask_where(self, assessment: Assessment) -> Path | None:
        suggestion = assessment.model.file or Path("model")
        if assessment.study:
            source = Path(assessment.study.project.source.removeprefix(PREFIX))
            suggestion = source.parent / (source.name or "model")
        title, session = "Save the model, which may hold training pictures", self._session
        file = suggestion.with_suffix(MODEL_SUFFIX)
        return ask_where_to_save(self, session, title, file, "patchlens model", session.new_sources)

    def _save_as_it_is(self, assessment: Assessment) -> None:
        if path := self._ask_where(assessment):
            self._write(assessment, path)

    def _save_refitted(self, assessment: Assessment) -> None:
        if path := self._ask_where(assessment):
            self._refit(assessment)
            self._to_save = path

    def _write(self, assessment: Assessment, path: Path) -> None:
        def work() -> str:
            save_model(assessment.measured().model, path)
            contents = pictures_inside(assessment.model)
            return f"Saved {printable(path.name)} ({assessment.name}). {contents}"

        self._saving.replace("Saving", work, self._session.tell)

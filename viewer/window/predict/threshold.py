"""The threshold of a two-class model: as a number, or as a promise with its counts."""

from PyQt6.QtCore import QSignalBlocker
from PyQt6.QtWidgets import QLabel, QWidget

from patchlens.core.evaluation.promise import Promise, defect_among
from patchlens.core.results.assessment import Assessment
from patchlens.core.settings import declared
from patchlens.core.study.project import ModelChoice
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import Chooser, Remark, percent_box
from patchlens.viewer.window.widgets.layouts import column, row
from patchlens.viewer.window.widgets.settings_form import SettingsForm

BY_HAND, FALSE_ALARMS, CATCH = range(3)
WAYS = ["Set the threshold by hand", "Allow at most", "Catch at least"]
USUAL_PERCENT = {FALSE_ALARMS: 2, CATCH: 95}


class ThresholdControl(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._current = session.current
        self.way = Chooser(
            "Set the threshold by its false alarms or its misses on held-out pictures. "
            "A model from a file no longer has their scores.",
            self._on_way_chosen,
        )
        self.way.addItems(WAYS)
        self.share = percent_box("The share that is promised", 0.1, 99.9)
        self.defect = Chooser("The class that is the defect.", self._promise)
        self.form = SettingsForm({"threshold": declared(ModelChoice)["threshold"]})
        self.counts, self._words = Remark(), QLabel()
        promise = row(self.way, self.share, self._words, self.defect)
        controls = row(promise, self.form, None, spacing=24)
        self.setLayout(column(controls, self.counts))
        self.share.valueChanged.connect(self._promise)
        self.form.changed.connect(lambda _, threshold: self._current.set_threshold(threshold))
        self.form.refused.connect(session.report)

    def show_model(self, assessment: Assessment) -> None:
        model = assessment.model
        self.setVisible(model.has_threshold)
        if not model.has_threshold:
            return
        self.form.set_values({"threshold": float(f"{model.estimator.threshold_:.4g}")})
        promise, way = model.promise or assessment.promise, BY_HAND
        if promise:
            way = FALSE_ALARMS if promise.catch is None else CATCH
            with QSignalBlocker(self.share):
                self.share.setValue(100 * (promise.catch or promise.risk))
        self.way.setCurrentIndex(way)
        self._show_defect(assessment)
        ending = "false alarms" if model.finds_defects else "false alarms for"
        self._words.setText(ending if way == FALSE_ALARMS else "of")
        self.share.setVisible(way != BY_HAND)
        self._words.setVisible(way != BY_HAND)
        self.defect.setVisible(way == CATCH or (way == FALSE_ALARMS and not model.finds_defects))
        for each in self.way, self.share:
            each.setEnabled(assessment.study is not None)
        self.counts.setText(_counts_text(assessment))

    def _show_defect(self, assessment: Assessment) -> None:
        model = assessment.model
        classes = model.estimator.classes_.astype(str).tolist()
        if classes != self.defect.options:
            self.defect.set_options(classes)
            self.defect.choose(defect_among(classes) or classes[1])
        self.defect.choose(model.defect)
        self.defect.setEnabled(assessment.study is not None and not model.finds_defects)

    def _on_way_chosen(self) -> None:
        way, assessment = self.way.currentIndex(), self._current.assessment
        if way != BY_HAND:
            with QSignalBlocker(self.share):
                self.share.setValue(USUAL_PERCENT[way])
            self._promise()
        elif assessment:
            self._current.set_threshold(assessment.model.estimator.threshold_)

    def _promise(self) -> None:
        share, defect = round(self.share.value() / 100, 3), self.defect.chosen
        if self.way.currentIndex() == CATCH:
            self._current.set_promise(Promise(catch=share, defect=defect))
        else:
            self._current.set_promise(Promise(false_alarms=share, defect=defect))


def _counts_text(assessment: Assessment) -> str:
    detection = assessment.model.record.detection
    if not assessment.is_measured and (assessment.promise or assessment.model.finds_defects):
        return "Counting the false alarms and misses on held-out pictures…"
    error, counts = assessment.model.record.error, []
    if detection and error and error.threshold == assessment.model.estimator.threshold_:
        counts = [detection.promise_text, detection.counts_text]
    return " ".join(filter(None, [assessment.refusal, *counts]))

"""The discriminant image under the γ slider, beside a picture and its evidence."""

from functools import partial
from typing import Any

from PyQt6.QtWidgets import QStackedWidget

from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.study.assessment import Assessment, estimator_name
from patchlens.viewer.figures.offer import Offer
from patchlens.viewer.figures.topics.pictures import natural_order, spoken
from patchlens.viewer.window.model_page import ModelPage
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.smoothing.charts import CHARTS, GammaChart
from patchlens.viewer.window.smoothing.conditions_form import ConditionsForm
from patchlens.viewer.window.smoothing.frame import Frame, draw_frame
from patchlens.viewer.window.smoothing.gamma_control import GammaControl
from patchlens.viewer.window.verdicts import sentence
from patchlens.viewer.window.widgets.controls import (
    Chooser,
    Line,
    Text,
    card,
    column,
    holding,
    row,
    split,
    tab_bar,
)
from patchlens.viewer.window.widgets.method_bar import MethodBar
from patchlens.viewer.window.widgets.picture_lists import PictureLists
from patchlens.viewer.window.widgets.picture_view import PictureView

EXPLANATION = "The SVM's weight at each pixel. A larger γ draws neighbours together."
NO_PICTURE = "Choose a picture on the Predict page to see its evidence."


class SmoothingPage(ModelPage):
    method = "smooth"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.frame: Frame | None = None
        self._svms: list[SmoothSVM] = []
        self._labels: list[Any] = []
        self._selected = ""  # the name of the picture that was last asked for
        self.conditions = ConditionsForm(session)
        self.bar = MethodBar(session, self.method, own="gamma")
        self.experiment = self.bar.add_fold(
            "Experiment", "Try fewer training pictures, noise and misalignment.", self.conditions
        )
        self.members = Chooser("The member of the automatic model to show.", self._on_member_chosen)
        self.classes = Chooser("The class that is set against the others.", self._request)
        self.channels = Chooser("Show all channels together, or one alone.", self._request)
        self.pinned_view, self.discriminant = PictureView(), PictureView()
        self.control = GammaControl(session)
        tips = {title: tip for title, (_, tip) in CHARTS.items()}
        self.tabs = tab_bar({"Evidence": "Where a picture speaks for its class."} | tips)
        self._panes = QStackedWidget()
        self.verdict, self.pinned_text = Line(strong=True), Line(quiet=True)
        self.picture_view, self.pinned_evidence, self.evidence_view = (PictureView() for _ in "123")
        self.lists = PictureLists(
            session, {"Support": "The pictures that the weights are made of."}
        )
        self._lay_out_parts()
        self.bar.brush.attach(self.discriminant, self.picture_view, self.evidence_view)
        self.discriminant.zoom_with(self.pinned_view)
        self.picture_view.zoom_with(self.pinned_evidence, self.evidence_view)
        self.tabs.currentChanged.connect(self._on_tabs_changed)
        session.current.solver.advanced.connect(self._show_chart)
        self.main_control = self.control

    def _lay_out_parts(self) -> None:
        left = card(
            row((Text(EXPLANATION, quiet=True), 1), self.members, self.classes, self.channels),
            (row(self.discriminant, self.pinned_view), 1),
            self.control,
        )
        views = row(self.picture_view, self.evidence_view, self.pinned_evidence)
        self._panes.addWidget(
            holding(column(self.verdict, self.pinned_text, (views, 1), spacing=2))
        )
        right = card(row(self.tabs, None), (self._panes, 1), self.lists)
        self.lay_out(row(self.bar), split("smoothing/sides", (left, 9), (right, 11)))

    @property
    def chart(self) -> GammaChart | None:
        front = self._panes.currentWidget()
        return front if isinstance(front, GammaChart) else None

    def show_model(self, assessment: Assessment) -> None:
        self._svms = [each for each, _ in assessment.members if isinstance(each, SmoothSVM)]
        names = list(map(estimator_name, self._svms))
        self.members.set_options(names if names[1:] else [""])
        classes = assessment.model.estimator.classes_
        order = natural_order(classes) if len(classes) > 2 else [1]
        self._labels = classes[order].tolist()
        self.classes.set_options(list(map(spoken, self._labels)))
        self._on_member_chosen()

    def forget(self) -> None:
        self.frame, self._svms = None, []
        self.bar.show_member(None)
        self.lists.forget()
        self.control.forget()

    def show_selection(self) -> None:
        example = self.session.example_for(self.assessment) if self.assessment else None
        if example and example.name != self._selected:
            self._request()

    def offers(self) -> list[Offer]:
        frame, sweep = self.frame, self.session.current.solver.sweep
        if frame is None:
            return []
        example = frame.verdict.example if frame.verdict else None
        choices = {
            "label": str(frame.label),
            "gamma": frame.svm.gamma_,
            "channel": self.channels.currentIndex(),
            "picture": example.name if example and example.row is not None else "",
        }
        offers, study = self.pinned_offers(choices), frame.assessment.study
        if sweep is None:
            return [*offers, Offer("discriminant", choices, frame.assessment)]
        result = sweep if sweep.is_complete else None
        offers += [Offer(kind, choices, result) for kind in ("discriminant", "mistakes", "sweep")]
        return [*offers, Offer("training", result=study)]

    @property
    def _channel(self) -> int | None:
        return self.channels.currentIndex() - 1 if self.channels.currentIndex() > 0 else None

    def _on_member_chosen(self) -> None:
        if self._svms:
            names = [
                each.name for each in self._svms[self.members.currentIndex()].extractor.channels
            ]
            self.channels.set_options(["all channels", *names] if names[1:] else names)
            self._request()

    def _request(self) -> None:
        if assessment := self.assessment:
            svm, label = (
                self._svms[self.members.currentIndex()],
                self._labels[self.classes.currentIndex()],
            )
            example, channel = self.session.example_for(assessment), self._channel
            self._selected = example.name if example else ""
            work = partial(
                draw_frame, assessment, svm, label, channel, example, self.session.current.pinned
            )
            self.lane.queue("Drawing", work, partial(self._show, channel))

    def _show(self, channel: int | None, frame: Frame) -> None:
        self.frame, assessment = frame, frame.assessment
        self.bar.show_member(assessment, frame.svm)
        self.discriminant.set_panel(frame.discriminant)
        self.verdict.setText(sentence(frame.verdict) if frame.verdict else "")
        self.picture_view.set_panel(frame.picture, NO_PICTURE)
        self.pinned_text.setText(frame.pinned_text)
        self.pinned_text.setVisible(bool(frame.pinned_text))
        for view, panel in (
            (self.evidence_view, frame.evidence),
            (self.pinned_view, frame.pinned_discriminant),
            (self.pinned_evidence, frame.pinned_evidence),
        ):
            view.set_panel(panel)
            view.setVisible(panel is not None)
        self.lists.show_lists(assessment, frame.verdict, frame.support)
        has_slider = self.bar.is_own
        self.control.setVisible(has_slider)
        self.control.show_frame(frame, channel)
        self.main_control = self.control if has_slider else self.discriminant
        for index in range(1, self.tabs.count()):
            self.tabs.setTabEnabled(index, has_slider)
        self.set_status(assessment.error_caption)
        self._show_chart()
        self.reveal()

    def _show_chart(self) -> None:
        frame, sweep = self.frame, self.session.current.solver.sweep
        if self.chart and frame and sweep and sweep.study is frame.assessment.study:
            self.chart.show_sweep(sweep, frame.svm.gamma_, frame.label)

    def _on_tabs_changed(self, tab: int) -> None:
        # Charts are made when first needed, which keeps the start quick.
        for make, tip in list(CHARTS.values())[self._panes.count() - 1 : tab]:
            self._panes.addWidget(make(tip, self.session.current.solver))
        self._panes.setCurrentIndex(tab)
        self._show_chart()

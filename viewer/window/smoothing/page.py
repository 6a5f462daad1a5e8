"""The discriminant image under the γ slider, beside a picture and its evidence."""

from dataclasses import replace
from functools import partial

from PyQt6.QtWidgets import QBoxLayout

from patchlens.core.results.assessment import Assessment, Verdict, estimator_name
from patchlens.core.results.patches import Square, strongest_square
from patchlens.core.smoothing.gammas import STOPS
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.viewer.figures.offer import Offer
from patchlens.viewer.figures.topics.classes import natural_order, spoken
from patchlens.viewer.figures.topics.mistakes import score_chart
from patchlens.viewer.figures.topics.smoothing import error_chart, nearest_stop
from patchlens.viewer.figures.topics.squares import square_at, square_outline
from patchlens.viewer.window.model_page import ModelPage
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.smoothing.conditions_form import ConditionsForm
from patchlens.viewer.window.smoothing.frame import Frame, draw_frame
from patchlens.viewer.window.smoothing.gamma_control import GammaControl
from patchlens.viewer.window.smoothing.patches import PatchesView
from patchlens.viewer.window.smoothing.typical import TypicalView
from patchlens.viewer.window.verdicts import sentence
from patchlens.viewer.window.widgets.chart_view import ChartView
from patchlens.viewer.window.widgets.controls import Chooser, LongLine, Remark, Text
from patchlens.viewer.window.widgets.layouts import Panes, Tabs, card, column, holding, row, split
from patchlens.viewer.window.widgets.method_bar import MethodBar
from patchlens.viewer.window.widgets.picture_lists import PictureLists
from patchlens.viewer.window.widgets.picture_view import PictureView, side_by_side

EXPLANATIONS = {
    "image": "The weights: orange where a brighter pixel speaks for the class, and blue where a "
    "darker one does. A larger γ makes neighbouring weights more alike.",
    "strokes": "The weights, as the edges that speak most for (orange) and against (blue) the "
    "class. A larger γ makes neighbouring weights more alike.",
}
GAP_EXPLANATION = (
    "What each square adds to the gap between the classes. At γ = 0 each place has its own "
    "weights; at a large γ, position does not matter."
)
TYPICAL_EXPLANATION = (
    "Typical pictures of the class: orange speaks for it, and blue against. At γ = 0 each place "
    "has its own weights; at a large γ, position does not matter. The mosaic sums up all training "
    "pictures: click a square for its patches."
)
TABS = {
    "Evidence": "Where a picture speaks for its class.",
    "Patches": "What speaks for and against the class at a square that you click.",
    "Error against γ": "Click or drag to set γ. A γ that is picked by its error looks better than "
    "it is. Type “auto” for a γ whose error is fair.",
    "Scores": "Pictures on the wrong side of 0 are mistakes.",
}
EVIDENCE, PATCHES, ERRORS, SCORES = range(len(TABS))
NO_PICTURE = "Choose a picture on the Predict page to see its evidence."


class SmoothingPage(ModelPage):
    method = "smooth"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.frame: Frame | None = None
        self._svms: list[SmoothSVM] = []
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
        self.typical = TypicalView(session)
        self.control = GammaControl(session)
        self.tabs = Tabs(TABS)
        self.explanation, self.patches = Text(quiet=True), PatchesView(session)
        self._square: Square | None = None  # the one that was clicked
        self._charted: object = None  # what the chart in front was made of
        self.verdict, self.pinned_text = LongLine(strong=True), Remark(quiet=True)
        self.picture_view, self.pinned_evidence, self.evidence_view = (
            PictureView() for _ in range(3)
        )
        self.lists = PictureLists(
            session,
            {"Support": "The support vectors: the training pictures that the weights are made of."},
        )
        self._lay_out_parts()
        self.bar.brush.attach(self.discriminant, self.picture_view, self.evidence_view)
        self.discriminant.zoom_with(self.pinned_view)
        self.picture_view.zoom_with(self.pinned_evidence, self.evidence_view)
        self.discriminant.clicked.connect(self._on_discriminant_clicked)
        self.tabs.currentChanged.connect(self._on_tabs_changed)
        session.current.solver.advanced.connect(self._show_chart)
        session.reasons_wanted.connect(self._on_reasons_wanted)
        self.main_control = self.control

    def _lay_out_parts(self) -> None:
        self._weights = row(self.discriminant, self.pinned_view)
        left = card(
            self.explanation,
            row(self.members, self.classes, self.channels, None),
            (row((self.typical, 2), (self._weights, 1)), 1),
            self.control,
        )
        views = side_by_side(self.picture_view, self.evidence_view, self.pinned_evidence)
        evidence = holding(column(self.verdict, self.pinned_text, (views, 1), spacing=2))
        scores = partial(ChartView, TABS["Scores"])
        self._panes = Panes(self.tabs, evidence, self.patches, self._make_error_chart, scores)
        right = card(row(self.tabs, None), (self._panes, 1), self.lists)
        self.lay_out(row(self.bar), split("smoothing/sides", (left, 9), (right, 11)))

    def _make_error_chart(self) -> ChartView:
        view, solver = ChartView(TABS["Error against γ"]), self.session.current.solver
        view.pointed.connect(lambda x, _: solver.move_to(STOPS[nearest_stop(x)]))
        return view

    @property
    def chart(self) -> ChartView | None:
        front = self._panes.currentWidget()
        return front if isinstance(front, ChartView) else None

    def show_model(self, assessment: Assessment) -> None:
        self._svms = [each for each, _ in assessment.members if isinstance(each, SmoothSVM)]
        names = list(map(estimator_name, self._svms))
        self.members.set_options(names if names[1:] else [""])
        classes = assessment.model.estimator.classes_
        if len(classes) == 2 or set(classes.tolist()) != set(self.classes.options):
            # Two classes share their weights, but each has typical pictures of its own.
            is_on_network = any(each.extractor.is_embedding for each in self._svms)
            of_two = [1, 0] if is_on_network and assessment.study else [1]
            order = natural_order(classes) if len(classes) > 2 else of_two
            self.classes.set_options(classes[order].tolist(), spoken)
        self._on_member_chosen()

    def forget(self) -> None:
        self.frame, self._svms = None, []
        self.bar.show_member(None)
        self.lists.forget()
        self.patches.forget()
        self.control.forget()

    def show_selection(self) -> None:
        example = self.session.example_for(self.assessment) if self.assessment else None
        if example and example.name != self._selected:
            self._turn_to_mistake(example.row)
            self._request()

    def offers(self) -> list[Offer]:
        frame, sweep = self.frame, self.session.current.solver.sweep
        if frame is None or frame.assessment.provisional:
            return []
        example = frame.verdict.example if frame.verdict else None
        square = self._square
        choices = {
            "label": str(frame.label),
            "gamma": frame.svm.gamma_,
            "channel": self.channels.currentIndex(),
            "cell": square and square[0] * frame.svm.coef_.shape[3] + square[1] + 1,
            "picture": example.name if example and example.row is not None else "",
        }
        offers, study = self.pinned_offers(choices), frame.assessment.study
        if sweep is None:
            return [*offers, Offer("discriminant", choices, frame.assessment)]
        result = sweep if sweep.is_complete else None
        offers += [Offer(kind, choices, result) for kind in ("discriminant", "mistakes", "sweep")]
        return [*offers, Offer("training", result=study)]

    def _turn_to_mistake(self, row: int | None) -> None:
        """Show the weights of the class that a mistake was taken for."""
        found = self.assessment.measurement if self.assessment else None
        cell = found.cell_of(row) if found and row is not None else None
        if found and cell and cell[0] != cell[1]:
            self.classes.choose(found.held_out.classes[cell[1]])

    def _on_reasons_wanted(self, verdict: Verdict) -> None:
        if self.isVisible():
            self.classes.choose(verdict.predicted)
            self.tabs.setCurrentIndex(EVIDENCE)
            self._request()

    def _on_member_chosen(self) -> None:
        if self._svms:
            extractor = self._svms[self.members.currentIndex()].extractor
            names = [""] if extractor.is_embedding else [each.name for each in extractor.channels]
            self.channels.set_options(["all channels", *names] if names[1:] else names)
            self._request()

    def _request(self) -> None:
        if assessment := self.assessment:
            svm = self._svms[self.members.currentIndex()]
            example, label = self.session.example_for(assessment), self.classes.chosen
            channel = self.channels.currentIndex() - 1 if self.channels.currentIndex() > 0 else None
            self._selected = example.name if example else ""
            pinned = self.session.current.pinned
            work = partial(draw_frame, assessment, svm, label, channel, example, pinned, self.frame)
            self.lane.queue("Drawing", work, partial(self._show, channel))

    def _show(self, channel: int | None, frame: Frame) -> None:
        self.frame, assessment = frame, frame.assessment
        self.bar.show_member(assessment, frame.svm)
        self.typical.show_frame(frame)
        ways = QBoxLayout.Direction
        self._weights.setDirection(ways.TopToBottom if frame.typical else ways.LeftToRight)
        self._show_discriminant(frame)
        self.verdict.setText(sentence(frame.verdict) if frame.verdict else "")
        self.picture_view.set_panel(frame.picture, NO_PICTURE)
        self.pinned_text.setText(frame.pinned_text)
        for view, panel in (
            (self.evidence_view, frame.evidence),
            (self.pinned_view, frame.pinned_discriminant),
            (self.pinned_evidence, frame.pinned_evidence),
        ):
            view.set_panel(panel)
            view.setVisible(panel is not None)
        self.lists.show_lists(assessment, frame.verdict, frame.support)
        has_slider = self.bar.is_own and not assessment.provisional
        self.control.setVisible(has_slider)
        self.control.show_frame(frame, channel)
        self.main_control = self.control if has_slider else self.discriminant
        for index in ERRORS, SCORES:
            self.tabs.show_tab(index, has_slider)
        self.set_status(assessment.error_caption)
        self._show_chart()
        self.reveal()

    def _show_discriminant(self, frame: Frame) -> None:
        """On a network's features, with the square whose patches are shown."""
        svm, study, panel = frame.svm, frame.assessment.study, frame.discriminant
        text = TYPICAL_EXPLANATION if frame.typical else GAP_EXPLANATION
        self.explanation.setText(EXPLANATIONS.get(svm.extractor.drawn_as, text))
        self.tabs.show_tab(PATCHES, bool(frame.typical))
        if study and self.tabs.currentIndex() == PATCHES:
            # It then stays, so that a moving γ shows how the same patches are weighed.
            self._square = self._square or strongest_square(svm, frame.label)
            self.patches.show_square(study, svm, frame.label, self._square)
            panel = replace(panel, outlines=(square_outline(svm, self._square),))
        self.discriminant.set_panel(panel)

    def _on_discriminant_clicked(self, row: float, col: float) -> None:
        if self.frame and self.tabs.isTabVisible(PATCHES):
            self._square = square_at(self.frame.svm, row, col)
            self.tabs.setCurrentIndex(PATCHES)
            self._show_discriminant(self.frame)

    def _show_chart(self) -> None:
        frame, sweep = self.frame, self.session.current.solver.sweep
        if not (self.chart and frame and sweep and sweep.study is frame.assessment.study):
            return
        gamma, is_errors = frame.svm.gamma_, self.tabs.currentIndex() == ERRORS
        before, self._charted = (
            self._charted,
            sweep if is_errors else (sweep.steps[gamma], frame.label),
        )
        if self._charted != before:
            chart = (
                error_chart(sweep, gamma) if is_errors else score_chart(sweep, gamma, frame.label)
            )
            self.chart.set_chart(chart)
        elif is_errors:
            self.chart.set_cursor(gamma)

    def _on_tabs_changed(self) -> None:
        if self.frame:
            self._show_discriminant(self.frame)
        self._show_chart()

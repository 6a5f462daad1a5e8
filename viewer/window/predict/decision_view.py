"""One decision: a sentence, the most probable classes, the picture and its evidence."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from PyQt6.QtWidgets import QGridLayout, QLabel, QProgressBar, QWidget

from patchlens.core.decisions.description import colour_text
from patchlens.core.results.assessment import Assessment, Verdict
from patchlens.core.results.deciding import Case
from patchlens.core.results.parts import Parts
from patchlens.core.text import percent
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.topics.classes import spoken
from patchlens.viewer.figures.topics.model import POOR_MATCH
from patchlens.viewer.figures.topics.part_panels import part_panel
from patchlens.viewer.window.pages import home_page
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.theme import BAR_STYLE
from patchlens.viewer.window.verdicts import evidence_for, sentence, titled_example
from patchlens.viewer.window.widgets.controls import Line, Text, button
from patchlens.viewer.window.widgets.layouts import column, row
from patchlens.viewer.window.widgets.picture_view import PictureView, side_by_side

MOST_CLASSES = 4  # whose probabilities are shown
BAR_STEPS = 1000
NO_PAGE = (
    "The tinted picture shows why. This method has no regions and no smoothed weights, so no other "
    "page can say more."
)


class _Explained(NamedTuple):
    assessment: Assessment
    case: Case
    verdict: Verdict
    picture: Panel
    evidence: Panel


class DecisionView(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._lane = session, session.jobs.lane()
        self._shown: _Explained | None = None
        self.verdict, self.remarks = Text(strong=True), Text(quiet=True)
        self.picture_view, self.evidence_view = PictureView(), PictureView()
        self.why = button(
            "Show why", "Open this picture beside what the model learned.", self._open
        )
        self.bars = [(Line(), QProgressBar(), QLabel()) for _ in range(MOST_CLASSES)]
        grid = QGridLayout()
        for index, parts in enumerate(self.bars):
            parts[1].setRange(0, BAR_STEPS)
            parts[1].setTextVisible(False)
            parts[1].setStyleSheet(BAR_STYLE)
            for col, part in enumerate(parts):
                grid.addWidget(part, index, col)
        for col, stretch in enumerate((2, 5, 1)):
            grid.setColumnStretch(col, stretch)
        views = side_by_side(self.picture_view, self.evidence_view)
        foot = row((self.remarks, 1), self.why)
        self.setLayout(column(self.verdict, (views, 1), grid, foot))
        self.picture_view.zoom_with(self.evidence_view)
        self._lane.cancelled.connect(partial(self._show, None))
        self._show(None)

    @property
    def case(self) -> Case | None:
        return self._shown.case if self._shown else None

    def show_case(self, assessment: Assessment | None, case: Case | None) -> None:
        if assessment and case:
            self._lane.replace("Explaining", partial(_explain, assessment, case), self._show)
        else:
            self._lane.stop()
            self._show(None)

    def _show(self, shown: _Explained | None) -> None:
        self._shown = shown
        self.verdict.setText(sentence(shown.verdict) if shown else "")
        has_page = shown is not None and home_page(shown.assessment) != "Predict"
        remarks = [_remarks(shown.case), "" if has_page else NO_PAGE] if shown else []
        self.remarks.setText(" ".join(remarks).strip())
        self.picture_view.set_panel(shown.picture if shown else None, "Click a decision to see it.")
        self.evidence_view.set_panel(shown.evidence if shown else None)
        self.evidence_view.setVisible(shown is not None)
        self.why.setVisible(has_page)
        likeliest = _likeliest(shown) if shown else []
        for index, (name, bar, number) in enumerate(self.bars):
            for part in name, bar, number:
                part.setVisible(index < len(likeliest))
            if index < len(likeliest):
                label, probability = likeliest[index]
                name.setText(label)
                bar.setValue(round(BAR_STEPS * probability))
                number.setText(percent(probability))

    def _open(self) -> None:
        if shown := self._shown:
            self._session.select_example(shown.verdict.example)
            self._session.page_wanted.emit(home_page(shown.assessment))
            self._session.reasons_wanted.emit(shown.verdict)


def _explain(assessment: Assessment, case: Case) -> _Explained:
    example = case.example
    # This page is about what the model itself decides.
    verdict = replace(assessment.judge(example), held_out=None)
    picture = titled_example(assessment, example)
    if assessment.model.finds_defects:
        # Without its row, a prototype is not left out of the comparison, just as in the decision.
        marked = part_panel(Parts.of(assessment).look_at(example._replace(row=None)))
        picture = Panel(marked.pixels, title=picture.title, mask=marked.mask)
        evidence = replace(marked, title="Where it differs from good parts", caption="")
    else:
        evidence = evidence_for(assessment, verdict)
    return _Explained(assessment, case, verdict, picture, evidence)


def _likeliest(shown: _Explained) -> list[tuple[str, float]]:
    probabilities, classes = shown.verdict.probabilities, shown.assessment.model.estimator.classes_
    if probabilities is None:
        return []
    order = np.argsort(-probabilities, kind="stable")[:MOST_CLASSES]
    return [(spoken(classes[code]), float(probabilities[code])) for code in order]


def _remarks(case: Case) -> str:
    decision, remarks = case.decision, []
    if decision.is_poor_match:
        return POOR_MATCH
    if decision.unfamiliar:
        remarks.append(
            f"Unfamiliar: more unusual than {100 * (1 - case.share):g}% of known pictures, so it "
            "may be of no class that the model knows."
        )
    if decision.match:
        remarks.append(f"Found at x {decision.match.box.x:.0f}, y {decision.match.box.y:.0f}.")
    if decision.peak:
        remarks.append(f"It differs most at x {decision.peak[0]:.0f}, y {decision.peak[1]:.0f}.")
    if decision.probability is None:
        remarks.append("There are no probabilities, as too few pictures were held out for them.")
    return " ".join([*remarks, colour_text(case.model.estimator)]).strip()

"""The tabs beside the large pictures of the Regions page, but for the gallery."""

from dataclasses import replace
from functools import partial

import numpy as np
from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QBoxLayout, QWidget

from patchlens.core.arrays import Floats
from patchlens.core.results.assessment import Verdict
from patchlens.core.results.regions import (
    RANKED,
    PictureMatches,
    PrototypeMatches,
    Regions,
    match_prototype,
    measure_stability,
)
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.topics.classes import spoken
from patchlens.viewer.figures.topics.selection import (
    criterion_chart,
    distribution_chart,
    ranked_panel,
)
from patchlens.viewer.figures.topics.similarity_space import space_chart
from patchlens.viewer.figures.topics.stability import stability_panels
from patchlens.viewer.window.jobs import Lane
from patchlens.viewer.window.region_panels import thumbnail
from patchlens.viewer.window.verdicts import evidence_for
from patchlens.viewer.window.widgets.chart_view import ChartView
from patchlens.viewer.window.widgets.controls import Line, Text
from patchlens.viewer.window.widgets.layouts import column, row
from patchlens.viewer.window.widgets.picture_view import PictureView
from patchlens.viewer.window.widgets.strip import Strip

STRONGEST = 5  # prototypes on each side of a decision


class Detail(QWidget):
    """One tab. It does its slow work on `lane`, and only while it is in front."""

    step_picked = pyqtSignal(int)
    row_picked = pyqtSignal(int)
    prototype_picked = pyqtSignal(int)
    figure: str  # the kind that exports it
    needs_study = True

    def __init__(self, lane: Lane) -> None:
        super().__init__()
        self._lane = lane
        lane.cancelled.connect(self.forget)

    def show_match(self, match: PictureMatches, step: int) -> None:
        raise NotImplementedError

    def forget(self) -> None:
        self._lane.stop()


class ReasonDetail(Detail):
    """Why the picture gets its class rather than its true one, or the runner-up."""

    figure, needs_study = "explanation", False

    def __init__(self, lane: Lane) -> None:
        super().__init__(lane)
        self.heading, self.total = Line(strong=True), Text(quiet=True)
        self.prototypes = Strip("Click a prototype to open it.", side=68, wrap=True, letters=12)
        self.prototypes.lines = 3
        self.evidence = PictureView()
        below = row((self.evidence, 1), (self.total, 1))
        self.setLayout(column(self.heading, (self.prototypes, 7), (below, 3), spacing=2))
        self.prototypes.picked.connect(self.prototype_picked)

    def show_match(self, match: PictureMatches, step: int) -> None:
        regions, verdict = match.regions, match.verdict
        if self._lane.is_new(regions, verdict):
            work = partial(evidence_for, regions.assessment, verdict)
            self._lane.replace("Drawing the evidence", work, self._on_drawn)
            self._list_prototypes(match)
        self.prototypes.set_current(match.prototype)

    def _on_drawn(self, evidence: Panel) -> None:
        self.evidence.set_panel(replace(evidence, title="Where it speaks for each"))

    def _list_prototypes(self, match: PictureMatches) -> None:
        regions, totals = match.regions, match.totals
        predicted, rival = spoken(match.verdict.predicted), spoken(match.verdict.rival)
        order = np.argsort(-totals, kind="stable")
        sides = {predicted: order[totals[order] > 0], rival: order[totals[order] < 0][::-1]}
        is_like = totals * _weights(regions, match.verdict) > 0
        keys: list[int] = []
        headings = {}
        for name, side in sides.items():
            if len(side):
                headings[len(keys)] = f"For {name}, because the picture is…"
                keys += side[:STRONGEST].tolist()
        self.heading.setText(f"Why {predicted} rather than {rival}")
        likeness = np.where(is_like, "like", "unlike")
        self.prototypes.caption_of = lambda each: (
            f"{likeness[each]} this\n{spoken(regions.label_of(each))}\nadds {abs(totals[each]):.2f}"
        )
        shape = regions.estimator.shape_
        self.prototypes.set_classes([*map(str, regions.estimator.classes_)])
        self.prototypes.set_tiles(keys, partial(thumbnail, regions), shape, headings)
        text = "“Like” means more similar than the training pictures are on average."
        if regions.estimator is regions.assessment.model.estimator:
            margin = match.verdict.margin
            gain = totals.clip(0).sum()
            loss = -totals.clip(None, 0).sum()
            constant = f"{margin - gain + loss:+z.2f}".replace("-", "−")
            text += (
                f" All prototypes together add {gain:.2f} for {predicted} and {loss:.2f} for "
                f"{rival}. With a constant of {constant}, {predicted} leads by {margin:.2f}."
            )
        self.total.setText(text)


def _weights(regions: Regions, verdict: Verdict) -> Floats:
    """(prototypes,): how each similarity counts for the predicted class over its rival."""
    estimator = regions.estimator
    (ours, sign), (theirs, other_sign) = map(
        estimator.output_for, (verdict.predicted, verdict.rival)
    )
    return sign * estimator.coef_[ours] - other_sign * estimator.coef_[theirs]


class SelectionDetail(Detail):
    """How the search went, and which pictures the current region matches."""

    figure = "prototype"

    def __init__(self, lane: Lane) -> None:
        super().__init__(lane)
        self._found: PrototypeMatches | None = None
        self._step = 0
        self._row: int | None = None
        self.criterion = ChartView(
            "How well the regions so far separate the classes. Click a step."
        )
        self.distributions = ChartView("The further the two lie apart, the better the regions.")
        self.best, self.worst = (
            Strip(f"The training pictures that this region matches {end}.", side=56, letters=6)
            for end in ("best", "worst")
        )
        charts = self._charts = row(self.criterion, self.distributions, spacing=12)
        best = Line("Best matches of this region", strong=True)
        worst = Line("Worst matches", strong=True)
        self.setLayout(column((charts, 1), best, self.best, worst, self.worst, spacing=2))
        self.criterion.pointed.connect(lambda x, _: self.step_picked.emit(round(x) - 1))
        for strip in self.best, self.worst:
            strip.picked.connect(self.row_picked)

    def show_match(self, match: PictureMatches, step: int) -> None:
        self._step, self._row = step, match.verdict.example.row
        if self._lane.is_new(match.regions, match.prototype):
            self._found = None
            work = partial(match_prototype, match.regions, match.prototype)
            self._lane.replace("Matching", work, self._draw)
        elif self._found:
            self._draw(self._found)

    def resizeEvent(self, event: object) -> None:
        ways, is_tall = QBoxLayout.Direction, self.height() > 52 * self.fontMetrics().height()
        self._charts.setDirection(ways.TopToBottom if is_tall else ways.LeftToRight)

    def _draw(self, found: PrototypeMatches) -> None:
        self._found, step, estimator = found, self._step, found.regions.estimator
        self.criterion.set_chart(criterion_chart(estimator, found.prototype, step))
        self.distributions.set_chart(distribution_chart(found, step))
        ranking, panel_of = found.ranking[step], partial(ranked_panel, found, step)
        for strip, rows in (self.best, ranking), (self.worst, ranking[::-1]):
            strip.set_tiles(rows[: min(RANKED, -(-len(rows) // 2))], panel_of, estimator.shape_)
            strip.set_current(self._row, scrolls=False)


class SpaceDetail(Detail):
    figure = "similarity-space"

    def __init__(self, lane: Lane) -> None:
        super().__init__(lane)
        self.scatter = ChartView("Click a dot to put its picture beside the prototype.")
        self.setLayout(row(self.scatter))
        self.scatter.picked.connect(self.row_picked)

    def show_match(self, match: PictureMatches, step: int) -> None:
        inputs = match.regions, match.regions.label_of(match.prototype), match.verdict.example.row
        if self._lane.is_new(*inputs):
            self._lane.replace("Matching", partial(space_chart, *inputs), self.scatter.set_chart)


class StabilityDetail(Detail):
    figure = "stability"

    def __init__(self, lane: Lane) -> None:
        super().__init__(lane)
        self.in_model, self.in_fresh_pools = PictureView(), PictureView()
        advice = Text(
            "Regions are chosen from a random pool of places. The first map shows where this "
            "model's regions lie, and the second where they fall with other pools. What is lit in "
            "both is stable, and what is lit only in the first was luck.",
            quiet=True,
        )
        self.setLayout(column((self.in_model, 1), (self.in_fresh_pools, 1), advice))

    def show_match(self, match: PictureMatches, step: int) -> None:
        regions, label = match.regions, match.regions.label_of(match.prototype)
        if self._lane.is_new(regions, label):
            self.in_model.set_panel(None)
            self.in_fresh_pools.set_panel(None, "Searching fresh pools…")
            work = lambda: stability_panels(measure_stability(regions, label))  # noqa: E731
            self._lane.replace("Trying pools", work, self._draw)

    def forget(self) -> None:
        super().forget()
        self.in_fresh_pools.set_panel(None, "Click a prototype to start again.")

    def _draw(self, panels: tuple[Panel, Panel]) -> None:
        self.in_model.set_panel(panels[0])
        self.in_fresh_pools.set_panel(panels[1])


DETAILS: dict[str, tuple[type[Detail], str]] = {
    "Why this class": (ReasonDetail, "The prototypes that decide on this picture, and where."),
    "Selection": (
        SelectionDetail,
        "How the regions were chosen, and the pictures that this region matches.",
    ),
    "Space": (SpaceDetail, "All pictures by their similarities, with the decision boundary."),
    "Stability": (
        StabilityDetail,
        "Where regions fall when the search is run again on fresh pools.",
    ),
}

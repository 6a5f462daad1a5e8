"""The four tabs under the large pictures of the Regions page."""

from functools import partial
from typing import NamedTuple

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QWidget

from patchlens.core.study.regions import PrototypeMatches, Stability, measure_stability
from patchlens.viewer.figures.topics.explanation import share_charts
from patchlens.viewer.figures.topics.pictures import evidence_panel
from patchlens.viewer.figures.topics.selection import (
    criterion_chart,
    distribution_chart,
    ranked_panel,
)
from patchlens.viewer.figures.topics.similarity_space import space_chart
from patchlens.viewer.figures.topics.stability import stability_panels
from patchlens.viewer.window.jobs import Lane
from patchlens.viewer.window.widgets.chart_view import ChartView
from patchlens.viewer.window.widgets.controls import Line, Text, column, row
from patchlens.viewer.window.widgets.picture_view import PictureView
from patchlens.viewer.window.widgets.strip import Strip

RANKED = 40  # pictures at each end of a region's ranking


class Focus(NamedTuple):
    """What the person is looking at."""

    matches: PrototypeMatches
    step: int  # the region, by its place in the order of selection
    row: int  # the picture beside the prototype


class Detail(QWidget):
    step_picked = pyqtSignal(int)
    row_picked = pyqtSignal(int)
    prototype_picked = pyqtSignal(int)

    def show_focus(self, focus: Focus) -> None:
        raise NotImplementedError


class SelectionDetail(Detail):
    """How the search went, and which pictures the current region matches."""

    def __init__(self) -> None:
        super().__init__()
        self.criterion = ChartView("How well the regions so far part the classes. Click a step.")
        self.distributions = ChartView("The further the two lie apart, the better the regions.")
        self.best = Strip(
            "The training pictures that this region matches best.", side=48, letters=6
        )
        self.worst = Strip(
            "The training pictures that this region matches worst.", side=48, letters=6
        )
        ranks = row(
            column(Line("Best matches of this region", strong=True), self.best, spacing=0),
            column(Line("Worst matches", strong=True), self.worst, spacing=0),
            spacing=16,
        )
        self.setLayout(column((row(self.criterion, self.distributions, spacing=16), 1), ranks))
        self.criterion.pointed.connect(lambda x, _: self.step_picked.emit(round(x) - 1))
        for strip in self.best, self.worst:
            strip.picked.connect(self.row_picked)

    def show_focus(self, focus: Focus) -> None:
        matches, step, picture = focus
        self.criterion.set_chart(
            criterion_chart(matches.regions.estimator, matches.prototype, step)
        )
        self.distributions.set_chart(distribution_chart(matches, step))
        ranking, shape = matches.ranking[step], matches.regions.study.data.shape
        for strip, rows in (self.best, ranking), (self.worst, ranking[::-1]):
            strip.set_tiles(
                rows[: min(RANKED, -(-len(rows) // 2))],
                partial(ranked_panel, matches, step),
                shape,
            )
            strip.set_current(picture, scrolls=False)


class ReasonDetail(Detail):
    """Why the picture beside the prototype got its class."""

    def __init__(self) -> None:
        super().__init__()
        self.by_prototype = ChartView("Each prototype's share of the score. Click one to open it.")
        self.by_region = ChartView("The shares of the open prototype's regions. Click one.")
        self.evidence = PictureView()
        self.setLayout(
            row((self.by_prototype, 3), (self.by_region, 2), (self.evidence, 2), spacing=16)
        )
        self.by_prototype.picked.connect(self.prototype_picked)
        self.by_region.picked.connect(self.step_picked)
        self._shown: tuple[PrototypeMatches, int] | None = None

    def show_focus(self, focus: Focus) -> None:
        matches, step, picture = focus
        regions = matches.regions
        if self._shown != (matches, picture):
            self._shown = matches, picture
            by_prototype, by_region = share_charts(regions, picture, matches.prototype)
            self.by_prototype.set_chart(by_prototype)
            self.by_region.set_chart(by_region)
            self.evidence.set_panel(
                evidence_panel(regions.estimator, regions.study.data.images[picture])
            )
        self.by_region.set_cursor(step + 1)


class SpaceDetail(Detail):
    def __init__(self) -> None:
        super().__init__()
        self.scatter = ChartView("Click a dot to put its picture beside the prototype.")
        self.setLayout(row(self.scatter))
        self.scatter.picked.connect(self.row_picked)
        self._shown: tuple[PrototypeMatches, int] | None = None

    def show_focus(self, focus: Focus) -> None:
        matches, _, picture = focus
        if self._shown != (matches, picture):
            self._shown = matches, picture
            label = matches.regions.label_of(matches.prototype)
            self.scatter.set_chart(space_chart(matches.regions, label, picture))


class StabilityDetail(Detail):
    def __init__(self, lane: Lane) -> None:
        super().__init__()
        self._lane = lane
        self._asked: object = None
        self.in_model, self.in_fresh_pools = PictureView(), PictureView("Searching fresh pools…")
        advice = Text(
            "The search is run again on other random pools, for all prototypes of this class. "
            "A place that is dark in both maps is stable. One that is dark only on the left was "
            "a lucky draw.",
            quiet=True,
        )
        self.setLayout(row((self.in_model, 2), (self.in_fresh_pools, 2), (advice, 1), spacing=16))
        lane.cancelled.connect(self._on_lane_cancelled)

    def show_focus(self, focus: Focus) -> None:
        regions = focus.matches.regions
        label = regions.label_of(focus.matches.prototype)
        if self._asked != (regions, label):
            self._asked = regions, label
            self.in_model.set_panel(None)
            self.in_fresh_pools.set_panel(None, "Searching fresh pools…")
            self._lane.replace(
                "Trying pools", partial(measure_stability, regions, label), self._show
            )

    def _show(self, stability: Stability) -> None:
        in_model, in_fresh_pools = stability_panels(stability)
        self.in_model.set_panel(in_model)
        self.in_fresh_pools.set_panel(in_fresh_pools)

    def _on_lane_cancelled(self) -> None:
        self._asked = None
        self.in_fresh_pools.set_panel(None, "Cancelled. Click a prototype to start again.")

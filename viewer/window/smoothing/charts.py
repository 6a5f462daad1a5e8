"""The Smoothing page's charts: the error along γ, and the scores at one γ."""

from typing import Any

from patchlens.core.results.sweep import Sweep
from patchlens.core.smoothing.gammas import STOPS
from patchlens.viewer.figures.topics.mistakes import score_chart
from patchlens.viewer.figures.topics.smoothing import error_chart, nearest_stop
from patchlens.viewer.window.gamma_solver import GammaSolver
from patchlens.viewer.window.widgets.chart_view import ChartView


class GammaChart(ChartView):
    def __init__(self, tip: str, solver: GammaSolver) -> None:
        super().__init__(tip)
        self._shown: object = None

    def show_sweep(self, sweep: Sweep, gamma: float, label: Any) -> None:
        raise NotImplementedError


class ErrorChart(GammaChart):
    def __init__(self, tip: str, solver: GammaSolver) -> None:
        super().__init__(tip, solver)
        self.pointed.connect(lambda x, _: solver.move_to(STOPS[nearest_stop(x)]))

    def show_sweep(self, sweep: Sweep, gamma: float, label: Any) -> None:
        if sweep is self._shown:
            self.set_cursor(gamma)
        else:
            self._shown = sweep
            self.set_chart(error_chart(sweep, gamma))


class ScoreChart(GammaChart):
    def show_sweep(self, sweep: Sweep, gamma: float, label: Any) -> None:
        if (sweep.steps[gamma], label) != self._shown:
            self._shown = sweep.steps[gamma], label
            self.set_chart(score_chart(sweep, gamma, label))


CHARTS: dict[str, tuple[type[GammaChart], str]] = {
    "Error against γ": (
        ErrorChart,
        "Click or drag to set γ. A γ that is picked by its error looks better than it is. "
        "Type “auto” for a γ whose error is fair.",
    ),
    "Scores": (ScoreChart, "Pictures on the wrong side of 0 are mistakes."),
}

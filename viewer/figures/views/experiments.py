"""The charts of the two papers' experiments: learning curves, and error against γ."""

import numpy as np

from patchlens.core.evaluation.gamma_draws import PROTOCOLS, GammaCurve
from patchlens.core.evaluation.gamma_study import GammaStudy
from patchlens.core.evaluation.learning_curves import LearningCurves
from patchlens.core.study.contests import Contest
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.chart import Axis, Chart, Numbers, Series, padded
from patchlens.viewer.figures.views.compare import basis_note, colour_of
from patchlens.viewer.figures.views.sweep import GAMMA_AXIS

STENCIL_COLOURS = {4: colours.GREEN, 8: colours.PINK}


def learning_charts(contest: Contest[LearningCurves]) -> list[Chart]:
    """AUC and balanced error against the size of the training set. None before the first point."""
    lineup, areas, errors = contest.lineup, [], []
    for name, points in contest.result.curves.items():
        if points:
            figures = [(p.pictures, p.auc, p.auc_sd or 0, p.balanced_error) for p in points]
            pictures, area, sd, error = np.array(figures).T
            own = Series(lineup.title(name), pictures, area, colour_of(name, lineup), "dotted line")
            areas.append(own._replace(band=(area - sd, np.minimum(area + sd, 1))))
            errors.append(own._replace(y=100 * error))
    if not areas:
        return []
    sizes = _size_axis(max((each.x for each in areas), key=len))
    area_axis = Axis("AUC", padded(np.concatenate([each.y for each in areas]), 0.1))
    worst = max(float(each.y.max()) for each in errors)
    return [
        Chart("AUC, ± one standard deviation", sizes, area_axis, tuple(areas)),
        Chart("Error", sizes, _error_axis(worst), tuple(errors)),
    ]


def gamma_charts(contest: Contest[GammaStudy]) -> list[Chart]:
    """One for each protocol, on one scale."""
    result, charts = contest.result, []
    errors = [(each.test_error, each.leave_one_out_error) for each in result.curves]
    axis = _error_axis(100 * float(np.max(errors, initial=0)))
    for protocol, title in PROTOCOLS.items():
        if curves := [each for each in result.curves if each.protocol == protocol]:
            series = [s for each in curves for s in _gamma_series(np.array(result.gammas), each)]
            heading = title + ", optimistic" * curves[0].optimistic
            note = " ".join([f"γ = 0: {curves[0].test_error[0]:.1%}.", *map(_automatic, curves)])
            charts.append(Chart(heading, GAMMA_AXIS, axis, tuple(series), note=note))
    return charts


def gamma_basis(contest: Contest[GammaStudy]) -> str:
    """What each protocol's curves rest on."""
    curves = {each.protocol: each for each in contest.result.curves}.values()
    bases = [f"{each.caption}. Dashed: {each.leave_one_out_caption}." for each in curves]
    return " ".join([basis_note(contest), *bases])


def _gamma_series(gammas: Numbers, curve: GammaCurve) -> list[Series]:
    colour, stencil = STENCIL_COLOURS[curve.connectivity], curve.connectivity
    chosen = np.array([curve.auto_gamma]), np.array([100 * curve.auto_error])
    return [
        Series(f"{stencil} neighbours: test", gammas, 100 * curve.test_error, colour),
        Series("leave-one-out", gammas, 100 * curve.leave_one_out_error, colour, "dashed"),
        Series("automatic γ", *chosen, colour, "rings"),
    ]


def _automatic(curve: GammaCurve) -> str:
    paired = f", {curve.auto_against_plain.caption}" if curve.auto_against_plain else ""
    return f"Automatic γ, {curve.connectivity} neighbours: {curve.auto_error:.1%}{paired}."


def _size_axis(pictures: Numbers) -> Axis:
    span = float(pictures.min() / 1.2), float(pictures.max() * 1.2)
    ticks = tuple((each, f"{each:,.0f}") for each in pictures.tolist())
    return Axis("training pictures", span, ticks, np.log10)


def _error_axis(worst: float) -> Axis:
    top = min(100.0, 1.15 * worst or 1.0)
    return Axis("balanced error, %", (-0.02 * top, top))

"""Mean test and leave-one-out error against γ, over many small training sets."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from patchlens.core.base.table import Table
from patchlens.core.errors import InputError
from patchlens.core.evaluation.conditions import Conditions
from patchlens.core.evaluation.gamma_study import PROTOCOLS, STENCILS, GammaCurve, GammaStudy
from patchlens.core.evaluation.trials import REPEATS
from patchlens.core.results.methods import Evaluation, Methods, finished
from patchlens.core.settings import Setting, declared, words
from patchlens.core.smoothing.svm import CONNECTIVITY
from patchlens.core.study.study import Study
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.chart import Chart, Numbers, Series
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.sheet import Sheet
from patchlens.viewer.figures.topics.compare import basis_note, error_axis, sheet_note
from patchlens.viewer.figures.topics.smoothing import GAMMA_AXIS, GAMMAS, gammas_named

STENCIL_COLOURS = {4: colours.GREEN, 8: colours.PINK}
CONDITIONS = declared(Conditions)
PROTOCOL = Setting(
    "Protocol",
    "The paper tests on all remaining pictures, which is optimistic; grouped tests on held-out "
    "groups.",
    words=words("both", *PROTOCOLS),
)
STENCIL = replace(CONNECTIVITY, words={"both": None, **CONNECTIVITY.words})
WARNING = (
    "The lowest point of a test curve is picked by the test pictures, so it is no model's error. "
    "That of the automatic γ is; its large marker stands at the median choice."
)


def gamma_charts(evaluation: Evaluation[GammaStudy]) -> list[Chart]:
    """One for each protocol, on one scale."""
    result, charts = evaluation.result, []
    errors = [(each.test_error, each.leave_one_out_error) for each in result.curves]
    axis = error_axis(100 * float(np.max(errors, initial=0)))
    for protocol, title in PROTOCOLS.items():
        if curves := [each for each in result.curves if each.protocol == protocol]:
            series = [s for each in curves for s in _gamma_series(np.array(result.gammas), each)]
            heading = f"{title}, optimistic" if curves[0].optimistic else title
            note = " ".join([f"γ = 0: {curves[0].test_error[0]:.1%}.", *map(_automatic, curves)])
            charts.append(Chart(heading, GAMMA_AXIS, axis, tuple(series), note=note, key=heading))
    return charts


def gamma_basis(evaluation: Evaluation[GammaStudy]) -> str:
    """What each protocol's curves rest on."""
    curves = {each.protocol: each for each in evaluation.result.curves}.values()
    bases = [
        f"{each.caption}. Its dashed lines are from {each.leave_one_out_caption}."
        for each in curves
    ]
    return " ".join([basis_note(evaluation), *bases])


def _gamma_series(gammas: Numbers, curve: GammaCurve) -> list[Series]:
    colour, stencil = STENCIL_COLOURS[curve.connectivity], curve.connectivity
    chosen = np.array([curve.auto_gamma]), np.array([100 * curve.auto_error])
    return [
        Series(
            f"test, {stencil} neighbours",
            gammas,
            100 * curve.test_error,
            colour,
            key=f"{stencil} neighbours: test",
        ),
        Series(
            "leave-one-out",
            gammas,
            100 * curve.leave_one_out_error,
            colour,
            "dashed",
            key="leave-one-out",
        ),
        Series("automatic γ", *chosen, colour, "rings", key="automatic γ"),
    ]


def _automatic(curve: GammaCurve) -> str:
    paired = f", {curve.auto_against_plain.caption}" if curve.auto_against_plain else ""
    return f"Automatic γ, {curve.connectivity} neighbours: {curve.auto_error:.1%}{paired}."


@dataclass(frozen=True)
class Choices:
    draws: int = replace(REPEATS, label="Draws").field(100)
    per_class: int = replace(CONDITIONS["per_class"], words={}).field(5)
    noise: float = CONDITIONS["noise"].field(0.0)
    shift: int = CONDITIONS["shift"].field(0)
    protocol: str = PROTOCOL.field("both")
    connectivity: int | None = STENCIL.field(None)
    gammas: str = GAMMAS.field("all")


def stream(study: Study, choices: Choices) -> Iterator[Evaluation[GammaStudy]]:
    return Methods.of(study, ["svm"]).gamma_study(
        Conditions(choices.per_class, noise=choices.noise, shift=choices.shift),
        draws=choices.draws,
        gammas=gammas_named(choices.gammas or "all"),
        protocols=list(PROTOCOLS) if choices.protocol == "both" else [choices.protocol],
        stencils=[choices.connectivity] if choices.connectivity else STENCILS,
    )


def sheet(evaluation: Evaluation[GammaStudy], _: Choices) -> Sheet:
    result, charts = evaluation.result, gamma_charts(evaluation)
    if not charts:
        raise InputError(f"No draw could train. {next(iter(result.failures.values()))}")
    bases = {each.protocol: basis_note(evaluation, f"{each.caption}; ") for each in result.curves}
    header, rows = result.table()
    table = Table((*header, "basis"), [(*row, bases[row[0]]) for row in rows])
    note = f"{sheet_note(evaluation, gamma_basis(evaluation))}\n{WARNING}"
    protocols = [name for name in PROTOCOLS if name in bases]
    return Sheet("Error against γ", dict(zip(protocols, charts, strict=True)), note, table)


KIND = Kind(
    "gamma-error",
    "Error against γ, over many draws",
    "Mean test and leave-one-out error against γ, over many small training sets.",
    Choices,
    lambda study, choices: finished(stream(study, choices)),
    sheet,
    computed_from=tuple(declared(Choices)),
    methods=("svm",),
    typed_only=("connectivity",),
)

"""The γ slider of a report: the discriminant images and the mistakes at each of its stops."""

from dataclasses import replace
from typing import NamedTuple

from matplotlib.figure import Figure

from patchlens.core.progress import track
from patchlens.core.results.patches import SquarePatches, strongest_square
from patchlens.core.results.sweep import LANDMARKS, Sweep
from patchlens.core.smoothing.gammas import STOPS
from patchlens.core.text import some_of
from patchlens.viewer.figures.report.images import (
    LARGE,
    MEDIUM,
    THUMBNAIL,
    Drawing,
    Images,
    Tile,
    bar_of,
    drawing_of,
    part_figure,
)
from patchlens.viewer.figures.report.sections import (
    Mistake,
    evidence_scale,
    hardest_classes,
    mistakes_of,
    selection_note,
    trained_beside,
)
from patchlens.viewer.figures.topics.classes import spoken
from patchlens.viewer.figures.topics.smoothing import error_chart, label_of, sweep_panel
from patchlens.viewer.figures.topics.squares import patch_headings, patch_panel, square_outline
from patchlens.viewer.figures.topics.weights import gamma_text, key_to, shared_scale

MOST_CLASSES = 4
MOST_MISTAKES = 4  # at each stop
PATCHES = 4  # for a class, and as many against it


class Stop(NamedTuple):
    """position : of its γ on the chart, as a fraction of the width"""

    gamma: str
    position: float
    error: str
    weights: list[Tile]
    mistakes: list[Mistake]
    mistake_count: int
    is_landmark: bool


class StrongestSquare(NamedTuple):
    weights: Tile
    patches: list[tuple[str, list[tuple[Tile, str]]]]  # under each heading, with their classes


class SliderSection(NamedTuple):
    """plot : the top and the height of the chart's axes, as fractions of its height"""

    model: str
    stops: list[Stop]
    first: int
    chart: Drawing
    plot: tuple[float, float]
    weight_bar: Drawing
    evidence_bar: Drawing
    notes: list[str]
    square: StrongestSquare | None


def slider_section(sweep: Sweep, is_subject: bool, images: Images) -> SliderSection:
    """is_subject : its SVM at the chosen γ is the model of the report"""
    chosen = sweep.assessment(sweep.chosen_gamma)
    labels, rule = hardest_classes(chosen, MOST_CLASSES)
    note = selection_note(len(labels), len(chosen.model.estimator.classes_), "classes", rule)
    labels = [label_of(sweep, "")] if len(labels) == 2 else labels  # the other is its negative
    gammas = sorted(sweep.steps)
    sweep, chart = sweep.holding(gammas), error_chart(sweep)
    figure, side = part_figure(chart), LARGE if len(labels) == 1 else MEDIUM

    def stop(gamma: float) -> Stop:
        assessment = sweep.assessment(gamma)
        measurement = assessment.measurement
        panels = (replace(sweep_panel(sweep, gamma, each), caption=spoken(each)) for each in labels)
        return Stop(
            gamma_text(gamma),
            _position(figure, gamma),
            measurement.error_text if measurement else "",
            [images.tile(panel, side) for panel in panels],
            mistakes_of(assessment, MOST_MISTAKES, THUMBNAIL, images),
            len(sweep.mistake_rows(gamma)),
            gamma in LANDMARKS,
        )

    if unsolved := [f"{each:g}" for each in gammas if not sweep.estimators[each].converged_]:
        note += f" The solver did not converge at γ = {some_of(unsolved)}."
    plot = figure.axes[0].get_position()
    panel = sweep_panel(sweep, sweep.chosen_gamma, labels[0])
    return SliderSection(
        "" if is_subject else trained_beside(chosen),
        [stop(gamma) for gamma in track(gammas, "Drawing along γ")],
        gammas.index(sweep.chosen_gamma),
        drawing_of(figure, chart.title),
        (1 - plot.y1, plot.height),
        bar_of(shared_scale(panel, is_one_class=len(labels) == 1)),
        bar_of(evidence_scale(chosen)),
        [note, key_to(panel), f"The errors are measured on {chart.note}."],
        _strongest_square(sweep, labels[0], images),
    )


def _strongest_square(sweep: Sweep, label: str, images: Images) -> StrongestSquare | None:
    """Only on a network's features, whose weights mean nothing to the eye."""
    study, svm = sweep.study, sweep.estimators[sweep.chosen_gamma]
    if svm.extractor.drawn_as != "contributions":
        return None
    square, panel = strongest_square(svm, label), sweep_panel(sweep, sweep.chosen_gamma, label)
    panel = replace(panel, caption=spoken(label), outlines=(square_outline(svm, square),))
    found = SquarePatches.of(study, svm, square)

    def patch(row: int) -> tuple[Tile, str]:
        plain = replace(patch_panel(found, svm, row), caption="")
        return images.tile(plain, MEDIUM, row), spoken(study.labels[row])

    sides = zip(patch_headings(label), found.ranked(svm, label, PATCHES), strict=True)
    patches = [(heading, [*map(patch, side.rows.tolist())]) for heading, side in sides]
    return StrongestSquare(images.tile(panel, LARGE), [each for each in patches if each[1]])


def _position(figure: Figure, gamma: float) -> float:
    to_figure = figure.axes[0].transData + figure.transFigure.inverted()
    return float(to_figure.transform((min(gamma, STOPS[-1]), 0))[0])

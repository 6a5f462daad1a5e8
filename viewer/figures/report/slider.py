"""The γ slider of a report: the discriminant images and the mistakes at each of its stops."""

from dataclasses import replace
from typing import Any

from matplotlib.figure import Figure

from patchlens.core.progress import track
from patchlens.core.results.patches import TYPICAL, SquarePatches, strongest_square, typical_rows
from patchlens.core.results.sweep import LANDMARKS, Sweep
from patchlens.core.smoothing.gammas import STOPS
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.study.study import Study
from patchlens.core.text import some_of
from patchlens.viewer.figures.colours import TINT_RAMP
from patchlens.viewer.figures.panel import Scale
from patchlens.viewer.figures.report.images import (
    LARGE,
    MEDIUM,
    THUMBNAIL,
    Images,
    Tile,
    bar_of,
    drawing_of,
    part_figure,
)
from patchlens.viewer.figures.report.sections import (
    Matches,
    Section,
    evidence_scale,
    hardest_classes,
    mistakes_of,
    selection_note,
    trained_beside,
)
from patchlens.viewer.figures.topics.classes import spoken
from patchlens.viewer.figures.topics.smoothing import error_chart, label_of, sweep_panel
from patchlens.viewer.figures.topics.squares import (
    TYPICAL_KEY,
    patch_headings,
    patch_panel,
    square_outline,
    typical_panels,
)
from patchlens.viewer.figures.topics.weights import gamma_text, key_to, shared_scale

MOST_CLASSES = 4
MOST_MISTAKES = 4  # at each stop
PATCHES = 4  # for a class, and as many against it
TYPICAL_SCALE = Scale("against its class", "relative evidence", "for its class", TINT_RAMP, 1)


def slider_section(sweep: Sweep, is_subject: bool, images: Images) -> Section:
    """is_subject : its SVM at the chosen γ is the model of the report"""
    study, chosen = sweep.study, sweep.assessment(sweep.chosen_gamma)
    svm = sweep.estimators[sweep.chosen_gamma]
    classes, rule = hardest_classes(chosen, MOST_CLASSES)
    labels = [label_of(sweep, "")] if len(classes) == 2 else classes  # the other is its negative
    gammas = sorted(sweep.steps)
    sweep, chart = sweep.holding(gammas), error_chart(sweep)
    figure, side = part_figure(chart), LARGE if len(labels) == 1 else MEDIUM
    # A network's weights mean nothing to the eye, so pictures show what they do.
    typical = {}
    if svm.extractor.drawn_as == "contributions":
        typical = {
            each: typical_rows(study, svm, each)[: TYPICAL // len(classes)] for each in classes
        }

    def stop(gamma: float) -> dict[str, Any]:
        assessment = sweep.assessment(gamma)
        panels = (replace(sweep_panel(sweep, gamma, each), caption=spoken(each)) for each in labels)
        return {
            "gamma": gamma_text(gamma),
            "position": _position(figure, gamma),
            "error": assessment.measurement.error_text if assessment.measurement else "",
            "typical": _typical_tiles(study, sweep.estimators[gamma], typical, images),
            "weights": [images.tile(panel, side) for panel in panels],
            "mistakes": mistakes_of(assessment, MOST_MISTAKES, THUMBNAIL, images),
            "mistake_count": len(sweep.mistake_rows(gamma)),
            "is_landmark": gamma in LANDMARKS,
        }

    panel = sweep_panel(sweep, sweep.chosen_gamma, labels[0])
    selection = selection_note(len(classes), len(svm.classes_), "classes", rule)
    notes = [selection, TYPICAL_KEY if typical else "", key_to(panel), chart.note]
    if unsolved := [f"{each:g}" for each in gammas if not sweep.estimators[each].converged_]:
        notes.append(f"The solver did not converge at γ = {some_of(unsolved)}.")
    return {
        "other_model": "" if is_subject else trained_beside(chosen),
        "stops": [stop(gamma) for gamma in track(gammas, "Drawing along γ")],
        "start": gammas.index(sweep.chosen_gamma),
        "chart": drawing_of(figure, chart.title),
        "plot": figure.axes[0].get_position(),
        "typical_bar": bar_of(TYPICAL_SCALE) if typical else None,
        "weight_bar": bar_of(shared_scale(panel, is_one_class=len(labels) == 1)),
        "evidence_bar": bar_of(evidence_scale(chosen)),
        "notes": notes,
        "square": _strongest_square(sweep, labels[0], images) if typical else None,
    }


def _typical_tiles(
    study: Study, svm: SmoothSVM, typical: dict[Any, list[int]], images: Images
) -> list[Tile]:
    """typical : rows by their class. Each is drawn under its evidence for that class."""
    return [
        images.tile(replace(panel, caption=spoken(label)), MEDIUM, row)
        for label, rows in typical.items()
        for row, panel in zip(rows, typical_panels(study, svm, label, rows), strict=True)
    ]


def _strongest_square(sweep: Sweep, label: str, images: Images) -> tuple[Tile, Matches]:
    """The discriminant image with that square outlined, and the training patches there."""
    study, svm = sweep.study, sweep.estimators[sweep.chosen_gamma]
    square, panel = strongest_square(svm, label), sweep_panel(sweep, sweep.chosen_gamma, label)
    panel = replace(panel, caption=spoken(label), outlines=(square_outline(svm, square),))
    found = SquarePatches.of(study, svm, square)

    def patch(row: int) -> tuple[Tile, str]:
        plain = replace(patch_panel(found, svm, row), caption="")
        return images.tile(plain, MEDIUM, row), spoken(study.labels[row])

    sides = zip(patch_headings(label), found.ranked(svm, label, PATCHES), strict=True)
    patches = {heading: [*map(patch, side.rows.tolist())] for heading, side in sides}
    return images.tile(panel, LARGE), patches


def _position(figure: Figure, gamma: float) -> float:
    """Of γ on the chart, as a fraction of the figure's width."""
    to_figure = figure.axes[0].transData + figure.transFigure.inverted()
    return float(to_figure.transform((min(gamma, STOPS[-1]), 0))[0])

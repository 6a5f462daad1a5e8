"""What the pages say and show of one picture."""

from dataclasses import replace

import numpy as np

from patchlens.core.results.assessment import Assessment, Example, Verdict
from patchlens.core.text import percent
from patchlens.viewer.figures.colours import Bytes
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.topics.classes import spoken
from patchlens.viewer.figures.topics.pictures import evidence_panel, example_panel, role_of

VEIL = 0.7  # the opacity of the grey between a picture and its evidence


def titled_example(assessment: Assessment, example: Example) -> Panel:
    """Titled without its label, which the sentence above it gives."""
    study, row = assessment.study, example.row
    role = f"{role_of(study, row)} · " if study and row is not None else ""
    return replace(example_panel(assessment, example), title=role + example.name, details=())


def evidence_for(assessment: Assessment, verdict: Verdict) -> Panel:
    """Where the picture speaks for the predicted class rather than for its rival."""
    estimator, picture = assessment.model.estimator, verdict.example.batch
    panel = evidence_panel(estimator, picture, verdict.predicted, verdict.rival)
    overlay = None if panel.overlay is None else _over_veil(panel.overlay)
    return replace(
        panel,
        overlay=overlay,
        title=f"Why {spoken(verdict.predicted)}, not {spoken(verdict.rival)}",
    )


def _over_veil(tint: Bytes) -> Bytes:
    """A light tint would vanish on a white picture, and a dark one on black."""
    alpha = tint[..., 3:] / 255
    veil = VEIL * (1 - alpha)
    colour = (tint[..., :3] * alpha + 128 * veil) / (alpha + veil)
    return np.dstack([colour, 255 * (alpha + veil)]).round().astype(np.uint8)


def how_surely(verdict: Verdict) -> str:
    if verdict.probability is None:
        return f"by a margin of {verdict.margin:.2f}"
    return f"with a probability of {percent(verdict.probability)}"


def sentence(verdict: Verdict) -> str:
    """What the picture is, what it was taken for, and how surely."""
    label, predicted = verdict.example.label, spoken(verdict.predicted)
    if (held_out := verdict.held_out) and held_out.is_wrong:
        return (
            f"Wrong when held out: it is {spoken(label)}, but was taken for "
            f"{spoken(held_out.predicted)}, {how_surely(held_out)}."
        )
    if held_out and not verdict.is_wrong:
        return f"Right when held out: it is {predicted}, {how_surely(held_out)}."
    if label == "":
        return f"It is taken for {predicted}, {how_surely(verdict)}."
    if verdict.is_wrong:
        return f"Wrong: it is {spoken(label)}, but is taken for {predicted}, {how_surely(verdict)}."
    return f"Right: it is {predicted}, {how_surely(verdict)}."

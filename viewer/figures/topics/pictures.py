"""A study's pictures, and any method's evidence on a picture, as panels."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from patchlens.core.arrays import Bools, Floats, Strings, to_bytes, to_grey, white_level
from patchlens.core.base.batch import Batch, Original
from patchlens.core.base.classifier import Classifier
from patchlens.core.results.assessment import Assessment, Example
from patchlens.core.study.study import Study
from patchlens.viewer.figures.colours import TINT_RAMP, Bytes, shades, steepened
from patchlens.viewer.figures.panel import Panel, as_rgb
from patchlens.viewer.figures.topics.captions import signed
from patchlens.viewer.figures.topics.classes import class_name, class_scale, side_of, spoken


@dataclass(frozen=True)
class _Original:
    """Reads a picture from its source again, in the working copy's proportions."""

    original: Original
    is_grey: bool
    batch: Batch = field(compare=False)  # of one row

    def __call__(self, side: int) -> Floats:
        shape = np.array(self.batch.shape[1:3])
        zoom = min(side / shape.max(), (self.original.size / shape).max())
        height, width = (zoom * shape).round().astype(int).tolist()
        stack = self.batch.original(0, (height, width))[None] if zoom > 1 else self.batch.pixels
        return (to_grey(stack) if self.is_grey else stack)[0]


def original_of(picture: Batch | Floats, is_grey: bool = False) -> _Original | None:
    """For `Panel.original`, if the picture is a batch of one that has its original."""
    if not isinstance(picture, Batch) or picture.originals is None:
        return None
    return _Original(picture.originals[0], is_grey, picture)


def picture_panel(picture: Batch | Floats, white: float = 1.0, mask: Bools | None = None) -> Panel:
    """picture : an array, or a batch of one, whose original the panel can then show"""
    values = _pixels(picture)
    pixels, grey = as_rgb(to_bytes(values, white)), to_grey(values[None])[0]
    return Panel(pixels, values=grey, is_picture=True, mask=mask, original=original_of(picture))


def _pixels(picture: Batch | Floats) -> Floats:
    return picture.pixels[0] if isinstance(picture, Batch) else picture


def picture_name(name: str) -> str:
    """The pictures of an array file are named by a number, which says nothing by itself."""
    return f"picture {name}" if name.isdigit() else name


def row_panel(study: Study, row: int, caption: str | None = None) -> Panel:
    """One of the study's pictures, captioned by default with its label."""
    data, label = study.data, class_name(study.labels[row])
    title = spoken(study.labels[row]) or "no label"
    details = role_of(study, row), picture_name(str(data.names[row]))
    panel = picture_panel(data.batch[row], data.white, study.mask)
    return replace(
        panel, caption=label if caption is None else caption, title=title, details=details
    )


def example_panel(assessment: Assessment, example: Example) -> Panel:
    """A picture that a model is tried on, which need not be of a study."""
    if assessment.study and example.row is not None:
        return row_panel(assessment.study, example.row)
    panel = picture_panel(
        example.batch, white_level(example.picture), assessment.model.estimator.mask
    )
    return replace(panel, caption=class_name(example.label), title=example.name)


def grey_mean(estimator: Classifier) -> Floats:
    """(H, W): the mean training picture."""
    return to_grey(estimator.mean_picture_[None])[0]


def role_of(study: Study, row: int) -> str:
    if row in study.split.train:
        return "in training"
    return "held out" if row in study.split.test else "not used"


def roles_of(study: Study) -> Strings:
    """`role_of` for every row."""
    rows = np.arange(len(study.data))
    parts = [np.isin(rows, study.split.train), np.isin(rows, study.split.test)]
    return np.select(parts, ["in training", "held out"], "not used")


def map_panel(
    values: Floats,
    limit: float,
    picture: Batch | Floats,
    mask: Bools | None = None,
    ramp: Bytes = TINT_RAMP,
) -> Panel:
    """Signed `values` as a tint over the picture, which is grey so that every colour is theirs."""
    grey = to_grey(_pixels(picture)[None])[0]
    panel = picture_panel(grey, white_level(grey), mask)
    return replace(
        panel,
        values=values,
        overlay=shades(values, limit, ramp),
        original=original_of(picture, True),
    )


def evidence_panel(
    estimator: Classifier, picture: Batch | Floats, label: Any = None, rival: Any = None
) -> Panel:
    """Where one picture speaks for and against `label`, by default the class that it gets.

    rival : another class, whose evidence is taken off: why `label` rather than that one
    """
    explanation = estimator.explain(picture, label)
    label, evidence, total = explanation.label, explanation.evidence, explanation.score
    side = side_of(estimator, label)
    scale, against = class_scale(estimator, label, side), ""
    # Of two classes, the evidence for one is already that against the other.
    if rival is not None and len(estimator.classes_) > 2:
        other = estimator.explain(picture, rival)
        evidence, total = evidence - other.evidence, total - other.score
        scale, against = scale._replace(low=spoken(rival)), f" over {spoken(rival)}"
    limit = full_tint(evidence)
    ramp = steepened(evidence, limit)
    return replace(
        map_panel(side * evidence, limit, picture, estimator.mask, ramp),
        caption=signed(total),
        title=f"Evidence: {signed(total)} for {spoken(label)}{against}",
        values=evidence,
        scale=scale._replace(middle="evidence", ramp=ramp, limit=limit),
        key=f"Evidence: {total:+z.2f} for {spoken(label)}",
    )


def full_tint(evidence: Floats) -> float:
    """The magnitude that gets the full tint. A few extreme pixels must not fade all the others."""
    magnitudes = np.abs(evidence[evidence != 0])
    return float(np.quantile(magnitudes, 0.99)) if len(magnitudes) else 0.0

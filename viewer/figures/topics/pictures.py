"""A study's pictures, and any method's evidence on a picture, as panels."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from patchlens.core.arrays import Bools, Floats, Labels, Strings, to_bytes, to_grey, white_level
from patchlens.core.classifier import Classifier
from patchlens.core.data.files import natural_key
from patchlens.core.decisions.description import error_text, facts
from patchlens.core.decisions.model import Model
from patchlens.core.evaluation.measurement import Measurement
from patchlens.core.pictures import Provenance, unchanged
from patchlens.core.settings import declared
from patchlens.core.study.assessment import Assessment, Example
from patchlens.core.study.study import Study
from patchlens.viewer.figures.colours import AGAINST, FOR, tint
from patchlens.viewer.figures.panel import Panel, Scale, as_rgb

ANSWERS = {"yes", "no", "true", "false", "none", "not"}
WEIGHT_SCALE = Scale("◀ against the class", "0", "for it ▶")
_class_names: ContextVar[Mapping[str, str]] = ContextVar("class_names")


@dataclass(frozen=True)
class _Original:
    """Reads a picture from its source again, in the working copy's proportions."""

    provenance: Provenance
    row: int
    is_grey: bool
    working: Floats = field(compare=False)

    def __call__(self, side: int) -> Floats:
        rows, shape = np.array([self.row]), np.array(self.working.shape[:2])
        stored = self.provenance.stored_shapes(rows)
        zoom = 1 if stored is None else min(side / shape.max(), (stored[0] / shape).max())
        height, width = (zoom * shape).round().astype(int).tolist()
        fine = self.provenance.read(rows, (height, width)) if zoom > 1 else None
        stack = self.working[None] if fine is None else fine
        return (to_grey(stack) if self.is_grey else stack)[0]


def original_of(picture: Floats, is_grey: bool = False) -> _Original | None:
    """For `Panel.original`, if the picture is a data set's."""
    known = unchanged(picture[None])
    return known and _Original(known[0], int(known[1][0]), is_grey, picture)


def picture_panel(picture: Floats, white: float = 1.0, mask: Bools | None = None) -> Panel:
    pixels, grey = as_rgb(to_bytes(picture, white)), to_grey(picture[None])[0]
    return Panel(pixels, values=grey, is_picture=True, mask=mask, original=original_of(picture))


def row_panel(study: Study, row: int, caption: str | None = None) -> Panel:
    """One of the study's pictures, captioned by default with its label."""
    data, label = study.data, class_name(study.labels[row])
    title = f"{label or 'no label'} · {role_of(study, row)} · {data.names[row]}"
    panel = picture_panel(data.images[row], data.white, study.mask)
    return replace(panel, caption=label if caption is None else caption, title=title)


def example_panel(assessment: Assessment, example: Example) -> Panel:
    """A picture that a model is tried on, which need not be of a study."""
    if assessment.study and example.row is not None:
        return row_panel(assessment.study, example.row)
    panel = picture_panel(
        example.picture, white_level(example.picture), assessment.model.estimator.mask
    )
    return replace(panel, caption=class_name(example.label), title=example.name)


def evenly(rows: list[int], most: int) -> list[int]:
    """At most `most`, evenly spaced, because rows come class by class and group by group."""
    count = min(most, len(rows))
    return [rows[index * len(rows) // count] for index in range(count)]


def role_of(study: Study, row: int) -> str:
    if row in study.split.train:
        return "in training"
    return "held out" if row in study.split.test else "not used"


def roles_of(study: Study) -> Strings:
    """`role_of` for every row."""
    rows = np.arange(len(study.data))
    parts = [np.isin(rows, study.split.train), np.isin(rows, study.split.test)]
    return np.select(parts, ["in training", "held out"], "not used")


def map_panel(values: Floats, limit: float, picture: Floats, mask: Bools | None = None) -> Panel:
    """Signed `values` as a tint over the picture, which is grey so that every colour is theirs."""
    grey = to_grey(picture[None])[0]
    panel = picture_panel(grey, white_level(grey), mask)
    return replace(
        panel, values=values, overlay=tint(values, limit), original=original_of(picture, True)
    )


@contextmanager
def renamed(names: Mapping[str, str]) -> Iterator[None]:
    """Within this, the classes that `names` has are shown by its names for them."""
    token = _class_names.set(names)
    try:
        yield
    finally:
        _class_names.reset(token)


def class_name(label: Any) -> str:
    """How a class is shown. All text that names one goes through here."""
    return _class_names.get({}).get(str(label), str(label))


def spoken(label: Any) -> str:
    """A class's name for use in a sentence, where a bare "0" or "no" would be misread."""
    name = class_name(label)
    return f"class {name}" if name.lstrip("-").isdigit() or name.lower() in ANSWERS else name


def natural_order(classes: Labels) -> list[int]:
    """The classes' indices in the order in which people expect them: s2 before s10."""
    return sorted(range(len(classes)), key=lambda code: natural_key(str(classes[code])))


def side_of(model: Classifier, label: Any) -> int:
    """1 where `label` is orange and its rivals blue. Of two classes, the first is always blue."""
    return model.output_for(label)[1]


def class_colours(model: Classifier, label: Any) -> tuple[str, ...]:
    """The colour of `label`, and that of its rivals."""
    return (FOR, AGAINST)[:: side_of(model, label)]


def class_scale(model: Classifier, label: Any, side: int = 1) -> Scale:
    """A colour bar whose orange end is `label`, or with a `side` of −1 its rival."""
    low, high = (rival_of(model, label), spoken(label))[::side]
    return Scale(f"◀ {low}", "0", f"{high} ▶")


def rival_of(model: Classifier, label: Any) -> str:
    others = [spoken(each) for each in model.classes_.tolist() if each != label]
    return others[0] if len(others) == 1 else "the others"


def evidence_panel(
    model: Classifier, picture: Floats, label: Any = None, rival: Any = None
) -> Panel:
    """Where one picture speaks for and against `label`, by default the class that it gets.

    rival : another class, whose evidence is taken off: why `label` rather than that one
    """
    explanation = model.explain(picture, label)
    label, evidence, total = explanation.label, explanation.evidence, explanation.score
    side = side_of(model, label)
    scale, against = class_scale(model, label, side), ""
    # Of two classes, the evidence for one is already that against the other.
    if rival is not None and len(model.classes_) > 2:
        other = model.explain(picture, rival)
        evidence, total = evidence - other.evidence, total - other.score
        scale, against = scale._replace(low=f"◀ {spoken(rival)}"), f" over {spoken(rival)}"
    score = f"{round(total, 2) + 0:+.2f}"  # never −0.00
    return replace(
        map_panel(side * evidence, _strong(evidence), picture, model.mask),
        caption=score,
        title=f"Evidence: {score} for {spoken(label)}{against}",
        values=evidence,
        scale=scale,
        key=f"Evidence: {score} for {spoken(label)}",
    )


def _strong(evidence: Floats) -> float:
    """The magnitude that gets the full tint. A few extreme pixels must not fade all the others."""
    magnitudes = np.abs(evidence[evidence != 0])
    return float(np.quantile(magnitudes, 0.99)) if len(magnitudes) else 0.0


def settings_caption(model: Classifier, always: tuple[str, ...], never: str = "") -> str:
    """The settings named in `always`, and any other that is not at its default."""
    usual = type(model)()
    return ", ".join(
        f"{setting.label[0].lower()}{setting.label[1:]}: {setting.format(getattr(model, name))}"
        for name, setting in declared(model).items()
        if name in always or (name != never and getattr(model, name) != getattr(usual, name))
    )


def model_note(model: Model) -> str:
    """What a model is and how well it does, for the caption of a figure that has no data."""
    return " ".join([*facts(model), error_text(model)]).strip()


def error_caption(study: Study, measurement: Measurement | None) -> str:
    """A model's held-out error with what it rests on, or why there is none."""
    if measurement is None:
        return study.split.basis
    start = "Optimistic balanced error" if study.split.optimistic else "Balanced error"
    return f"{start} {measurement.caption}. Split: {measurement.basis}."

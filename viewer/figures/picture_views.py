"""A study's pictures, and any method's evidence on a picture, as panels."""

from dataclasses import replace
from typing import Any

import numpy as np

from patchlens.core.arrays import Bools, Floats, Strings, to_grey
from patchlens.core.classifier import Classifier
from patchlens.core.data.display import to_bytes
from patchlens.core.evaluation.measurement import Measurement
from patchlens.core.settings import declared
from patchlens.core.study.study import Study
from patchlens.viewer.figures.colours import Bytes, shades
from patchlens.viewer.figures.panel import Panel, Scale, as_rgb

SHOW_THROUGH = 0.28  # how much of a picture stays visible under a map


def picture_panel(picture: Floats, white: float = 1.0, mask: Bools | None = None) -> Panel:
    return Panel(as_rgb(to_bytes(picture, white), mask), values=to_grey(picture[None])[0])


def row_panel(study: Study, row: int, caption: str | None = None) -> Panel:
    """One of the study's pictures, captioned by default with its label."""
    data, label = study.data, str(study.labels[row])
    title = f"{label or 'no label'} · {role_of(study, row)} · {data.names[row]}"
    panel = picture_panel(data.images[row], data.white, study.mask)
    return replace(panel, caption=label if caption is None else caption, title=title)


def role_of(study: Study, row: int) -> str:
    if row in study.split.train:
        return "in training"
    return "held out" if row in study.split.test else "not used"


def roles_of(study: Study) -> Strings:
    """`role_of` for every row."""
    rows = np.arange(len(study.data))
    parts = [np.isin(rows, study.split.train), np.isin(rows, study.split.test)]
    return np.select(parts, ["in training", "held out"], "not used")


def over_picture(colours: Bytes, picture: Floats) -> Bytes:
    """A map with a faint picture behind it, by which a reader finds the way."""
    grey = to_grey(picture[None])[0]
    light = (grey - grey.min()) / (np.ptp(grey) or 1)
    return (colours * (1 - SHOW_THROUGH * (1 - light))[..., None]).astype(np.uint8)


def spoken(label: Any) -> str:
    """A class's name for use among numbers, where a bare "0" would be taken for one."""
    return f"class {label}" if str(label).lstrip("-").isdigit() else str(label)


def class_scale(model: Classifier, label: Any) -> Scale:
    """A colour bar for values that speak for `label` when they are positive."""
    return Scale(f"◀ {rival_of(model, label)}", "0", f"{spoken(label)} ▶")


def rival_of(model: Classifier, label: Any) -> str:
    others = [spoken(each) for each in model.classes_.tolist() if each != label]
    return others[0] if len(others) == 1 else "the others"


def evidence_panel(model: Classifier, picture: Floats, label: Any = None) -> Panel:
    """Where one picture speaks for and against `label`, by default the class that it gets."""
    explanation = model.explain(picture, label)
    evidence = explanation.evidence
    return Panel(
        as_rgb(over_picture(shades(evidence, np.abs(evidence).max()), picture), model.mask),
        caption=f"{explanation.score:+.2f}",
        title=f"Evidence: score {explanation.score:+.2f}",
        values=evidence,
        scale=class_scale(model, explanation.label),
    )


def settings_caption(model: Classifier, always: tuple[str, ...], never: str = "") -> str:
    """The settings named in `always`, and any other that is not at its default."""
    usual = type(model)()
    return ", ".join(
        f"{setting.label[0].lower()}{setting.label[1:]}: {setting.format(getattr(model, name))}"
        for name, setting in declared(model).items()
        if name in always or (name != never and getattr(model, name) != getattr(usual, name))
    )


def error_caption(study: Study, measurement: Measurement | None) -> str:
    """A model's held-out error with what it rests on, or why there is none."""
    if measurement is None:
        return study.split.basis
    return f"Balanced error {measurement.caption}. Split: {measurement.basis}."

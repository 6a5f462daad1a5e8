"""An SVM on a network's grid: typical pictures, what each square adds, and its patches."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from patchlens.core.arrays import to_bytes
from patchlens.core.progress import track
from patchlens.core.results.patches import Square, SquarePatches, typical_rows
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.study.study import Study
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.panel import Outline, Panel, Scale, as_rgb
from patchlens.viewer.figures.sheet import Gallery
from patchlens.viewer.figures.topics.classes import class_name, spoken
from patchlens.viewer.figures.topics.close_ups import close_up
from patchlens.viewer.figures.topics.pictures import (
    full_tint,
    grey_mean,
    map_panel,
    picture_name,
    row_panel,
)

GAP_SCALE = Scale("smaller gap", "relative share", "larger gap", colours.TINT_RAMP, 1)
TYPICAL_KEY = "Typical pictures are the training pictures nearest to their class's mean features."
GAP_KEY = (
    "The map of squares, over the mean picture, shows what each adds to the gap between the "
    "classes' mean scores in training. At γ = 0 each square has its own weights; at a large γ, "
    "position does not matter."
)
DRAWN_PATCHES, EXPORTED_PATCHES = 5, 8  # for a class, and as many against it
BACKDROP = 0.45, 0.8  # the levels of the mean picture, which must not be taken for the gaps
FAINT = 0.3  # a mean picture with less contrast is not stretched: that of a texture is noise


def gap_panel(svm: SmoothSVM, label: Any) -> Panel:
    """What each square adds to the gap between the mean scores of `label` and of the others."""
    gaps = svm.gaps(label)
    values = svm.extractor.to_pixels(gaps, svm.shape_, svm.mask)
    mean = grey_mean(svm)
    backdrop = np.interp(mean, (mean.min(), max(mean.max(), mean.min() + FAINT)), BACKDROP)
    return Panel(
        as_rgb(to_bytes(backdrop, 1.0)),
        title=f"gap of {gaps.sum():.2f}, by square",
        values=values,
        scale=GAP_SCALE,
        overlay=colours.tint(values, float(np.abs(values).max())),
        mask=svm.mask,
    )


def typical_panels(study: Study, svm: SmoothSVM, label: Any, rows: Sequence[int]) -> list[Panel]:
    """These pictures under their evidence for `label`, all on one scale."""
    pictures = [study.data.batch[row] for row in rows]
    explanations = [svm.explain(each, label) for each in track(pictures, "Explaining")]
    every = np.array([each.evidence for each in explanations])
    limit = full_tint(every)
    scale = Scale("against", "evidence", "for", colours.steepened(every, limit), limit)
    return [
        replace(
            map_panel(explanation.evidence, limit, picture, svm.mask, scale.ramp),
            caption=picture_name(str(name)),
            title=str(name),
            scale=scale,
            key=f"typical: {name}",
        )
        for name, picture, explanation in zip(
            study.data.names[list(rows)], pictures, explanations, strict=True
        )
    ]


def typical_gallery(study: Study, svm: SmoothSVM, label: Any) -> Gallery:
    panels = typical_panels(study, svm, label, typical_rows(study, svm, label))
    title = f"Typical pictures of {spoken(label)}, under their evidence at γ = {svm.gamma_:.10g}"
    return Gallery([("", panels)], panels[0].scale, title, is_large=True)


def square_at(svm: SmoothSVM, row: float, col: float) -> Square:
    """The square under a point of the picture."""
    (rows, cols), (height, width) = svm.coef_.shape[2:], svm.shape_
    return int(row * rows / height), int(col * cols / width)


def square_outline(svm: SmoothSVM, square: Square) -> Outline:
    height, width = np.divide(svm.shape_, svm.coef_.shape[2:]).tolist()
    return Outline(square[0] * height, square[1] * width, height, width, colours.GREEN, bold=True)


def patch_panel(patches: SquarePatches, svm: SmoothSVM, row: int) -> Panel:
    """The square with its surroundings in one of the study's pictures, captioned with its class."""
    whole = replace(row_panel(patches.study, row), mask=svm.mask)
    return close_up(whole, square_outline(svm, patches.square))


def patch_headings(label: Any) -> tuple[str, str]:
    return f"Most for {spoken(label)}", f"Most against {spoken(label)}"


def patch_gallery(patches: SquarePatches, svm: SmoothSVM, label: Any) -> Gallery:
    groups, undrawn, sides = [], [], patches.ranked(svm, label, EXPORTED_PATCHES)
    for heading, key, side in zip(patch_headings(label), ("for", "against"), sides, strict=True):
        panels = [
            replace(
                patch_panel(patches, svm, row),
                caption=class_name(patches.study.labels[row]),
                key=f"patch {key}: {patches.study.data.names[row]}",
                values=np.array([[contribution]]),
            )
            for row, contribution in zip(side.rows.tolist(), side.contributions, strict=True)
        ]
        if panels:
            groups.append((heading, panels[:DRAWN_PATCHES]))
            undrawn += panels[DRAWN_PATCHES:]
    title = "Training patches at the outlined square, with their classes"
    return Gallery(groups, title=title, undrawn=undrawn)

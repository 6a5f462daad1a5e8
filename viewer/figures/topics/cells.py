"""An SVM on a network's cells: what each adds to the gap between the classes, and its patches."""

from dataclasses import replace
from typing import Any

import numpy as np

from patchlens.core.results.patches import Cell, CellPatches
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.panel import Outline, Panel, Scale
from patchlens.viewer.figures.sheet import Gallery
from patchlens.viewer.figures.topics.classes import class_name, rival_of, spoken
from patchlens.viewer.figures.topics.close_ups import close_up
from patchlens.viewer.figures.topics.pictures import grey_mean, row_panel

GAP_SCALE = Scale("smaller gap", "relative share", "larger gap", colours.tint_ramp(), 1)
GAP_KEY = (
    "Over the mean picture is what each cell adds to the gap between the classes' mean scores in "
    "training. At γ = 0 each place has its own weights; at a large γ, position does not matter."
)
BACKDROP = 35, 125  # the grey levels of the mean picture, dark so that the tint stands out
FAINT = 0.3  # a mean picture with less contrast is not stretched: that of a texture is noise


def gap_panel(svm: SmoothSVM, label: Any) -> Panel:
    """What each cell adds to the gap between the mean scores of `label` and of the others."""
    gaps = svm.gaps(label)
    values = svm.extractor.to_pixels(gaps, svm.shape_, svm.mask)
    tint = colours.tint(values, float(np.abs(values).max()))
    mean, opacity = grey_mean(svm), tint[..., 3:] / 255
    backdrop = np.interp(mean, (mean.min(), max(mean.max(), mean.min() + FAINT)), BACKDROP)
    pixels = (opacity * tint[..., :3] + (1 - opacity) * backdrop[..., None]).astype(np.uint8)
    title = f"gap of {gaps.sum():.2f} to {rival_of(svm, label)}, by cell"
    return Panel(pixels, title=title, values=values, scale=GAP_SCALE, mask=svm.mask)


def cell_at(svm: SmoothSVM, row: float, col: float) -> Cell:
    """The cell under a point of the picture."""
    (rows, cols), (height, width) = svm.coef_.shape[2:], svm.shape_
    return int(row * rows / height), int(col * cols / width)


def cell_outline(svm: SmoothSVM, cell: Cell) -> Outline:
    height, width = np.divide(svm.shape_, svm.coef_.shape[2:]).tolist()
    return Outline(cell[0] * height, cell[1] * width, height, width, colours.GREEN, bold=True)


def patch_panel(patches: CellPatches, svm: SmoothSVM, row: int) -> Panel:
    """The cell with its surroundings in one of the study's pictures, captioned with its class."""
    whole = replace(row_panel(patches.study, row), mask=svm.mask)
    return close_up(whole, cell_outline(svm, patches.cell))


def patch_headings(label: Any) -> tuple[str, str]:
    return f"Most for {spoken(label)}", f"Most against {spoken(label)}"


def patch_gallery(patches: CellPatches, svm: SmoothSVM, label: Any, most: int) -> Gallery:
    groups, sides = [], patches.ranked(svm, label, most)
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
            groups.append((heading, panels))
    return Gallery(groups, title="Training patches at the outlined cell, with their classes")

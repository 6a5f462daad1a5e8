"""A small part of a picture with its surroundings, large enough to recognise in a thumbnail."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from patchlens.core.arrays import Floats
from patchlens.viewer.figures.panel import Outline, Panel

SPAN = 0.5  # of the picture's side


def close_up(panel: Panel, box: Outline) -> Panel:
    """The part of a picture's panel around `box`, in the same proportions, with that outline."""
    shape, extent = np.array(panel.pixels.shape[:2]), np.array([box.height, box.width])
    span = min(1, max(SPAN, *(extent + 2) / shape))
    size, centre = (span * shape).round().astype(int), np.array(box[:2]) + extent / 2
    top, left = (centre - size / 2).round().clip(0, shape - size).astype(int).tolist()
    part = np.s_[top : top + size[0], left : left + size[1]]
    edges = np.array([top, left, top + size[0], left + size[1]]) / np.tile(shape, 2)
    return replace(
        panel,
        pixels=panel.pixels[part],
        values=None if panel.values is None else panel.values[part],
        mask=None if panel.mask is None else panel.mask[part],
        original=panel.original and _Cropped(panel.original, *edges.tolist()),
        outlines=(box._replace(row=box.row - top, col=box.col - left),),
    )


@dataclass(frozen=True)
class _Cropped:
    """Reads a part of an original. Its edges are fractions of the whole."""

    original: Callable[[int], Floats]
    top: float
    left: float
    bottom: float
    right: float

    def __call__(self, side: int) -> Floats:
        whole = np.asarray(self.original(round(side / (self.right - self.left))))
        height, width = whole.shape[:2]
        rows = slice(round(self.top * height), round(self.bottom * height))
        return whole[rows, round(self.left * width) : round(self.right * width)]

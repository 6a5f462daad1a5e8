"""Regions on screen: the chosen one lit, the rest quiet, and the picture never covered."""

from dataclasses import replace

import numpy as np

from patchlens.core.arrays import Bools, Ints
from patchlens.core.data.display import white_level
from patchlens.core.similarity.regions import paint
from patchlens.core.study.regions import PictureMatches, Regions
from patchlens.core.text import counted
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.panel import Outline, Panel, Strokes
from patchlens.viewer.figures.topics.pictures import picture_panel
from patchlens.viewer.figures.topics.regions import corners, prototype_name
from patchlens.viewer.window.verdicts import example_panel

SHADE = 75  # of 255: over all that lies in no region
QUIET = "#A0FFFFFF"  # the outline of a region that is not chosen


def thumbnail(regions: Regions, prototype: int) -> Panel:
    """A prototype with one line around all its regions."""
    panel, covered = _plain(regions, prototype), _covered(regions, prototype)
    border = Strokes(
        _border(covered).astype(float), _colour(regions, prototype), max(covered.shape) / 80
    )
    return replace(panel, overlay=_shade(covered, covered), strokes=(border,))


def prototype_panel(regions: Regions, prototype: int, step: int) -> Panel:
    return _lit(_plain(regions, prototype), regions, prototype, step, str(step + 1))


def compared_panel(match: PictureMatches, step: int) -> Panel:
    """The picture, with the same region lit and its local match, from −1 to 1, beside it."""
    panel = example_panel(match.regions.assessment, match.verdict.example)
    return _lit(panel, match.regions, match.prototype, step, f"match {match.local[step]:z.2f}")


def region_sentence(match: PictureMatches, step: int) -> str:
    regions, prototype = match.regions, match.prototype
    more = "more" if regions.estimator.directions_[prototype] > 0 else "less"
    return f"Mean match {match.local.mean():z.2f} · its class matches {more} than others do"


def _plain(regions: Regions, prototype: int) -> Panel:
    estimator = regions.estimator
    count = counted(len(estimator.regions_[prototype]), "region")
    white = white_level(estimator.prototypes_)
    return replace(
        picture_panel(regions.picture_of(prototype), white, estimator.mask),
        caption=count,
        title=prototype_name(estimator, prototype),
    )


def _lit(panel: Panel, regions: Regions, prototype: int, step: int, text: str) -> Panel:
    boxes, colour = regions.estimator.regions_[prototype], _colour(regions, prototype)
    outlines = tuple(
        Outline(*corners(box), colour, text, bold=True)
        if index == step
        else Outline(*corners(box), QUIET)
        for index, box in enumerate(boxes)
    )
    chosen = _inside(boxes[[step]], regions)
    return replace(panel, outlines=outlines, overlay=_shade(chosen, _covered(regions, prototype)))


def _colour(regions: Regions, prototype: int) -> str:
    is_more = regions.estimator.directions_[prototype] > 0
    return colours.YELLOW if is_more else colours.AGAINST_ON_PICTURE


def _covered(regions: Regions, prototype: int) -> Bools:
    return _inside(regions.estimator.regions_[prototype], regions)


def _inside(boxes: Ints, regions: Regions) -> Bools:
    return paint(boxes, np.ones(len(boxes)), regions.estimator.shape_) > 0.5


def _shade(lit: Bools, covered: Bools) -> colours.Bytes:
    """(H, W, 4): clear where `lit`, and half as dark in the rest of `covered` as outside it."""
    overlay = np.zeros((*lit.shape, 4), np.uint8)
    overlay[..., 3] = np.where(lit, 0, np.where(covered, SHADE // 2, SHADE))
    return overlay


def _border(inside: Bools) -> Ints:
    """(strokes, 4): the pixel edges between inside and outside, as x and y of both ends."""
    framed = np.pad(inside, 1)
    y, x = np.nonzero(np.diff(framed[:, 1:-1], axis=0))
    lying = np.stack([x, y, x + 1, y], axis=1)
    y, x = np.nonzero(np.diff(framed[1:-1], axis=1))
    return np.concatenate([lying, np.stack([x, y, x, y + 1], axis=1)])

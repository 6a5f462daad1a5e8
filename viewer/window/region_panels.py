"""Regions on screen: the chosen one lit, the rest quiet, and the picture never covered."""

from dataclasses import replace

import numpy as np

from patchlens.core.arrays import Bools, Ints, Shape, white_level
from patchlens.core.results.regions import PictureMatches, Regions
from patchlens.core.similarity.regions import paint
from patchlens.core.text import counted
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.panel import Outline, Panel, Strokes
from patchlens.viewer.figures.topics.pictures import picture_panel
from patchlens.viewer.figures.topics.regions import (
    at_estimator_size,
    corners,
    prototype_name,
    region_colour,
    under_matches,
)
from patchlens.viewer.window.verdicts import titled_example

SHADE = 75  # of 255: over all that lies in no region
QUIET = "#A0FFFFFF"  # the outline of a region that is not chosen


def thumbnail(regions: Regions, prototype: int) -> Panel:
    """A prototype with one line around all its regions."""
    panel = _plain(regions, prototype)
    covered = _inside(regions.estimator.regions_[prototype], regions.estimator.shape_)
    border = Strokes(
        _border(covered).astype(float),
        region_colour(regions.estimator, prototype),
        max(covered.shape) / 80,
    )
    return replace(panel, overlay=_shade(covered, covered), strokes=(border,))


def lit_prototype(regions: Regions, prototype: int, step: int) -> Panel:
    boxes = regions.estimator.regions_[prototype]
    return _lit(
        _plain(regions, prototype),
        boxes,
        region_colour(regions.estimator, prototype),
        step,
        str(step + 1),
    )


def lit_match(match: PictureMatches, step: int) -> Panel:
    """The picture, with the region's match. One that moves shows its match at every place."""
    panel = titled_example(match.regions.assessment, match.verdict.example)
    panel = at_estimator_size(panel, match.regions, match.verdict.example)
    colour = region_colour(match.regions.estimator, match.prototype)
    lit = _lit(panel, match.matched, colour, step, f"match {match.local[step]:z.2f}")
    return under_matches(lit, match.verdict.example, match.maps[step], step) if match.maps else lit


def match_explanation(match: PictureMatches) -> str:
    """What a match computes, and what the model makes of a prototype's matches."""
    estimator = match.regions.estimator
    features = (
        "network's features" if estimator.extractor.is_embedding else estimator.extractor.title
    )
    text = (
        f"A match is the correlation of the {features} in the two boxes: 1 for the same pattern, "
        "0 for an unrelated one, −1 for the opposite. "
    )
    if match.regions.can_move:
        shift = estimator.grid.max_shift
        reach = "anywhere" if shift is None else f"within {counted(shift, 'pixel')}"
        text += f"The box moves to its best match {reach}. "
    regions = counted(len(match.local), "region")
    return f"{text}The similarity is the mean over the {regions}: here {match.local.mean():z.2f}."


def region_sentence(match: PictureMatches, step: int) -> str:
    estimator = match.regions.estimator
    if np.array_equal(match.verdict.example.picture, estimator.prototypes_[match.prototype]):
        return "This picture is the prototype itself, so it matches fully."
    found, usual = match.local[step], estimator.mean_matches_[match.prototype][step]
    text = f"Its match is {found:z.2f} here, and {usual:z.2f} on average in the training pictures."
    return text.replace("-", "−")


def _plain(regions: Regions, prototype: int) -> Panel:
    estimator = regions.estimator
    count = counted(len(estimator.regions_[prototype]), "region")
    white = white_level(estimator.prototypes_)
    return replace(
        picture_panel(regions.picture_of(prototype), white, estimator.mask),
        caption=count,
        title=prototype_name(estimator, prototype),
    )


def _lit(panel: Panel, boxes: Ints, colour: str, step: int, text: str) -> Panel:
    outlines = tuple(
        Outline(*corners(box), colour, text, bold=True)
        if index == step
        else Outline(*corners(box), QUIET)
        for index, box in enumerate(boxes)
    )
    shape = panel.pixels.shape[:2]
    overlay = _shade(_inside(boxes[[step]], shape), _inside(boxes, shape))
    return replace(panel, outlines=outlines, overlay=overlay)


def _inside(boxes: Ints, shape: Shape) -> Bools:
    return paint(boxes, np.ones(len(boxes)), shape) > 0.5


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

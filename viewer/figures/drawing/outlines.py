"""The rectangles on a picture, and their numbers."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.patheffects import Stroke
from matplotlib.transforms import Transform

from patchlens.core.arrays import Bools, Floats
from patchlens.viewer.figures.colours import HALO
from patchlens.viewer.figures.drawing.text import Style, Styles
from patchlens.viewer.figures.panel import Outline, Panel

NUMBER_SIZE = 0.75  # of the font's size
WASH = 0.22  # the opacity inside a merged outline, which tells its inside from its outside


def draw_outlines(
    axes: Axes,
    transform: Transform,
    outlines: Sequence[Outline],
    zoom: float,
    styles: Styles,
    is_merged: bool,
) -> None:
    """Each line has a dark rim. All rims are drawn first, so that none cuts through a line."""
    if not outlines:
        return
    side = zoom * min(min(each.width, each.height) for each in outlines)
    lines, colours, weights, dashes = [], [], [], []
    looks = attrgetter("bold", "dashed", "colour")
    for (bold, dashed, colour), group in groupby(sorted(outlines, key=looks), looks):
        alike, ink = list(group), styles.ink(colour)
        own = [corners_of(each) for each in alike]
        if is_merged and not bold and not any(each.angle for each in alike):
            # One path, so that the wash is no stronger where rectangles overlap.
            area = Path.make_compound_path(*map(Path, own))
            axes.add_artist(PathPatch(area, fc=ink, alpha=WASH, lw=0, transform=transform))
            own = border(alike)
        for line in own:
            lines.append(line)
            colours.append(ink)
            weights.append(np.clip(side / 24, 0.5, 0.9) * (2 if bold else 1))
            dashes.append((0, (2, 3)) if dashed else "solid")
    rims = LineCollection(lines, colors=HALO + "B0", linewidths=np.add(weights, 0.5).tolist())
    for each in rims, LineCollection(lines, colors=colours, linewidths=weights, linestyles=dashes):
        each.set(joinstyle="miter", capstyle="projecting", clip_on=False, snap=False)
        axes.add_collection(each, autolim=False).set_transform(transform)


def border(outlines: Sequence[Outline]) -> list[Floats]:
    """The border of the area that the rectangles cover, as (2, 2) pieces: x and y of each end."""
    boxes = _boxes(outlines)
    xs, ys = np.unique(boxes[:, ::2]), np.unique(boxes[:, 1::2])
    # The sides cut the plane into cells. Cell [i, j] ends at ys[i] and xs[j].
    is_covered = np.zeros((len(ys) + 1, len(xs) + 1), bool)
    for (left, right), (top, bottom) in zip(
        xs.searchsorted(boxes[:, ::2]) + 1, ys.searchsorted(boxes[:, 1::2]) + 1, strict=True
    ):
        is_covered[top:bottom, left:right] = True
    # The border turns where an odd number of the four cells around a point are covered. Along any
    # row or column, it runs from the first such corner to the second, and so on.
    is_corner = np.diff(np.diff(is_covered, axis=0), axis=1)
    i, j = np.concatenate([np.argwhere(is_corner), np.argwhere(is_corner.T)[:, ::-1]]).T
    return list(np.column_stack([xs[j], ys[i]]).reshape(-1, 2, 2))


def _boxes(outlines: Sequence[Outline]) -> Floats:
    """(outlines, 4): left, top, right and bottom."""
    return np.array([(o.col, o.row, o.col + o.width, o.row + o.height) for o in outlines])


def corners_of(outline: Outline) -> Floats:
    """(5, 2): x and y, with the first corner again at the end."""
    half = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j, -1 - 1j]) / 2
    offsets = half.real * outline.width + 1j * half.imag * outline.height
    centre = outline.col + outline.width / 2 + 1j * (outline.row + outline.height / 2)
    turned = centre + offsets * np.exp(1j * np.radians(outline.angle))
    return np.stack([turned.real, turned.imag], axis=1)


def draw_numbers(
    axes: Axes, transform: Transform, panel: Panel, zoom: float, styles: Styles
) -> None:
    style = styles.title._replace(size=NUMBER_SIZE * styles.em, colour="#FFFFFF")
    for index, place in number_places(panel, style._replace(size=style.size / zoom)).items():
        (x, y), number = (place[:2] + place[2:]) / 2, panel.outlines[index].text
        # The rim is a text of its own, so that the number stays text in SVG and PDF.
        for effects in [Stroke(linewidth=style.size / 4, foreground=HALO)], []:
            text = axes.text(x, y, number, transform=transform, **style.keywords(number))
            text.set(ha="center", va="center_baseline", path_effects=effects)


def number_places(panel: Panel, style: Style) -> dict[int, Floats]:
    """By each outline's index, a box for its text that is clear of every other text.

    A box is left, top, right and bottom, in or beside one of the outline's corners. An outline
    with no free corner gets none.

    style : its size is in the panel's pixels
    """
    room, boxes = np.array(panel.pixels.shape[1::-1]), _boxes(panel.outlines)
    taken: dict[int, Floats] = {}
    for index, outline in sorted(enumerate(panel.outlines), key=lambda each: not each[1].bold):
        across, down = style.width(outline.text) + style.size / 2, style.line + style.size / 3
        left, top, right, bottom = boxes[index]
        inside = [(x, y) for y in (top, bottom - down) for x in (left, right - across)]
        outside = [(x, y) for y in (top - down, bottom) for x in (left, right - across)]
        outside += [(x, y) for x in (left - across, right) for y in (top, bottom - down)]
        fits = across <= outline.width and down <= outline.height
        starts = np.array(inside + outside if fits else outside + inside)
        places = np.hstack([starts, starts + np.array([across, down])])
        is_free = (starts >= 0).all(axis=1) & (places[:, 2:] <= room).all(axis=1)
        is_free &= ~_overlaps(places, np.reshape([*taken.values()], (-1, 4))).any(axis=1)
        if outline.text and is_free.any():
            # The fewer other outlines it touches, the plainer it is whose number this is.
            touched = _overlaps(places[is_free], np.delete(boxes, index, axis=0)).sum(axis=1)
            taken[index] = places[is_free][touched.argmin()]
    return taken


def _overlaps(boxes: Floats, others: Floats) -> Bools:
    """(boxes, others), for rows of left, top, right and bottom."""
    meets = (boxes[:, None, :2] < others[:, 2:] - 1e-9) & (
        others[:, :2] < boxes[:, None, 2:] - 1e-9
    )
    return np.asarray(meets.all(axis=2))

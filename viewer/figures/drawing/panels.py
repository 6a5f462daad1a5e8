"""A Panel and its colour bar as marks."""

import numpy as np

from patchlens.viewer.figures.colours import HALO, rgb
from patchlens.viewer.figures.drawing.marks import (
    FAINT,
    Block,
    Piece,
    Pixels,
    Shape,
    apart,
    corners,
    stacked,
)
from patchlens.viewer.figures.drawing.text import Style, Styles
from patchlens.viewer.figures.panel import Outline, Panel, Scale

TAG_SIZE = 0.7  # of the font's size
HAIRLINE = 0.3


def aspect(panel: Panel) -> float:
    """Its width over its height."""
    return panel.pixels.shape[1] / panel.pixels.shape[0]


def panel_piece(panel: Panel, width: float, height: float, styles: Styles) -> Piece:
    """A large panel, at most `height` high, under its title and over its colour bar."""
    name, _, rest = panel.title.partition(" · ")
    head = stacked(width, [styles.heading.block(name, width), styles.note.block(rest, width)])
    picture = picture_block(panel, min(width, height * aspect(panel)), styles, least_side=1.5)
    body = stacked(width, [picture])
    if panel.scale:
        bar = max(picture.width, min(width, 13 * styles.em))
        body.append(colour_bar(panel.scale, bar, styles), styles.em / 2)
    return Piece(head, body)


def picture_block(panel: Panel, width: float, styles: Styles, least_side: float = 3) -> Block:
    """The pixels with their overlays.

    least_side : of an outline that has room for its text, in heights of that text
    """
    zoom = width / panel.pixels.shape[1]
    block = Block(width, width / aspect(panel))
    block.put(Pixels(panel.pixels, width, block.height))
    # A pale picture would otherwise melt into the paper.
    frame = corners(0, 0, width, block.height)
    block.put(Shape(frame, FAINT, HAIRLINE, closed=True, on_dots=True))
    for ends, colour, weight in panel.strokes:
        block.put(Shape(apart(ends.reshape(-1, 2, 2) * zoom), colour, weight * zoom))
    for outline in sorted(panel.outlines, key=lambda each: each.bold):
        for shape in _outline_shapes(outline, zoom):
            block.put(shape)
    _put_tags(block, panel, zoom, TAG_SIZE * styles.em, least_side)
    return block


def colour_bar(scale: Scale, width: float, styles: Styles) -> Block:
    style, bar = styles.small, Block(width, 0.7 * styles.em)
    bar.put(Pixels(scale.ramp[None], width, bar.height))
    bar.put(Shape(corners(0, 0, width, bar.height), FAINT, HAIRLINE, closed=True, on_dots=True))
    low, middle = style.snug(scale.low, width), style.block(scale.middle, width, "center")
    high, top = style.snug(scale.high, width, "right"), bar.height + styles.em / 5
    # What does not fit on one line goes on the next.
    bar.put(middle, 0, top)
    if 2 * max(low.width, high.width) + style.width(scale.middle) + styles.em > width:
        top = bar.height
    bar.put(low, 0, top)
    is_crowded = low.width + high.width + styles.em / 2 > width
    bar.put(high, width - high.width, bar.height if is_crowded else top)
    return bar


def ink_on(colour: str) -> str:
    """Black or white, whichever is read more easily on `colour`."""
    return "#000000" if rgb(colour) @ np.array([0.3, 0.59, 0.11]) > 130 else "#FFFFFF"


def _outline_shapes(outline: Outline, zoom: float) -> list[Shape]:
    points = corners(outline.col, outline.row, outline.width, outline.height) * zoom
    if outline.angle:
        cos, sin = np.cos(np.radians(outline.angle)), np.sin(np.radians(outline.angle))
        centre = points.mean(axis=0)
        points = centre + (points - centre) @ np.array([[cos, sin], [-sin, cos]])
    side = min(outline.width, outline.height) * zoom
    weight = min(0.8, max(0.55, side / 16)) * (1 + outline.bold)
    shape = Shape(points, closed=True, on_dots=not outline.angle)
    inside = [shape._replace(fill=outline.colour, opacity=outline.fill)] if outline.fill else []
    return [
        *inside,
        shape._replace(line=HALO, width=weight + 0.5, opacity=0.45),
        shape._replace(line=outline.colour, width=weight, dashed=outline.dashed),
    ]


def _put_tags(block: Block, panel: Panel, zoom: float, size: float, least_side: float) -> None:
    """Each outline's text on a plate, in the first of its corners that no other plate covers."""
    taken: list[tuple[float, float, float]] = []
    height = Style(size).line
    for outline in sorted(panel.outlines, key=lambda each: not each.bold):
        left, top, across, down = (
            zoom * each for each in (outline.col, outline.row, outline.width, outline.height)
        )
        if not outline.text or (min(across, down) < least_side * size and not outline.bold):
            continue
        style = Style(size, ink_on(outline.colour))
        width = style.width(outline.text) + 0.1 * size
        ys = (top, top + down - height) if width <= across else (top - height, top + down)
        for x, y in ((x, y) for y in ys for x in (left, left + across - width)):
            inside = 0 <= x <= block.width - width + 1e-6 and 0 <= y <= block.height - height + 1e-6
            if inside and all(
                abs(y - other_y) >= height or x >= end or x + width <= start
                for start, end, other_y in taken
            ):
                taken.append((x, x + width, y))
                block.put(Shape(corners(x, y, width, height), fill=outline.colour, closed=True))
                block.put(style.block(outline.text, width, "center"), x, y)
                break

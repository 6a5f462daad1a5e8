"""A Matrix as marks."""

import numpy as np

from patchlens.viewer.figures import colours
from patchlens.viewer.figures.drawing.marks import (
    FAINT,
    Block,
    Piece,
    Pixels,
    Shape,
    centred,
    corners,
)
from patchlens.viewer.figures.drawing.panels import HAIRLINE, colour_bar, ink_on
from patchlens.viewer.figures.drawing.text import LEADING, Style, Styles
from patchlens.viewer.figures.panel import Scale
from patchlens.viewer.figures.sheet import Matrix

SMALLEST_TEXT, LEGIBLE = 3.0, 5.0  # points
RAMP = colours.SEQUENTIAL


def matrix_piece(matrix: Matrix, width: float, height: float, styles: Styles) -> Piece:
    """Names that have no room beside their rows are numbered, and listed under the matrix."""
    em, count, names = styles.em, len(matrix.names), list(matrix.names)
    most_margin, key = min(width / 3, 12 * em), ""

    def fitted(names: list[str]) -> tuple[float, Style]:
        """The side of a cell, and the style of a name that is no higher."""
        margin = max(styles.small.snug(name, most_margin).width for name in names)
        cell = min(width - margin - 3 * em, max(height, count * 2 * em)) / count
        return cell, Style(min(styles.small.size, cell / LEADING))

    cell, style = fitted(names)
    is_cramped = style.size < LEGIBLE and max(map(len, names)) > 4
    if is_cramped or any(style.block(name, most_margin).height > cell + 1e-6 for name in names):
        key = "; ".join(f"{place}:\u00a0{name}" for place, name in enumerate(names, 1))
        names = [str(place) for place in range(1, count + 1)]
        cell, style = fitted(names)
    room = max(style.snug(name, most_margin).width for name in names)
    side = cell * count
    row_label = styles.small.turned(matrix.row_label, side)
    left = row_label.width + room + 0.8 * em

    body = Block(width)
    body.put(row_label)
    body.put(_cells(matrix, cell, styles.small.size), left)
    for place, name in enumerate(names):
        label = style.block(name, room, "right")
        body.put(label, left - em / 3 - label.width, (place + 0.5) * cell - label.height / 2)
        fits_flat = room <= cell - em / 4
        under = (
            style.block(name, cell, "center") if fits_flat else style.turned(name, room, "right")
        )
        body.put(under, left + (place + 0.5) * cell - under.width / 2, side + em / 3)
    body.append(styles.small.block(matrix.column_label, side, "center"), em / 4, left)
    body.append(colour_bar(Scale("0", "% of the row", "100", RAMP), side, styles), em / 2, left)
    body = centred(body, left + side)
    for text in key, matrix.note:
        body.append(styles.note.block(text, width), em / 2)
    return Piece(styles.heading.block(matrix.title, width), body)


def _cells(matrix: Matrix, cell: float, most_size: float) -> Block:
    counts, side = matrix.counts, cell * len(matrix.counts)
    shades = matrix.shades
    block = Block(side, side)
    block.put(Pixels(shades, side, side))
    block.put(Shape(corners(0, 0, side, side), FAINT, HAIRLINE, closed=True, on_dots=True))
    size = min(most_size, cell / LEADING, 0.95 * cell / Style(1).width(f"{counts.max():,}"))
    if size >= SMALLEST_TEXT:
        # Among many classes, zeros would hide the few mistakes.
        for row, col in np.argwhere((counts > 0) | (len(counts) <= 6)).tolist():
            style = Style(size, ink_on("#" + shades[row, col].tobytes().hex()))
            label = style.block(f"{counts[row, col]:,}", cell, "center")
            block.put(label, col * cell, (row + 0.5) * cell - label.height / 2)
    return block

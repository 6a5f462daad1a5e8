"""A Matrix on an Axes, over its colour bar."""

from math import ceil

import numpy as np
from matplotlib.axes import Axes

from patchlens.viewer.figures.colours import SEQUENTIAL
from patchlens.viewer.figures.drawing.marks import INK, RULE, Area, Block
from patchlens.viewer.figures.drawing.panels import colour_bar, show_pixels
from patchlens.viewer.figures.drawing.text import LEADING, Style, Styles
from patchlens.viewer.figures.panel import Scale
from patchlens.viewer.figures.sheet import Matrix

SMALLEST_TEXT, LEGIBLE = 3.0, 5.0  # points
PAD = 2.5


def matrix_block(matrix: Matrix, width: float, height: float, styles: Styles) -> Block:
    """Names that have no room beside their rows are numbered, and listed under the matrix."""
    em, small, count, key = styles.em, styles.small, len(matrix.names), ""

    def fitted(names: list[str]) -> tuple[float, Style, list[list[str]]]:
        """The side of a cell, the style of a name that is no higher, and each name's lines."""
        most = min(width / 3, 12 * em)
        margin = max(small.widest(small.wrapped(name, most)) for name in names)
        cell = min(width - margin - 3 * em, max(height, count * 2 * em)) / count
        style = small._replace(size=min(small.size, max(SMALLEST_TEXT, cell / LEADING)))
        return cell, style, [style.wrapped(name, most) for name in names]

    cell, style, names = fitted(list(matrix.names))
    is_cramped = style.size < LEGIBLE and max(map(len, matrix.names)) > 4
    if is_cramped or max(map(len, names)) > max(1, cell / style.line):
        key = "; ".join(f"{index}:\u00a0{name}" for index, name in enumerate(matrix.names, 1))
        cell, style, names = fitted([str(index) for index in range(1, count + 1)])
    side, margin = cell * count, max(map(style.widest, names))
    is_flat = margin <= cell - em / 4
    up, along = small.wrapped(matrix.row_label, side), small.wrapped(matrix.column_label, side)

    def draw(axes: Axes) -> None:
        show_pixels(axes, styles.toned(matrix.shades), matrix.counts.shape, side)
        axes.spines[:].set(linewidth=RULE, color=INK)
        axes.tick_params(length=0, pad=PAD)
        step = ceil(style.line / cell - 1e-6)
        places, texts = np.arange(0.5, count, step), ["\n".join(each) for each in names[::step]]
        axes.set_yticks(places, texts, **style.keywords(*texts))
        axes.set_xticks(places, texts, rotation=0 if is_flat else 90, **style.keywords(*texts))
        axes.set_ylabel("\n".join(up), labelpad=PAD, **small.keywords(*up))
        axes.set_xlabel("\n".join(along), labelpad=PAD, **small.keywords(*along))
        _draw_counts(axes, matrix, cell, small)

    left = len(up) * small.line + margin + 2 * PAD
    left += max(0, width - left - side) / 2
    block = Block(width)
    block.put(Area(side, side, draw), left)
    block.height += max(map(len, names)) * style.line if is_flat else margin
    block.height += 2 * PAD + len(along) * small.line
    scale = Scale("0", "% of the true class", "100", SEQUENTIAL)
    block.append(colour_bar(scale, side, styles), em / 2, left)
    block.append(styles.note.block(key, width), em / 2)
    return block


def _draw_counts(axes: Axes, matrix: Matrix, cell: float, style: Style) -> None:
    counts, rates = matrix.counts, matrix.rates
    size = min(style.size * min(1, 0.95 * cell / style.width(f"{counts.max():,}")), cell / LEADING)
    # Among many classes, zeros would hide the few mistakes.
    shown = ((counts > 0) | (len(counts) <= 6)) & (size >= SMALLEST_TEXT)
    for row, col in np.argwhere(shown).tolist():
        look = style._replace(
            size=size, colour="#FFFFFF" if rates[row, col] > 0.55 else INK
        ).keywords()
        axes.text(col + 0.5, row + 0.5, f"{counts[row, col]:,}", ha="center", va="center", **look)

"""A Sheet laid out at a size. Text keeps its size, and pictures and plots give way."""

from collections.abc import Sequence
from math import ceil, inf, sqrt

from patchlens.core.errors import InputError
from patchlens.viewer.figures.chart import Chart
from patchlens.viewer.figures.drawing.charts import chart_piece
from patchlens.viewer.figures.drawing.galleries import gallery_block
from patchlens.viewer.figures.drawing.marks import MM, Block, Piece, stacked
from patchlens.viewer.figures.drawing.matrices import matrix_piece
from patchlens.viewer.figures.drawing.panels import aspect, panel_piece
from patchlens.viewer.figures.drawing.text import Styles
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.sheet import Gallery, Part, Sheet

MARGIN = 1.5 * MM
PAGE_HEIGHT = 235 * MM
LEAST_WIDTH, GAP = 16, 2  # of a figure, and between the parts of a row; in font sizes
ZOOMS = (1.0, 0.85, 0.7, 0.6, 0.5)  # of pictures and plots, tried in turn until the sheet fits
FILLING_ZOOMS = (3.0, 2.4, 2.0, 1.7, 1.45, 1.3, 1.15, *ZOOMS, 0.4, 0.3)  # for a given height


def arrange(sheet: Sheet, layout: Layout) -> Block:
    if layout.width_mm * MM < LEAST_WIDTH * layout.font_size:
        raise InputError(
            f"Text of {layout.font_size:g} points needs a figure at least "
            f"{ceil(LEAST_WIDTH * layout.font_size / MM)} mm wide. Widen it, or use a smaller font."
        )
    if layout.height_mm is None:
        for zoom in ZOOMS:
            if (page := _page(sheet, layout, zoom)).height <= PAGE_HEIGHT:
                return page
        # No page holds it, so nothing is won by making it hard to read.
        return _page(sheet, layout, ZOOMS[2])
    for zoom in FILLING_ZOOMS:
        spare = layout.height_mm * MM - (page := _page(sheet, layout, zoom)).height
        if spare >= 0:
            return Block(page.width, layout.height_mm * MM, [(0, spare / 2, page)])
    raise InputError(
        f"This figure needs a height of at least {ceil(page.height / MM)} mm. "
        "Make it higher or wider, use a smaller font, or show less."
    )


def _page(sheet: Sheet, layout: Layout, zoom: float) -> Block:
    styles = Styles.of(layout.font_size)
    width = layout.width_mm * MM - 2 * MARGIN
    content = Block(width)
    content.append(styles.title.block(sheet.title, width))
    gap = 0.7 * styles.em
    for section in sheet.sections:
        if isinstance(section, Gallery):
            blocks = [gallery_block(section, width, zoom, styles)]
        else:
            lines = _lines(section.parts, width, styles.em)
            blocks = [_line_block(line, width, zoom, styles) for line in lines]
        for block in blocks:
            content.append(block, gap)
            gap = 1.3 * styles.em
    paragraphs = (styles.note.block(text, width) for text in sheet.note.split("\n"))
    content.append(stacked(width, paragraphs, styles.em / 4), styles.em)
    return Block(width + 2 * MARGIN, content.height + 2 * MARGIN, [(MARGIN, MARGIN, content)])


def _least_width(part: Part, em: float) -> float:
    if isinstance(part, Panel):
        return em * max(11, 12 * sqrt(aspect(part)))
    return em * (19 if isinstance(part, Chart) else max(20, 10 + 1.6 * len(part.names)))


def _lines(parts: Sequence[Part], width: float, em: float) -> list[list[Part]]:
    """The parts on the fewest lines that hold them, filled about equally."""

    def filled(room: float) -> list[list[Part]]:
        lines: list[list[Part]] = []
        used = inf
        for part in parts:
            need = _least_width(part, em)
            if used + need > room:
                lines.append([])
                used = 0
            lines[-1].append(part)
            used += need + GAP * em
        return lines

    return min((filled(width * tenths / 10) for tenths in range(5, 11)), key=len)


def _line_block(parts: Sequence[Part], width: float, zoom: float, styles: Styles) -> Block:
    """Panels take the width that they need, and plots share the rest."""
    em, gap = styles.em, GAP * styles.em
    room = width - gap * (len(parts) - 1)
    least = [_least_width(part, em) for part in parts]
    plots = sum(not isinstance(part, Panel) for part in parts)
    usual = room / len(parts) * (0.55 if plots == len(parts) else 0.75 if plots else 1.5)
    height = max(6 * em, zoom * min(max(usual, 38 * MM), (70 if plots else 80) * MM))
    widths = {
        place: min(room * least[place] / sum(least), max(height * aspect(part), 14 * em))
        for place, part in enumerate(parts)
        if isinstance(part, Panel)
    }
    if widths and plots:
        # A plot beside a flat picture need not tower over it.
        tallest = max(
            widths[at] / aspect(part) for at, part in enumerate(parts) if isinstance(part, Panel)
        )
        height = min(height, max(tallest, 40 * MM * zoom, 6 * em))
    spare = room - sum(widths.values())
    pieces = [
        _piece(part, widths.get(place) or spare / plots, height, styles)
        for place, part in enumerate(parts)
    ]
    line, x = Block(width), 0 if plots else spare / 2
    top = max(head.height for head, _ in pieces)
    for head, body in pieces:
        line.put(head, x)
        line.put(body, x, top + (em / 3 if top else 0))
        x += body.width + gap
    return line


def _piece(part: Part, width: float, height: float, styles: Styles) -> Piece:
    if isinstance(part, Panel):
        return panel_piece(part, width, height, styles)
    if isinstance(part, Chart):
        return chart_piece(part, width, height, styles)
    return matrix_piece(part, width, height, styles)

"""A Sheet laid out at a size. Text keeps its size, and pictures and plots are scaled to fit."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import count, groupby
from math import ceil, inf, sqrt

import numpy as np

from patchlens.core.errors import InputError
from patchlens.viewer.figures.chart import Chart
from patchlens.viewer.figures.drawing.charts import chart_block
from patchlens.viewer.figures.drawing.galleries import few_panels, gallery_block
from patchlens.viewer.figures.drawing.marks import MM, Block, stacked
from patchlens.viewer.figures.drawing.matrices import matrix_block
from patchlens.viewer.figures.drawing.panels import aspect, bar_width, panel_block
from patchlens.viewer.figures.drawing.text import Styles
from patchlens.viewer.figures.editing import shortened
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.sheet import Gallery, Matrix, Part, Sheet

MARGIN = 1.5 * MM
PAGE_HEIGHT = 235 * MM
LEAST_WIDTH, GAP = 16, 1.5  # of a figure, and between the parts of a line; in font sizes
INDENT, WIDEST_TEXT = 1.3, 16  # after a part's letter, and of a title that is kept on one line
# Of the width of a figure. Longer labels wrap, so that a plot still fits beside the picture.
WIDEST_BAR = 0.345
ZOOMS = (1.0, 0.85, 0.7, 0.6, 0.5)  # of pictures and plots, tried in turn until the sheet fits
FILLING_ZOOMS = (3.0, 2.4, 2.0, 1.7, 1.45, 1.3, 1.15, *ZOOMS, 0.4, 0.3)  # for a given height
MOST_KEPT = 200  # panels in a group that is cut


def arrange(sheet: Sheet, layout: Layout) -> Block:
    if layout.width_mm * MM < LEAST_WIDTH * layout.font_size:
        raise InputError(
            f"Text of {layout.font_size:g} points needs a figure at least "
            f"{ceil(LEAST_WIDTH * layout.font_size / MM)} mm wide. Widen it, or use a smaller font."
        )
    if layout.height_mm is None:
        return _within_page(sheet, layout)
    for zoom in FILLING_ZOOMS:
        spare = layout.height_mm * MM - (page := _page(sheet, layout, zoom)).height
        if spare >= 0:
            return Block(page.width, layout.height_mm * MM, [(0, spare / 2, page)])
    raise InputError(
        f"This figure needs a height of at least {ceil(page.height / MM)} mm. "
        "Make it higher or wider, use a smaller font, or show less."
    )


def _within_page(sheet: Sheet, layout: Layout) -> Block:
    """Shrunk until it fits a page, and if that is not enough, with shorter galleries."""
    for zoom in ZOOMS:
        if (page := _page(sheet, layout, zoom)).height <= PAGE_HEIGHT:
            return page

    def height_with(most: int) -> float:
        return _page(shortened(sheet, most), layout, ZOOMS[-1]).height

    if most := bisect_right(range(1, MOST_KEPT + 1), PAGE_HEIGHT, key=height_with):
        return _within_page(shortened(sheet, most), layout)
    # It fits a page in no way, so use a zoom at which it is easy to read.
    return _page(shortened(sheet, 1), layout, ZOOMS[2])


def _page(sheet: Sheet, layout: Layout, zoom: float) -> Block:
    styles, width = Styles.of(layout), layout.width_mm * MM - 2 * MARGIN
    letters = (chr(ord("a") + index) if len(sheet.parts) > 1 else "" for index in count())
    content, notes = Block(width), []
    for line in _lines(sheet, width, styles):
        own = [next(letters) for _ in line]
        content.append(
            _line_block(line, own, width, zoom, styles, len(sheet.parts) == 1), 1.1 * styles.em
        )
        for letter, part in zip(own, line, strict=True):
            if isinstance(part, Chart | Matrix) and part.note:
                note = part.note.rstrip(".") + "."
                notes.append(f"({letter})\u00a0{note}" if letter else note)
    if layout.caption == "shown":
        text = " ".join(filter(None, [*sheet.note.split("\n"), *notes]))
        caption = [styles.title.block(sheet.title, width), styles.note.block(text, width)]
        content.append(stacked(width, caption), 1.1 * styles.em)
    return Block(width + 2 * MARGIN, content.height + 2 * MARGIN, [(MARGIN, MARGIN, content)])


def _pictures(part: Part) -> Sequence[Panel]:
    """The pictures that stand side by side in a part whose width follows its height."""
    if isinstance(part, Gallery):
        return few_panels(part)
    return [part] if isinstance(part, Panel) else []


def _takes_line(part: Part) -> bool:
    return isinstance(part, Gallery) and not few_panels(part)


def _details(part: Part) -> str:
    return " · ".join(part.details) if isinstance(part, Panel | Gallery) else ""


def _text_width(part: Part, styles: Styles) -> float:
    """The width at which its title and its colour bar's labels do not wrap, within reason."""
    em, scale = styles.em, part.scale if isinstance(part, Panel | Gallery) else None
    title = INDENT * em + styles.plain.width(part.title)
    bar = min(bar_width(scale, styles), WIDEST_BAR * styles.layout.width_mm * MM) if scale else 0
    return min(max(6 * em, title, bar), WIDEST_TEXT * em)


def _least_width(part: Part, styles: Styles) -> float:
    if isinstance(part, Matrix):
        ems = max(20, 10 + 1.6 * len(part.names))
    elif isinstance(part, Chart):
        ems = min(max(17, 5 + styles.small.width(part.x.label) / styles.em), 24)
    elif isinstance(part, Panel):
        ems = max(8.5, 10 * sqrt(aspect(part)))
    else:
        ems = sum(8 * sqrt(aspect(panel)) for panel in few_panels(part))
    return max(ems * styles.em, _text_width(part, styles))


def _lines(sheet: Sheet, width: float, styles: Styles) -> list[list[Part]]:
    """A long gallery takes a line. The other parts share as few lines as they can, evenly."""
    starts = [sheet.parts.get(name) for name in sheet.breaks]

    def filled(run: list[Part], room: float) -> list[list[Part]]:
        lines: list[list[Part]] = []
        used = inf
        for part in run:
            need = _least_width(part, styles)
            if used + need > room or part in starts:
                lines.append([])
                used = 0
            lines[-1].append(part)
            used += need + GAP * styles.em
        return lines

    lines = []
    for takes_line, group in groupby(sheet.parts.values(), _takes_line):
        run, rooms = list(group), [0] if takes_line else [width * n / 10 for n in range(5, 11)]
        fewest = min((filled(run, room) for room in rooms), key=len)
        lines += fewest
    return lines


def _sizes(
    parts: Sequence[Part], width: float, zoom: float, styles: Styles, is_whole_figure: bool
) -> tuple[list[float], float]:
    """Each part's width, and the height of them all. Plots share the width that pictures leave."""
    em = styles.em
    room = width - GAP * em * (len(parts) - 1)
    pictured = [part for part in parts if _pictures(part)]
    plots = [part for part in parts if not _pictures(part)]
    if any(isinstance(part, Chart) and not part.is_square for part in parts):
        height = min(room * (0.3 + 0.1 / len(parts) if pictured else 0.6 / len(parts)), 62 * MM)
    elif is_whole_figure and len(_pictures(parts[0])) > 1:
        height = 0.6 * PAGE_HEIGHT
    else:
        height = min(2 * room / len(parts), 75 * MM)
    height = max(6 * em, zoom * max(height, 36 * MM))
    left = room - sum(_least_width(part, styles) for part in plots)
    shapes = np.array([sum(map(aspect, _pictures(part))) for part in pictured])
    least = np.minimum([_text_width(part, styles) for part in pictured], room)
    # A picture grows a little, to be as wide as its colour bar.
    height = np.clip((least / shapes).max(initial=0), height, 1.25 * height)
    while np.maximum(height * shapes, least).sum() > max(left, least.sum()) and height > 1:
        height *= 0.99
    taken = np.maximum(height * shapes, least).tolist()
    own, spare = iter(taken), left - sum(taken)
    widths = [
        next(own) if _pictures(part) else _least_width(part, styles) + spare / len(plots)
        for part in parts
    ]
    if not plots:
        # Room that is left over goes to the details under the titles, so that they wrap less.
        widths = [
            np.clip(
                INDENT * em + styles.note.width(_details(part)),
                own,
                own + max(spare, 0) / len(parts),
            )
            for part, own in zip(parts, widths, strict=True)
        ]
    # A plot beside a flat picture keeps a height at which it can be read.
    return widths, max(height, 6 * em, 30 * MM * zoom) if plots else height


def _line_block(
    parts: Sequence[Part],
    letters: Sequence[str],
    width: float,
    zoom: float,
    styles: Styles,
    is_whole_figure: bool,
) -> Block:
    """The parts side by side, starting level under titles and legends of any height."""
    widths, height = _sizes(parts, width, zoom, styles, is_whole_figure)
    pieces = []
    for part, letter, own in zip(parts, letters, widths, strict=True):
        head = _head(letter, part, own, styles)
        if isinstance(part, Chart):
            legend, body = chart_block(part, own, height, styles)
            head.height += legend
        elif isinstance(part, Panel):
            body = panel_block(part, own, height, styles)
        elif isinstance(part, Matrix):
            body = matrix_block(part, own, height, styles)
        else:
            body = gallery_block(part, own, zoom, styles)
        pieces.append((head, body))
    gap, top = GAP * styles.em, max(head.height for head, _ in pieces)
    line, x = Block(width), (width + gap - sum(widths) - gap * len(parts)) / 2
    for head, body in pieces:
        line.put(head, x)
        line.put(body, x, top + (styles.em / 4 if top else 0))
        x += body.width + gap
    return line


def _head(letter: str, part: Part, width: float, styles: Styles) -> Block:
    """A part's letter and title. Its details are set smaller."""
    indent, head = INDENT * styles.em if letter else 0, Block(width)
    head.put(styles.title.block(letter, width))
    head.put(styles.plain.block(part.title, width - indent), indent)
    head.append(styles.note.block(_details(part), width - indent), x=indent)
    return head

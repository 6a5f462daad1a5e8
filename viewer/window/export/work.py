"""What the export dialog asks of its worker thread. matplotlib is first imported here."""

import io
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from PIL import Image
from PyQt6.QtGui import QImage

from patchlens.core.storage.tables import write_table
from patchlens.viewer.figures.layout import PRINT_DPI, SCREEN_DPI, Layout
from patchlens.viewer.figures.numbers import arrays_of, table_of
from patchlens.viewer.figures.tables import TABLE_WRITERS
from patchlens.viewer.figures.writing import DRAWN, Draft

MOST_LINES = 200  # of numbers in a preview
MOST_DOTS = 8_000_000  # of a preview, before it is shrunk to the screen


class Request(NamedTuple):
    draft: Draft
    choices: Any
    layout: Layout
    form: str


class Shown(NamedTuple):
    """A picture, the bytes of a GIF, or text."""

    content: QImage | bytes | str
    summary: str


def previews(request: Request, width: int) -> Iterator[Shown]:
    """What would be written, at most `width` dots wide. An animation's first frame comes early."""
    draft, choices, layout, form = request
    if form not in DRAWN:
        yield _numbers(request)
        return
    from patchlens.viewer.figures.drawing import rendering

    sheets = draft.frames(choices, layout) if form == "gif" else [draft.sheet(choices, layout)]
    figure = rendering.figure_of(rendering.page_of(sheets[0], layout))
    wide, high = figure.get_size_inches().tolist()
    summary = f"{wide * 25.4:.0f} × {high * 25.4:.0f} mm"
    dpi = min(2 * width / wide, (MOST_DOTS / wide / high) ** 0.5)
    if form in ("png", "gif"):
        written = layout.dpi or (SCREEN_DPI if form == "gif" else PRINT_DPI)
        across, down = rendering.dots_of(figure, written, len(sheets))
        summary += f", {across:,} × {down:,} dots at {written} dpi"
        dpi = min(dpi, written)
    summary += f", {len(sheets)} frames. " if form == "gif" else ". "
    summary += rendering.font_note(figure)
    picture = rendering.bitmap(figure, dpi)
    picture.thumbnail((width, picture.height), Image.Resampling.LANCZOS)
    yield Shown(_to_qt(picture), summary)
    if form == "gif":
        yield Shown(rendering.animation(sheets, layout), summary)


def for_clipboard(request: Request) -> QImage | str:
    """The figure as a bitmap, or its numbers as text."""
    draft, choices, layout, form = request
    if form in TABLE_WRITERS:
        return draft.table_text(choices, layout, form)
    if form not in DRAWN:
        write_table(text := io.StringIO(), *table_of(draft.numbers(choices, layout)))
        return text.getvalue()
    from patchlens.viewer.figures.drawing import rendering

    dpi = layout.dpi or PRINT_DPI
    sheet = draft.frames(choices, layout)[0] if form == "gif" else draft.sheet(choices, layout)
    image = _to_qt(rendering.bitmap(rendering.figure_of(rendering.page_of(sheet, layout)), dpi))
    image.setDotsPerMeterX(round(dpi / 0.0254))
    image.setDotsPerMeterY(round(dpi / 0.0254))
    return image


def _numbers(request: Request) -> Shown:
    draft, choices, layout, form = request
    if form in TABLE_WRITERS:
        return Shown(draft.table_text(choices, layout, form), "The whole table.")
    sheet = draft.numbers(choices, layout)
    if form == "npz":
        arrays = arrays_of(sheet)
        lines = (f"{name}  {array.shape}" for name, array in islice(arrays.items(), MOST_LINES))
        return Shown("\n".join(lines), f"{len(arrays):,} arrays, by name and shape.")
    header, rows = table_of(sheet)
    write_table(text := io.StringIO(), header, islice(rows, MOST_LINES))
    return Shown(text.getvalue(), f"The table's beginning, up to {MOST_LINES} rows.")


def _to_qt(picture: Image.Image) -> QImage:
    width, height = picture.size
    return QImage(picture.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888).copy()

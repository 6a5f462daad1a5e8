"""What the export dialog asks of its worker thread. matplotlib is first imported here."""

import gc
import io
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from PIL import Image
from PyQt6.QtGui import QImage

from patchlens.core.storage.tables import write_table
from patchlens.viewer.figures.layout import PRINT_DPI, SCREEN_DPI, Layout
from patchlens.viewer.figures.numbers import arrays_of, table_of
from patchlens.viewer.figures.writing import Draft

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
    if form in ("csv", "npz"):
        yield _numbers(request)
        return
    from patchlens.viewer.figures.drawing import rendering
    from patchlens.viewer.figures.drawing.marks import MM

    _spare_the_collector()
    sheets = draft.frames(choices) if form == "gif" else [draft.sheet(choices)]
    page = rendering.page_of(sheets[0], layout)
    summary = f"{page.width / MM:.0f} × {page.height / MM:.0f} mm"
    dpi = 72 * min(2 * width / page.width, (MOST_DOTS / page.width / page.height) ** 0.5)
    if form in ("png", "gif"):
        written = layout.dpi or (SCREEN_DPI if form == "gif" else PRINT_DPI)
        across, down = rendering.dots_of(page, written, len(sheets))
        summary += f", {across:,} × {down:,} dots at {written} dpi"
        dpi = min(dpi, written)
    summary += f", {len(sheets)} frames. " if form == "gif" else ". "
    summary += rendering.font_note(page)
    picture = rendering.bitmap(page, dpi)
    picture.thumbnail((width, picture.height), Image.Resampling.LANCZOS)
    yield Shown(_to_qt(picture), summary)
    if form == "gif":
        yield Shown(rendering.animation(sheets, layout), summary)


def for_clipboard(request: Request) -> QImage | str:
    """The figure as a bitmap, or its numbers as text."""
    draft, choices, layout, form = request
    if form in ("csv", "npz"):
        write_table(text := io.StringIO(), *table_of(draft.sheet(choices)))
        return text.getvalue()
    from patchlens.viewer.figures.drawing import rendering

    dpi = layout.dpi or PRINT_DPI
    sheet = draft.frames(choices)[0] if form == "gif" else draft.sheet(choices)
    image = _to_qt(rendering.bitmap(rendering.page_of(sheet, layout), dpi))
    image.setDotsPerMeterX(round(dpi / 0.0254))
    image.setDotsPerMeterY(round(dpi / 0.0254))
    return image


@cache
def _spare_the_collector() -> None:
    """A full collection holds the GIL, and would walk all that matplotlib's import has made."""
    gc.freeze()


def _numbers(request: Request) -> Shown:
    sheet = request.draft.sheet(request.choices)
    if request.form == "npz":
        arrays = arrays_of(sheet)
        lines = (f"{name}  {array.shape}" for name, array in islice(arrays.items(), MOST_LINES))
        return Shown("\n".join(lines), f"{len(arrays):,} arrays, by name and shape.")
    header, rows = table_of(sheet)
    write_table(text := io.StringIO(), header, islice(rows, MOST_LINES))
    return Shown(text.getvalue(), f"The table's beginning, up to {MOST_LINES} rows.")


def _to_qt(picture: Image.Image) -> QImage:
    width, height = picture.size
    return QImage(picture.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888).copy()

"""Sheets as matplotlib figures and as files. The same sheet always gives the same bytes."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import RLock
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from patchlens.core.errors import InputError
from patchlens.core.progress import track
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.drawing.arranging import PAGE_HEIGHT, arrange
from patchlens.viewer.figures.drawing.fonts import MAIN, family_of, missing_letters
from patchlens.viewer.figures.drawing.marks import MM, Block, Label
from patchlens.viewer.figures.layout import PRINT_DPI, SCREEN_DPI, TYPEFACES, Layout
from patchlens.viewer.figures.sheet import Sheet

MOST_DOTS = 120_000_000  # of a bitmap, or of all frames of an animation
LONGEST_SIDE = 2**16 - 1  # dots; the limit of GIF
FRAME_MS, PAUSE_MS = 100, 1200
STYLE = {
    "font.sans-serif": [MAIN, "Verdana"],
    "text.hinting": "no_hinting",  # so that text has the same width at every resolution
    "hatch.linewidth": 0.4,
    "svg.fonttype": "none",
    "svg.hashsalt": "patchlens",
    "pdf.fonttype": 42,
}
_lock = RLock()  # matplotlib's settings and fonts are shared by all threads


@contextmanager
def styled() -> Iterator[None]:
    """matplotlib with these settings, whatever the person's own are."""
    with _lock, matplotlib.style.context(["default", STYLE]):
        yield


class PrintFigure(Figure):
    """A Figure that is saved with editable text, and shows itself in a notebook without pyplot."""

    def savefig(self, fname: Any, **options: Any) -> None:
        with styled():
            super().savefig(fname, **{"dpi": PRINT_DPI, **options})

    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png", dpi=SCREEN_DPI)
        return file.getvalue()


def page_of(sheet: Sheet, layout: Layout) -> Block:
    with styled():
        return arrange(sheet, layout)


def figure_of(page: Block) -> Figure:
    """An Axes for each part and each colour bar. Titles and the caption are `texts`."""
    with styled():
        figure = PrintFigure((page.width / 72, page.height / 72), SCREEN_DPI)
        FigureCanvasAgg(figure)
        for x, y, mark in track(list(page.marks()), "Drawing"):
            left, top = x / page.width, 1 - y / page.height
            if isinstance(mark, Label):
                look = mark.style.keywords(mark.text)
                figure.text(left, top, mark.text, horizontalalignment=mark.align, **look)
            else:
                width, height = mark.width / page.width, mark.height / page.height
                mark.draw(figure.add_axes((left, top - height, width, height)))
    return figure


@contextmanager
def drawn(page: Block) -> Iterator[Figure]:
    """`figure_of` for this block only.

    Its artists are then freed one by one. Left in their cycles, they would go in one garbage
    collection, which stops every thread.
    """
    figure = figure_of(page)
    try:
        yield figure
    finally:
        for axes in figure.axes:
            for artist in *axes.get_children(), axes:
                vars(artist).clear()
        vars(figure).clear()


def remarks(figure: Figure, layout: Layout) -> str:
    """What to tell the person about fonts that are missing or a height over a page, or ""."""
    with styled():
        labelled = [axes for axes in figure.axes if axes.axison]
        texts = [*figure.texts, *(text for axes in labelled for text in axes.findobj(Text))]
        missing = "".join(sorted(missing_letters("".join(text.get_text() for text in texts))))
    notes, wanted, used = [], TYPEFACES[layout.typeface][0], family_of(layout.typeface)
    if used != wanted:
        notes.append(f"{wanted} is not installed, so {used} stands in for it.")
    if missing:
        notes.append(
            f"No installed font has {missing[:12]}, so they are drawn as boxes, except in SVG. "
            "Install a font for that script, such as Noto Sans."
        )
    if (height := 72 * figure.get_figheight()) > PAGE_HEIGHT + 1 and layout.height_mm is None:
        notes.append(f"At {height / MM:.0f} mm it is higher than a page. Show less, or widen it.")
    return " ".join(notes)


def dots_of(figure: Figure, dpi: float, frames: int = 1) -> tuple[int, int]:
    """The width and height of its bitmap."""
    width, height = (max(1, round(side * dpi)) for side in figure.get_size_inches().tolist())
    if width * height * frames > MOST_DOTS or max(width, height) > LONGEST_SIDE:
        raise InputError(
            f"{width:,}×{height:,} dots{f' in {frames} frames' if frames > 1 else ''} is over the "
            f"limit of {MOST_DOTS // 10**6} million, and {LONGEST_SIDE:,} on a side. "
            "Use fewer dots per inch or a smaller size."
        )
    return width, height


def bitmap(figure: Figure, dpi: float) -> Image.Image:
    size, inches = dots_of(figure, dpi), figure.get_size_inches()
    figure.set_size_inches(*(np.add(size, 0.01) / dpi))  # matplotlib rounds the size down
    figure.savefig(file := io.BytesIO(), format="rgba", dpi=dpi)
    figure.set_size_inches(*inches)
    return Image.frombuffer("RGBA", size, file.getvalue()).convert("RGB")


def still(figure: Figure, layout: Layout, form: str, recipe: str = "") -> bytes:
    """A PNG, SVG or PDF file, with `recipe` as its description."""
    file = io.BytesIO()
    if form == "png":
        info, dpi = PngInfo(), layout.dpi or PRINT_DPI
        info.add_text("Description", recipe)
        bitmap(figure, dpi).save(file, "png", dpi=(dpi, dpi), pnginfo=info)
        return file.getvalue()
    metadata = {
        "svg": {"Description": recipe, "Date": None},
        "pdf": {"Subject": recipe, "CreationDate": None},
    }[form]
    figure.savefig(file, format=form, metadata={"Creator": "patchlens", **metadata})
    return file.getvalue()


def animation(sheets: Sequence[Sheet], layout: Layout) -> bytes:
    """A GIF that rests on its first and last frames."""
    dpi, palette = layout.dpi or SCREEN_DPI, _palette()
    pages = [page_of(sheet, layout) for sheet in track(sheets, "Laying out the frames")]
    height, frames = max(page.height for page in pages), []
    for page in track(pages, "Drawing the frames"):
        with drawn(Block(page.width, height, page.contents)) as figure:
            dots_of(figure, dpi, len(pages))
            frames.append(bitmap(figure, dpi).quantize(palette=palette, dither=Image.Dither.NONE))
    waits = [FRAME_MS if len(frames) > 16 else PAUSE_MS // 2] * len(frames)
    waits[0] = waits[-1] = PAUSE_MS
    file, later = io.BytesIO(), track(frames[1:], "Packing the frames")
    frames[0].save(
        file, "gif", save_all=True, append_images=later, duration=waits, loop=0, optimize=False
    )
    return file.getvalue()


def _palette() -> Image.Image:
    """The colour bar's shades, and inks fading to white. All frames share it, against flicker."""
    # Pillow matches colours only to 6 bits, so no other shade may come close to white.
    inks = {
        "#000000": 32,
        colours.GREEN: 24,
        colours.PINK: 16,
        colours.FOR: 14,
        colours.AGAINST: 14,
    }
    fades = [np.linspace(colours.rgb(ink), (255, 255, 255), count) for ink, count in inks.items()]
    shades = np.concatenate([colours.DIVERGING[1::2], *fades]).round().astype(np.uint8)
    image = Image.new("P", (1, 1))
    image.putpalette(shades.tobytes())
    return image

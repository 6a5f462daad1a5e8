"""Sheets as bitmaps and as the bytes of files. The same sheet always gives the same bytes."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from threading import RLock
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from patchlens.core.errors import InputError
from patchlens.core.progress import track
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.drawing.arranging import arrange
from patchlens.viewer.figures.drawing.artist import PageArtist
from patchlens.viewer.figures.drawing.fonts import MAIN, missing_letters
from patchlens.viewer.figures.drawing.marks import Block, Label
from patchlens.viewer.figures.layout import PRINT_DPI, SCREEN_DPI, Layout
from patchlens.viewer.figures.sheet import Sheet

MOST_DOTS = 120_000_000  # of a bitmap, or of all frames of an animation
LONGEST_SIDE = 2**16 - 1  # dots; the limit of GIF
BAND_DOTS = 6_000_000  # drawn at a time, because matplotlib holds the GIL while it clears them
RIM = 16  # points
FRAME_MS, PAUSE_MS = 100, 1200
STYLE = {
    "font.sans-serif": [MAIN, "Verdana"],
    "text.hinting": "no_hinting",  # so that text has the same width at every resolution
    "svg.fonttype": "none",
    "svg.hashsalt": "patchlens",
    "pdf.fonttype": 42,
}
_lock = RLock()  # matplotlib's settings and fonts are shared by all threads


@contextmanager
def styled() -> Iterator[None]:
    """matplotlib with these settings, whatever the person's own are."""
    with _lock, matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # `font_note` says this once.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def page_of(sheet: Sheet, layout: Layout) -> Block:
    if layout.caption == "hidden":
        sheet = replace(sheet, title="", note="")
    with styled():
        return arrange(sheet, layout)


def font_note(page: Block) -> str:
    """What to tell the person about letters that cannot be drawn, or ""."""
    text = "".join(mark.text for _, _, mark in page.marks() if isinstance(mark, Label))
    with styled():
        missing = "".join(sorted(missing_letters(text)))
    return missing and (
        f"No installed font has {missing[:12]}, so they are drawn as boxes, except in SVG. "
        "Install a font for that script, such as Noto Sans."
    )


def dots_of(page: Block, dpi: float, frames: int = 1) -> tuple[int, int]:
    """The width and height of its bitmap."""
    width, height = (max(1, round(side * dpi / 72)) for side in (page.width, page.height))
    if width * height * frames > MOST_DOTS or max(width, height) > LONGEST_SIDE:
        raise InputError(
            f"{width:,}×{height:,} dots{f' in {frames} frames' if frames > 1 else ''} is over the "
            f"limit of {MOST_DOTS // 10**6} million, and {LONGEST_SIDE:,} on a side. "
            "Use fewer dots per inch or a smaller size."
        )
    return width, height


def bitmap(page: Block, dpi: float) -> Image.Image:
    width, height = dots_of(page, dpi)
    picture, step = Image.new("RGB", (width, height)), max(1, BAND_DOTS // width)
    # Text that a canvas cuts is placed differently, so each band is drawn with a rim.
    rim = round(RIM * dpi / 72) if step < height else 0
    with styled():
        for top in track(range(0, height, step), "Drawing"):
            size = width, min(step, height - top) + 2 * rim
            # matplotlib rounds the size down.
            figure = Figure(((size[0] + 0.01) / dpi, (size[1] + 0.01) / dpi), dpi)
            figure.add_artist(PageArtist(page, top - rim))
            canvas: Any = FigureCanvasAgg(figure)
            canvas.draw()
            band = Image.frombuffer("RGBA", size, canvas.buffer_rgba())
            picture.paste(band.crop((0, rim, width, size[1] - rim)).convert("RGB"), (0, top))
    return picture


def still(page: Block, layout: Layout, form: str, recipe: str = "") -> bytes:
    """A PNG, SVG or PDF file, with `recipe` as its description."""
    file = io.BytesIO()
    if form == "png":
        info, dpi = PngInfo(), layout.dpi or PRINT_DPI
        info.add_text("Description", recipe)
        bitmap(page, dpi).save(file, "png", dpi=(dpi, dpi), pnginfo=info)
        return file.getvalue()
    metadata = {
        "svg": {"Description": recipe, "Date": None},
        "pdf": {"Subject": recipe, "CreationDate": None},
    }[form]
    with styled():
        figure = Figure((page.width / 72, page.height / 72))
        figure.add_artist(PageArtist(page))
        figure.savefig(file, format=form, metadata={"Creator": "patchlens", **metadata})
    return file.getvalue()


def animation(sheets: Sequence[Sheet], layout: Layout) -> bytes:
    """A GIF that rests on its first and last frames."""
    dpi, palette = layout.dpi or SCREEN_DPI, _palette()
    pages = [page_of(sheet, layout) for sheet in track(sheets, "Laying out the frames")]
    tallest = max(pages, key=lambda page: page.height)
    dots_of(tallest, dpi, len(pages))
    frames = [
        bitmap(Block(page.width, tallest.height, page.contents), dpi).quantize(
            palette=palette, dither=Image.Dither.NONE
        )
        for page in track(pages, "Drawing the frames")
    ]
    waits = [FRAME_MS if len(frames) > 16 else PAUSE_MS // 2] * len(frames)
    waits[0] = waits[-1] = PAUSE_MS
    file, later = io.BytesIO(), track(frames[1:], "Packing the frames")
    frames[0].save(
        file, "gif", save_all=True, append_images=later, duration=waits, loop=0, optimize=False
    )
    return file.getvalue()


def _palette() -> Image.Image:
    """One for all frames, so that nothing flickers: the colour bar, and inks fading to white."""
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

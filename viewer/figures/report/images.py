"""Panels and charts as embedded images, each stored once, with a count of the user's pictures."""

import io
from base64 import b64encode
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from matplotlib.figure import Figure
from PIL import Image

from patchlens.core.arrays import Floats
from patchlens.core.progress import checkpoint
from patchlens.viewer.figures.chart import Chart
from patchlens.viewer.figures.drawing import rendering
from patchlens.viewer.figures.drawing.marks import MM, Block
from patchlens.viewer.figures.drawing.panels import aspect, colour_bar, composed, picture_area
from patchlens.viewer.figures.drawing.text import Styles
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.panel import Panel, Scale
from patchlens.viewer.figures.sheet import Matrix, Sheet, retitled

# The longer side of an image, in dots. A thumbnail shows the working copy, since reading hundreds
# of photos again would take too long.
THUMBNAIL, MEDIUM, LARGE = 80, 176, 320
EXACT_BYTES, QUALITY = 1200, 82  # a picture that would take more is compressed with loss
# A journal's single column fits a phone, and half the page. At 72 dpi a point is a dot.
LAYOUT = Layout(width_mm=88, dpi=72, caption="hidden")
BAR_WIDTH = 62 * MM


class Tile(NamedTuple):
    """A panel on the page: the number of its stored image, under the panel's own outlines."""

    image: int
    panel: Panel


class Drawing(NamedTuple):
    """An SVG as a data URL, with its size in points and what a screen reader says of it."""

    url: str
    width: float
    height: float
    text: str


class Stored(NamedTuple):
    url: str
    height: int  # of the panel, whose coordinates the image is stretched to
    width: int
    is_coarse: bool  # it is enlarged so much that its pixels are shown as squares


class Images:
    """The bitmaps of one page.

    stored : each with its number
    rows : of the study's pictures among them
    prototypes : the pixels of those that came from a model, and so have no row
    has_detail : whether any is finer than the working size
    """

    def __init__(self) -> None:
        self.stored: dict[Stored, int] = {}
        self.rows: set[int] = set()
        self.prototypes: set[bytes] = set()
        self.has_detail = False
        self._store, self._read = cache(self._encoded), cache(self._original)

    def tile(self, panel: Panel, side: int = THUMBNAIL, row: int | None = None) -> Tile:
        """row : of the study's picture that the panel shows"""
        checkpoint()
        if row is not None:
            self.rows.add(int(row))
        (height, width), reader = panel.pixels.shape[:2], panel.original
        is_fine = reader and side > max(THUMBNAIL, height, width)
        panel = replace(panel, original=(lambda _: self._read(reader, side)) if is_fine else None)
        across = side * min(1, aspect(panel))
        if panel.strokes:
            picture = _drawn(replace(panel, outlines=()), across)
        else:
            picture = Image.fromarray(composed(panel, across, LAYOUT))
            self.has_detail |= bool(is_fine) and picture.size != (width, height)
            picture.thumbnail((side * (len(panel.channels) or 1), side))
        # Weights are numbers, and loss would smooth them as γ does.
        is_exact = not (panel.is_picture or panel.strokes) and max(height, width) <= LARGE
        image = self._store(picture.tobytes(), picture.size, height, width, is_exact, side)
        return Tile(image, panel)

    def _original(self, reader: Callable[[int], Floats], side: int) -> Floats:
        return reader(side)

    def _encoded(
        self, rgb: bytes, size: tuple[int, int], height: int, width: int, is_exact: bool, side: int
    ) -> int:
        picture = Image.frombytes("RGB", size, rgb)
        picture.save(file := io.BytesIO(), "webp", lossless=True, method=1, quality=30)
        if not is_exact and file.tell() > EXACT_BYTES:
            picture.save(file := io.BytesIO(), "webp", quality=QUALITY, method=2)
        stored = Stored(_url("webp", file.getvalue()), height, width, 2 * max(size) <= side)
        return self.stored.setdefault(stored, len(self.stored))


def part_figure(part: Chart | Matrix, width_mm: float = LAYOUT.width_mm) -> Figure:
    """Without its title and note, which the page sets as text."""
    sheet = Sheet("", {"": retitled(part, "")})
    return rendering.figure_of(rendering.page_of(sheet, replace(LAYOUT, width_mm=width_mm)))


def drawing_of(figure: Figure, text: str) -> Drawing:
    width, height = (72 * figure.get_size_inches()).tolist()
    return Drawing(_url("svg+xml", rendering.still(figure, LAYOUT, "svg")), width, height, text)


def bar_of(scale: Scale) -> Drawing:
    with rendering.styled():
        page = Block(BAR_WIDTH + 2)
        page.put(colour_bar(scale, BAR_WIDTH, Styles.of(LAYOUT)), 1, 1)
    return drawing_of(
        rendering.figure_of(page), f"Colours of {scale.middle}, from {scale.low} to {scale.high}"
    )


def _drawn(panel: Panel, width: float) -> Image.Image:
    page = Block(width)
    page.put(picture_area(panel, width, Styles.of(LAYOUT), has_numbers=False))
    return rendering.bitmap(rendering.figure_of(page), 72)


def _url(form: str, content: bytes) -> str:
    return f"data:image/{form};base64,{b64encode(content).decode()}"

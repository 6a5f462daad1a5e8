"""Marks handed to a matplotlib renderer. An Axes for each of 400 thumbnails would take a minute."""

from math import ceil

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.colors import to_rgba
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, IdentityTransform

from patchlens.core.arrays import Floats, Ints
from patchlens.core.progress import track
from patchlens.viewer.figures.colours import Bytes
from patchlens.viewer.figures.drawing.fonts import font_for
from patchlens.viewer.figures.drawing.marks import Block, Dots, Label, Pixels, Shape

# Some viewers blur an embedded picture as they enlarge it, so its pixels are embedded as blocks.
BLOCK_DOTS_PER_POINT = 600 / 72
MOST_BLOCK_DOTS = 16


class PageArtist(Artist):
    """top : how much of the page lies above the figure, in the renderer's units"""

    def __init__(self, page: Block, top: int = 0) -> None:
        super().__init__()
        self._page, self._top = page, top

    def draw(self, renderer: RendererBase) -> None:
        bottom = self._top + self.figure.bbox.height
        pen = _Pen(renderer, bottom)
        near = self._top / pen.scale, bottom / pen.scale
        for x, y, mark in track(list(self._page.marks(near=near)), "Drawing"):
            origin = np.array([x, y])
            if isinstance(mark, Label):
                text = pen.text(mark, origin)
                text.set_figure(self.figure)
                text.draw(renderer)
            elif isinstance(mark, Pixels):
                pen.draw_pixels(mark, origin)
            elif len(mark.points) and isinstance(mark, Shape):
                pen.draw_shape(mark, origin)
            elif len(mark.points) and isinstance(mark, Dots):
                pen.draw_dots(mark, origin)


class _Pen:
    """Draws in the renderer's units, which are dots in a bitmap, and in which y runs up."""

    def __init__(self, renderer: RendererBase, height: float) -> None:
        self._renderer, self._is_bitmap = renderer, not renderer.option_scale_image()
        self.scale = np.asarray(renderer.points_to_pixels(1.0)).item()
        self._height = round(height) if self._is_bitmap else height

    def text(self, label: Label, origin: Floats) -> Text:
        x, y = self._placed(origin)
        return Text(
            x,
            y,
            label.text,
            color=label.colour,
            fontproperties=font_for(label.text, label.size, label.bold),
            horizontalalignment=label.align,
            rotation=90 * label.turned,
            rotation_mode="anchor",
            parse_math=False,
        )

    def draw_pixels(self, pixels: Pixels, origin: Floats) -> None:
        rows, cols = pixels.rgb.shape[:2]
        context = self._renderer.new_gc()
        left, bottom = self._placed(np.add(origin, (0, pixels.height)), on_dots=True)
        if self._is_bitmap:
            across = np.diff(self._dots(origin[0] + np.linspace(0, pixels.width, cols + 1)))
            down = np.diff(self._dots(origin[1] + np.linspace(0, pixels.height, rows + 1)))
            image = _enlarged(pixels.rgb, down.astype(int), across.astype(int))
            if image.size:
                self._renderer.draw_image(context, left, bottom, image)
        else:
            block = min(MOST_BLOCK_DOTS, ceil(BLOCK_DOTS_PER_POINT * pixels.width / cols))
            stretch = Affine2D().scale(pixels.width, pixels.height)
            image = _enlarged(pixels.rgb, block, block)
            self._renderer.draw_image(context, left, bottom, image, stretch)
        context.restore()

    def draw_shape(self, shape: Shape, origin: Floats) -> None:
        points = self._placed(origin + shape.points, shape.on_dots)
        if shape.closed and self._is_bitmap and shape.line:
            # A line that a band's edge cuts is not joined where it starts, so that is no corner.
            start = points[:2].mean(axis=0, keepdims=True)
            path = Path(np.r_[start, points[1:], points[:1], start])
        else:
            path = Path(np.r_[points, points[:1]], closed=True) if shape.closed else Path(points)
        context = self._context(shape.line, shape.width, 1 if shape.fill else shape.opacity)
        context.set_joinstyle("miter" if shape.on_dots else "round")
        if shape.dashed:
            context.set_dashes(0, [3 * shape.width, 1.6 * shape.width])
        if shape.within:
            # A line that runs along the edge keeps its whole width.
            ends = origin + np.array([(0, shape.within[1]), (shape.within[0], 0)])
            room = Bbox(self._placed(ends)).padded(self.scale * shape.width / 2)
            context.set_clip_rectangle(room)
        fill = to_rgba(shape.fill, shape.opacity) if shape.fill else None
        self._renderer.draw_path(context, path, IdentityTransform(), fill)
        context.restore()

    def draw_dots(self, dots: Dots, origin: Floats) -> None:
        marker = MarkerStyle(dots.marker)
        context = self._context(dots.colour if dots.hollow else "", 1.1, 1)
        self._renderer.draw_markers(
            context,
            marker.get_path(),
            marker.get_transform() + Affine2D().scale(dots.size * self.scale),
            Path(self._placed(origin + dots.points)),
            IdentityTransform(),
            None if dots.hollow else to_rgba(dots.colour, 0.85),
        )
        context.restore()

    def _context(self, colour: str, width: float, opacity: float) -> GraphicsContextBase:
        context = self._renderer.new_gc()
        context.set_snap(False)
        context.set_foreground(to_rgba(colour or "black", opacity))
        context.set_linewidth(width if colour else 0)
        return context

    def _dots(self, points: Floats) -> Floats:
        # The first rounding makes two ways of computing one border agree at a tie.
        return np.floor(np.round(points * self.scale, 6) + 0.5)

    def _placed(self, points: Floats, on_dots: bool = False) -> Floats:
        scaled = self._dots(points) if on_dots and self._is_bitmap else points * self.scale
        return scaled * (1, -1) + (0, self._height)


def _enlarged(rgb: Bytes, down: int | Ints, across: int | Ints) -> Bytes:
    """RGBA with each row and column repeated, the bottom row first as renderers take it."""
    rgba = np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)])
    return rgba.repeat(across, axis=1).repeat(down, axis=0)[::-1]

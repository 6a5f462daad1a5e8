"""A Panel and its colour bar, each on an Axes."""

from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.image import AxesImage
from matplotlib.transforms import Transform
from PIL import Image

from patchlens.core.arrays import to_bytes, white_level
from patchlens.viewer.figures.colours import NEUTRAL, OVERLAY_OPACITY, Bytes, rgb
from patchlens.viewer.figures.drawing.marks import HAIRLINE, QUIET, Area, Block, flowed
from patchlens.viewer.figures.drawing.outlines import corners_of, draw_numbers, draw_outlines
from patchlens.viewer.figures.drawing.text import Styles
from patchlens.viewer.figures.layout import PRINT_DPI, Layout
from patchlens.viewer.figures.panel import Outline, Panel, Scale, as_rgb, chequer, stretched

MOST_BLOCK_DOTS = 16


def aspect(panel: Panel) -> float:
    """Its width over its height."""
    return panel.pixels.shape[1] / panel.pixels.shape[0]


def panel_block(panel: Panel, width: float, height: float, styles: Styles) -> Block:
    """A large panel, at most `height` high, over its colour bar."""
    block, across = Block(width), min(width, height * aspect(panel))
    block.put(picture_area(panel, across, styles, styles.layout.numbers != "hidden"))
    if panel.channels:
        each = across / len(panel.channels)
        names = (styles.small.block(name, each, "center") for name in panel.channels)
        block.append(flowed(across, names, 0, 0), styles.em / 6)
    if panel.scale:
        bar = colour_bar(
            panel.scale, max(across, min(width, bar_width(panel.scale, styles))), styles
        )
        block.append(bar, styles.em / 2)
    return block


def picture_area(panel: Panel, width: float, styles: Styles, has_numbers: bool) -> Area:
    """On an Axes whose units are the panel's pixels."""

    def draw(axes: Axes) -> None:
        make_bare(axes, *panel.pixels.shape[:2])
        draw_picture(axes, axes.transData, panel, width, styles, has_numbers)

    return Area(width, width / aspect(panel), draw)


def make_bare(axes: Axes, height: float, width: float) -> None:
    """Without its axes, and with y running down."""
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()


def bar_width(scale: Scale, styles: Styles) -> float:
    """The width at which none of a colour bar's labels wraps."""
    style, gap = styles.small, styles.em
    numbers = 2 * style.widest(scale.numbers) + 1.5 * gap
    return max(numbers, style.width(scale.middle), style.width(scale.low + scale.high) + gap)


def colour_bar(scale: Scale, width: float, styles: Styles) -> Block:
    """Its quantity stands above it. Below are its numbers, and then what its ends speak for."""
    style, ramp = styles.small, scale.ramp
    if ramp.shape[1] == 4:
        [ramp] = _overlaid(np.tile(rgb(NEUTRAL), (1, len(ramp), 1)), ramp[None], styles.layout)

    def draw(axes: Axes) -> None:
        shades = ScalarMappable(cmap=ListedColormap(styles.toned(ramp) / 255))
        bar = axes.figure.colorbar(shades, cax=axes, orientation="horizontal")
        bar.outline.set(linewidth=HAIRLINE, edgecolor=QUIET)
        axes.tick_params(length=1.5, pad=1, width=HAIRLINE, labelsize=style.size)
        axes.set_xticks([0, 0.5, 1], scale.numbers, **style.keywords(*scale.numbers))
        axes.xaxis.get_major_ticks()[1].tick1line.set_visible(scale.limit is not None)
        for label, side in zip(axes.get_xticklabels(), ("left", "center", "right"), strict=True):
            label.set(horizontalalignment=side)

    block = style.block(scale.middle, width, "center")
    block.append(Area(width, 0.6 * styles.em, draw), 1)
    block.height += 2.5 + style.line
    if scale.limit is None:
        return block
    # The ends share one line. A long name takes the room that a short one leaves, and then wraps.
    room, top = width - styles.em / 2, block.height
    left = min(style.width(scale.low), max(room / 2, room - style.width(scale.high)))
    block.put(style.block(scale.low, left), 0, top)
    block.put(style.block(scale.high, room - left, "right"), width - room + left, top)
    return block


def show_pixels(axes: Axes, pixels: Bytes, shape: tuple[int, ...], width: float) -> AxesImage:
    """`pixels`, `width` points wide, such that cell `i` of `shape` spans `[i, i + 1]`."""
    # Some viewers blur an embedded picture as they enlarge it, so its pixels go in as blocks.
    block = min(MOST_BLOCK_DOTS, ceil(PRINT_DPI / 72 * width / pixels.shape[1]))
    blocks = pixels.repeat(block, axis=0).repeat(block, axis=1)
    return axes.imshow(
        blocks, extent=(0, shape[1], shape[0], 0), interpolation="none", aspect="auto"
    )


def draw_picture(
    axes: Axes, transform: Transform, panel: Panel, width: float, styles: Styles, has_numbers: bool
) -> None:
    """transform : from the panel's pixels to where it lies on the Axes, `width` points wide"""
    (rows, cols), zoom = panel.pixels.shape[:2], width / panel.pixels.shape[1]
    pixels = styles.toned(composed(panel, width, styles.layout))
    show_pixels(axes, pixels, (rows, cols), width).set_transform(transform)
    for ends, colour, weight in panel.strokes:
        lines = LineCollection(list(ends.reshape(-1, 2, 2)), linewidths=weight * zoom)
        lines.set(color=styles.ink(colour), capstyle="round", transform=transform)
        axes.add_collection(lines, autolim=False)
    for border in np.linspace(0, cols, len(panel.channels) + 1)[1:-1]:
        axes.plot([border] * 2, [0, rows], "w", lw=1, solid_capstyle="butt", transform=transform)
    # A pale picture would melt into the paper without its frame.
    frame = LineCollection([corners_of(Outline(0, 0, rows, cols, ""))], colors=QUIET, lw=HAIRLINE)
    axes.add_collection(frame, autolim=False).set(clip_on=False, transform=transform)
    is_merged = styles.layout.boxes == "merged" and not has_numbers
    draw_outlines(axes, transform, panel.outlines, zoom, styles, is_merged)
    if has_numbers:
        draw_numbers(axes, transform, panel, zoom, styles)


def composed(panel: Panel, width: float, layout: Layout) -> Bytes:
    """The picture, in the original's detail if there is one, under its overlay and its mask."""
    pixels, original = panel.pixels, panel.original if layout.detail == "original" else None
    if original:
        fine = original(ceil(max(width, width / aspect(panel)) / 72 * (layout.dpi or PRINT_DPI)))
        pixels = as_rgb(to_bytes(fine, white_level(fine)))
    if panel.is_picture and layout.contrast == "each":
        pixels = stretched(pixels)
    size = pixels.shape[1::-1]
    if panel.overlay is not None:
        pixels = _overlaid(pixels, panel.overlay, layout)
    if panel.mask is None:
        return pixels
    cover = np.asarray(Image.fromarray(chequer(panel.mask)).resize(size, Image.Resampling.NEAREST))
    return np.where(cover[..., 3:] > 0, cover[..., :3], pixels)


def _overlaid(pixels: Bytes, overlay: Bytes, layout: Layout) -> Bytes:
    """The picture in grey, so that every colour is the overlay's."""
    under = Image.fromarray(pixels).convert("L").convert("RGBA")
    if layout.ink == "grey":  # light for the warm colours, and dark for the cold
        warmth = overlay[..., 0].astype(int) - overlay[..., 2]
        overlay = np.dstack([as_rgb(((255 + warmth) // 2).astype(np.uint8)), overlay[..., 3]])
    tint = Image.fromarray(overlay).resize(under.size, Image.Resampling.BILINEAR)
    tinted = Image.blend(under, Image.alpha_composite(under, tint), OVERLAY_OPACITY / 100)
    return np.asarray(tinted.convert("RGB"))

"""A Panel and its colour bar, each on an Axes."""

from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.image import AxesImage
from matplotlib.patheffects import Stroke
from matplotlib.transforms import Transform
from PIL import Image

from patchlens.core.arrays import Bools, Floats, to_bytes, white_level
from patchlens.viewer.figures.colours import HALO, Bytes
from patchlens.viewer.figures.drawing.marks import HAIRLINE, QUIET, Area, Block, flowed
from patchlens.viewer.figures.drawing.text import Style, Styles
from patchlens.viewer.figures.layout import PRINT_DPI, Layout
from patchlens.viewer.figures.panel import Outline, Panel, Scale, as_rgb, chequer, stretched

NUMBER_SIZE = 0.75  # of the font's size
# The levels left to a picture under a tint, by ink. In grey, only lightness tells the two apart.
UNDER_OVERLAY = {"colour": (110, 195), "grey": (140, 180)}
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
        bar = colour_bar(panel.scale, max(across, min(width, 9 * styles.em)), styles)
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


def colour_bar(scale: Scale, width: float, styles: Styles) -> Block:
    style = styles.small
    ends = scale.ends
    if style.width("  ".join(ends)) > width:
        ends = scale.low, scale.high
    low, high = (style.wrapped(each, width) for each in ends)
    # Long names go one under the other, rather than being broken in two.
    drop = len(low) * (style.widest(low) + style.widest(high) + styles.em / 2 > width)
    is_crowded = 2 * style.widest(low + high) + style.width(scale.middle) + styles.em > width
    # A word that has no room between the ends goes under them. A zero needs no line of its own.
    middle = [] if is_crowded else [scale.middle]
    under = style.wrapped(scale.middle, width) if is_crowded and scale.middle != "0" else []

    def draw(axes: Axes) -> None:
        shades = ScalarMappable(cmap=ListedColormap(styles.toned(scale.ramp) / 255))
        bar = axes.figure.colorbar(shades, cax=axes, orientation="horizontal")
        bar.outline.set(linewidth=HAIRLINE, edgecolor=QUIET)
        axes.tick_params(length=1.5, pad=1, width=HAIRLINE, labelsize=style.size)
        texts = ["\n".join(lines) for lines in (low, middle, high)]
        axes.set_xticks([0, 0.5, 1], texts, **style.keywords(*texts))
        for label, side in zip(axes.get_xticklabels(), ("left", "center", "right"), strict=True):
            label.set(horizontalalignment=side)
        axes.xaxis.get_major_ticks()[2].set_pad(1 + drop * style.line)
        axes.set_xlabel("\n".join(under), labelpad=0, **style.keywords(*under))

    block = Block(width)
    block.put(Area(width, 0.6 * styles.em, draw))
    block.height += 2.5 + (max(len(low), drop + len(high), 1) + len(under)) * style.line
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
    # A pale picture would melt into the paper without its frame. Each line has a dark rim.
    boxes = [(_corners(Outline(0, 0, rows, cols, "")), QUIET, HAIRLINE, "solid")]
    for each in sorted(panel.outlines, key=lambda each: each.bold):
        weight = np.clip(min(each.width, each.height) * zoom / 18, 0.5, 1.2) * (1 + 0.7 * each.bold)
        boxes.append((_corners(each), HALO + "B0", weight + 0.6, "solid"))
        boxes.append(
            (_corners(each), styles.ink(each.colour), weight, "--" if each.dashed else "-")
        )
    corners, colours, weights, dashes = map(list, zip(*boxes, strict=True))
    outlines = PolyCollection(corners, edgecolors=colours, linewidths=weights, linestyles=dashes)
    outlines.set(
        facecolor="none", joinstyle="miter", clip_on=False, snap=False, transform=transform
    )
    axes.add_collection(outlines, autolim=False)
    if has_numbers:
        _draw_numbers(axes, transform, panel, zoom, styles)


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
        grey = np.asarray(Image.fromarray(pixels).convert("L"))
        under = Image.fromarray(
            np.interp(grey, (0, 255), UNDER_OVERLAY[layout.ink]).astype(np.uint8)
        )
        overlay = panel.overlay.copy()
        if layout.ink == "grey":  # white for the warm colours, and black for the cold
            overlay[..., :3] = 255 * (overlay[..., :1] > overlay[..., 2:3])
        tint = Image.fromarray(overlay).resize(size, Image.Resampling.BILINEAR)
        pixels = np.asarray(Image.alpha_composite(under.convert("RGBA"), tint).convert("RGB"))
    if panel.mask is None:
        return pixels
    cover = np.asarray(Image.fromarray(chequer(panel.mask)).resize(size, Image.Resampling.NEAREST))
    return np.where(cover[..., 3:] > 0, cover[..., :3], pixels)


def _corners(outline: Outline) -> Floats:
    """(4, 2): x and y."""
    half = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2
    offsets = half.real * outline.width + 1j * half.imag * outline.height
    centre = outline.col + outline.width / 2 + 1j * (outline.row + outline.height / 2)
    turned = centre + offsets * np.exp(1j * np.radians(outline.angle))
    return np.stack([turned.real, turned.imag], axis=1)


def _draw_numbers(
    axes: Axes, transform: Transform, panel: Panel, zoom: float, styles: Styles
) -> None:
    """Each outline's text in or beside one of its corners, clear of every other text."""
    size, room = NUMBER_SIZE * styles.em, np.array(panel.pixels.shape[1::-1])
    boxes = np.array([(o.col, o.row, o.col + o.width, o.row + o.height) for o in panel.outlines])
    taken = np.empty((0, 4))
    for outline in sorted((o for o in panel.outlines if o.text), key=lambda each: not each.bold):
        style = Style(size, "#FFFFFF", bold=True)
        across, down = (style.width(outline.text) + 3) / zoom, (style.line + 2) / zoom
        left, top = outline.col, outline.row
        right, bottom = left + outline.width, top + outline.height
        inside = [(x, y) for y in (top, bottom - down) for x in (left, right - across)]
        outside = [(x, y) for y in (top - down, bottom) for x in (left, right - across)]
        outside += [(x, y) for x in (left - across, right) for y in (top, bottom - down)]
        fits = across <= outline.width and down <= outline.height
        starts = np.array(inside + outside if fits else outside)
        places = np.hstack([starts, starts + np.array([across, down])])
        is_free = (starts >= 0).all(axis=1) & (places[:, 2:] <= room).all(axis=1)
        is_free &= ~_overlaps(places, taken).any(axis=1)
        if not is_free.any():
            continue
        # The fewer other outlines it touches, the plainer it is whose number this is.
        others = np.delete(boxes, panel.outlines.index(outline), axis=0)
        place = places[is_free][_overlaps(places[is_free], others).sum(axis=1).argmin()]
        taken = np.vstack([taken, place])
        x, y = (place[:2] + place[2:]) / 2
        # The rim is a text of its own, so that the number stays text in SVG and PDF.
        for effects in [Stroke(linewidth=size / 4, foreground=HALO)], []:
            text = axes.text(
                x, y, outline.text, transform=transform, **style.keywords(outline.text)
            )
            text.set(ha="center", va="center_baseline", path_effects=effects)


def _overlaps(boxes: Floats, others: Floats) -> Bools:
    """(boxes, others), for rows of left, top, right and bottom."""
    meets = (boxes[:, None, :2] < others[:, 2:] - 1e-9) & (
        others[:, :2] < boxes[:, None, 2:] - 1e-9
    )
    return np.asarray(meets.all(axis=2))

"""A Chart on an Axes, under its legend. Series differ in shape too, for print in grey."""

from collections import Counter
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis as DrawnAxis
from matplotlib.colors import to_rgba
from matplotlib.ticker import MaxNLocator, NullLocator, ScalarFormatter
from matplotlib.transforms import Bbox

from patchlens.viewer.figures.chart import LINEAR_BELOW, LINEAR_DECADES, Axis, Chart, Series
from patchlens.viewer.figures.drawing.marks import FAINT, INK, QUIET, RULE, Area, Block
from patchlens.viewer.figures.drawing.text import Style, Styles

TICK, PAD = 2.5, 2.0
LINE = 1.1
MARKERS = "o^sDvPX"
HANDLE, HANDLE_PAD, COLUMN_PAD = 2.0, 0.5, 1.2  # of a legend, in font sizes
WIDEST = 2.6  # a plot's width over its height


class _Legend(NamedTuple):
    """Its wrapped labels, and the room that they take."""

    labels: list[str]
    columns: int
    width: float
    height: float


class _Scale(NamedTuple):
    """An axis with its texts wrapped, and only as many of its ticks as have room."""

    axis: Axis
    label: list[str]
    ticks: dict[float, list[str]]
    length: float


def chart_block(chart: Chart, width: float, height: float, styles: Styles) -> tuple[float, Block]:
    """The room for its legend above it, and the chart. `height` is that of the plot alone."""
    style, is_square = styles.small, chart.is_square
    height = min(height, width - 4.5 * styles.em) if is_square else height
    y = _fitted(chart.y, height, width / 2.6, style, is_upright=True)
    numbers = [f"{-abs(each):.3g}" for each in chart.y.span]
    widest = style.widest([line for lines in y.ticks.values() for line in lines] or numbers)
    left = len(y.label) * style.line + widest + TICK + 2 * PAD
    across = min(width - left - styles.em, height * (1 if is_square else WIDEST))
    x = _fitted(chart.x, across, 0, style, is_upright=False)
    legend = _legend(chart, width, style)
    if is_inside := chart.has_free_corner and _legend(chart, across, style).height < height / 2:
        legend = _legend(chart, across - styles.em, style)

    draw = partial(_draw, chart, x, y, legend, is_inside, styles)
    block = Block(width)
    block.put(Area(width, height, draw))
    lines = len(x.label) + max(map(len, x.ticks.values()), default=1)
    block.height += TICK + 2 * PAD + lines * style.line
    return (0 if is_inside else legend.height) + style.line / 2, block


def _fitted(axis: Axis, length: float, depth: float, style: Style, is_upright: bool) -> _Scale:
    """depth : how wide the tick labels of an upright axis may be"""
    ticks = sorted(tick for tick in axis.ticks if min(axis.span) <= tick[0] <= max(axis.span))
    low, high = map(axis.at, axis.span)
    places = length * (axis.place(np.array([at for at, _ in ticks])) - low) / ((high - low) or 1)
    if not is_upright:
        depth = max(np.diff(places).min(initial=length / 2) - style.size, 4.5 * style.size)
    texts = [style.wrapped(text, depth) for _, text in ticks]
    sizes = np.array([len(t) * style.line if is_upright else style.widest(t) + 2 for t in texts])
    step = 1
    while (np.diff(places[::step]) < (sizes[::step][1:] + sizes[::step][:-1]) / 2).any():
        step += 1
    kept = {at: text for (at, _), text in zip(ticks[::step], texts[::step], strict=True)}
    return _Scale(axis, style.wrapped(axis.label, length), kept, length)


def _legend(chart: Chart, width: float, style: Style) -> _Legend:
    """The legend, in as many columns as fit."""
    handle = (HANDLE + HANDLE_PAD) * style.size
    names = [style.wrapped(each.name, width - handle) for each in chart.series if each.name]
    legend = _Legend([], 1, 0, 0)
    for count in range(1, len(names) + 1):
        columns = [[names[at] for at in each] for each in np.array_split(range(len(names)), count)]
        across = sum(handle + max(map(style.widest, each)) for each in columns)
        across += (count - 1) * COLUMN_PAD * style.size
        down = style.line * max(sum(map(len, each)) for each in columns)
        if count == 1 or (across <= width and down < legend.height):
            legend = _Legend(["\n".join(lines) for lines in names], count, across, down)
    return legend


def _draw(
    chart: Chart, x: _Scale, y: _Scale, legend: _Legend, is_inside: bool, styles: Styles, axes: Axes
) -> None:
    style = styles.small
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set(linewidth=RULE, color=INK)
    axes.tick_params(length=TICK, pad=PAD, width=RULE, color=INK, labelsize=style.size)
    axes.tick_params(labelfontfamily=style.family)
    axes.set_xscale(chart.x.scale, **_scale_options(chart.x))
    for place in chart.marks:
        axes.axvline(place, color=FAINT, linewidth=RULE, zorder=0)
    if chart.cursor is not None:
        axes.axvline(chart.cursor, color=QUIET, linewidth=0.7, linestyle=":", zorder=1)
    handles = _draw_series(axes, chart, styles)
    axes.set(xlim=chart.x.span, ylim=chart.y.span)
    _describe(axes.xaxis, x, 4.5 * style.size, style)
    _describe(axes.yaxis, y, 2.6 * style.size, style)
    room = axes.get_position()
    _make_room_for_labels(axes, x.length)
    if not handles:
        return
    drawn = axes.legend(
        handles,
        legend.labels,
        loc="lower right" if is_inside else "lower left",
        ncols=legend.columns,
        frameon=False,
        fontsize=style.size,
        handlelength=HANDLE,
        handletextpad=HANDLE_PAD,
        columnspacing=COLUMN_PAD,
        labelspacing=0.2,
        borderpad=0,
        borderaxespad=0.5 if is_inside else 0,
    )
    if not is_inside:
        # Above the plot it starts with the plot, or further left where it is wider.
        left = min(axes.get_position().x0, room.x1 - legend.width / _points_across(axes))
        bottom = room.y1 + room.height * style.line / 2 / y.length
        drawn.set_bbox_to_anchor((left, bottom), axes.figure.transFigure)
    for text in drawn.get_texts():
        text.set(**style.keywords(text.get_text()))


def _scale_options(axis: Axis) -> dict[str, float]:
    # matplotlib stretches the linear part by 1 / (1 − 1 / base).
    symlog = {"linthresh": LINEAR_BELOW, "linscale": 0.9 * LINEAR_DECADES}
    return symlog if axis.scale == "symlog" else {}


def _describe(drawn: DrawnAxis, scale: _Scale, spacing: float, style: Style) -> None:
    """spacing : between the ticks that matplotlib chooses"""
    drawn.set_label_text("\n".join(scale.label), **style.keywords(*scale.label))
    drawn.labelpad = PAD
    drawn.set_minor_locator(NullLocator())
    if scale.ticks:
        texts = ["\n".join(lines) for lines in scale.ticks.values()]
        drawn.set_ticks(list(scale.ticks), texts, **style.keywords(*texts))
    else:
        most = int(np.clip(scale.length / spacing, 2, 7))
        drawn.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))
        # With no offset or power of ten in a corner, for which there is no room.
        drawn.set_major_formatter(formatter := ScalarFormatter(useOffset=False))
        formatter.set_scientific(False)


def _points_across(axes: Axes) -> float:
    return axes.figure.bbox.width * 72 / axes.figure.dpi


def _make_room_for_labels(axes: Axes, most: float) -> None:
    """Narrow the Axes to at most `most` points, so that its labels lie in what was its place."""
    room, to_figure = axes.get_position(), axes.figure.transFigure.inverted()
    width = min(room.width, most / _points_across(axes))
    axes.set_position((room.x0, room.y0, width, room.height))
    labels = filter(None, (axes.bbox, axes.xaxis.get_tightbbox(), axes.yaxis.get_tightbbox()))
    whole = Bbox.union(list(labels)).transformed(to_figure)
    spare = room.width - whole.width
    left = 2 * room.x0 - whole.x0 + (spare / 2 if spare > room.width / 8 else 0)
    axes.set_position((left, room.y0, width + min(spare, 0), room.height))


def _draw_series(axes: Axes, chart: Chart, styles: Styles) -> list[Artist]:
    """Returns what stands for each named series in the legend."""
    colours = list(dict.fromkeys(each.colour for each in chart.series))
    alike = Counter(each.style for each in chart.series if each.name)
    handles = []
    for series in chart.series:
        colour, index = styles.ink(series.colour, darker=True), colours.index(series.colour)
        if series.band is not None and styles.layout.bands == "shown":
            axes.fill_between(series.x, *series.band, color=colour, alpha=0.13, linewidth=0)
        handle = _plot(axes, series, colour, index, alike[series.style] > 1)
        handle.set_label(series.name)
        if series.name:
            handles.append(handle)
    return handles


def _plot(axes: Axes, series: Series, colour: str, index: int, shares_style: bool) -> Any:
    """index : of its colour in the chart, which also chooses its marker or hatching
    shares_style : another series has the same style, so that only markers tell them apart in grey
    """
    x, y, marker = series.x, series.y, MARKERS[index % len(MARKERS)]
    if series.style == "bars":
        return axes.bar(x, y, color=colour) if len(x) else axes.fill([], [], color=colour)[0]
    if series.style == "histogram":
        face, hatch = ("none", "//////") if index % 2 else (to_rgba(colour, 0.45), None)
        return axes.stairs(y, x, fill=True, fc=face, ec=colour, hatch=hatch, linewidth=0.6)
    dots = {"marker": marker, "markersize": 3.4 if len(x) < 300 else 2.2, "markeredgewidth": 0.6}
    hollow = {"markerfacecolor": "white"} if index % 2 or series.style == "dashed" else {}
    # A line gets a few markers, offset so that they do not cover those of other lines.
    sparse = dots | hollow | {"markevery": (0.02 + 0.03 * index, 0.2)} if shares_style else {}
    looks: dict[str, dict[str, Any]] = {
        "line": sparse,
        "dashed": {"dashes": (3, 1.6), **sparse},
        "dotted line": dots | hollow,
        "dots": {"linestyle": "none", "alpha": 0.85, **dots, **hollow},
        "rings": {
            "linestyle": "none",
            "marker": marker if shares_style else "o",
            "markersize": 7.5,
            "fillstyle": "none",
        },
    }
    return axes.plot(x, y, color=colour, linewidth=LINE, **looks[series.style])[0]

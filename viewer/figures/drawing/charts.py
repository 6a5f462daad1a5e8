"""A Chart as marks."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np
from matplotlib.ticker import MaxNLocator

from patchlens.core.arrays import Floats
from patchlens.viewer.figures.chart import Axis, Chart, Numbers, Series
from patchlens.viewer.figures.drawing.marks import (
    FAINT,
    INK,
    QUIET,
    Block,
    Dots,
    Piece,
    Shape,
    apart,
    centred,
    corners,
    flowed,
    stacked,
)
from patchlens.viewer.figures.drawing.text import Style, Styles

TICK = 2.5
LINE = 1.1
MARKERS = "o^sDvPX"  # so that dots can be told apart in black and white
WIDEST = 3  # a plot's width over its height


def chart_piece(chart: Chart, width: float, height: float, styles: Styles) -> Piece:
    """`height` is that of the plot alone."""
    em, small = styles.em, styles.small
    is_square = chart.x.span == chart.y.span
    height = min(height, width - 4 * em) if is_square else height
    name = small.turned(chart.y.label, height)
    y_ticks = [
        (height * (1 - share), small.snug(text, width / 4, "right"))
        for share, text in _ticks(chart.y, height / (3 * em))
    ]
    y_ticks = _spread(y_ticks[::-1], [label.height for _, label in y_ticks[::-1]])
    edge = name.width + em / 4 + max((label.width for _, label in y_ticks), default=0)
    left = edge + TICK + 1
    across = max(em, min(width - left - em, height * (1 if is_square else WIDEST)))

    body, top = Block(width), small.line / 2
    body.put(name, 0, top)
    for y, label in y_ticks:
        body.put(label, edge - label.width, max(0, top + y - label.height / 2))
    body.put(_plot(chart, across, height), left, top)
    x_ticks = _x_ticks(chart.x, left, across, width, small)
    for _, start, label in x_ticks:
        body.put(label, start, top + height + max(TICK + 1, small.line / 2))
    spines = np.array([(0, 0), (0, height), (across, height)])
    ticks = [((-TICK, y), (0.0, y)) for y, _ in y_ticks]
    ticks += [((x - left, height), (x - left, height + TICK)) for x, _, _ in x_ticks]
    for points in spines, apart(ticks):
        body.put(Shape(points, QUIET, on_dots=True), left, top)
    body.append(small.block(chart.x.label, across, "center"), em / 6, left)
    body = stacked(
        width, [centred(body, left + across + em), styles.note.block(chart.note, width)], em / 2
    )
    head = stacked(width, [styles.heading.block(chart.title, width), _legend(chart, width, small)])
    return Piece(head, body)


def _shares(axis: Axis, values: Numbers) -> Floats:
    """Where values lie along an axis, from 0 to 1."""
    low, high = map(axis.at, axis.span)
    return (axis.place(np.asarray(values, float)) - low) / ((high - low) or 1)


def _ticks(axis: Axis, room: float) -> list[tuple[float, str]]:
    """Each tick's place from 0 to 1, and its text. About `room` of them, unless they are given."""
    ticks = sorted(axis.ticks)
    if not ticks:
        locator = MaxNLocator(int(np.clip(room, 5, 7)), steps=[1, 2, 5, 10])
        values = np.asarray(locator.tick_values(*axis.span))
        values[np.abs(values) < 1e-9 * np.ptp(values)] = 0
        ticks = [(value, f"{value:.8g}".replace("-", "−")) for value in values.tolist()]
    shares = _shares(axis, np.array([value for value, _ in ticks])).tolist()
    found = zip(shares, (text for _, text in ticks), strict=True)
    return sorted((share, text) for share, text in found if -1e-9 <= share <= 1 + 1e-9)


def _spread(ticks: list[tuple[float, Block]], sizes: list[float]) -> list[tuple[float, Block]]:
    """Every tick, or every second, or third: the most whose labels stay clear of each other."""
    for step in range(1, len(ticks)):
        places, halves = np.array([at for at, _ in ticks[::step]]), np.array(sizes[::step]) / 2
        if (np.diff(places) >= halves[1:] + halves[:-1]).all():
            return ticks[::step]
    return ticks[:1]


def _x_ticks(
    axis: Axis, left: float, across: float, width: float, style: Style
) -> list[tuple[float, float, Block]]:
    """Each tick's place, and its label with where that starts."""
    found = [(left + across * at, text) for at, text in _ticks(axis, across / (5 * style.size))]
    gap = style.size / 3
    step = np.diff([x for x, _ in found]).min(initial=across)
    labels, places = [], {}
    for x, text in found:
        label = style.snug(text, max(step - gap, 4.5 * style.size), "center")
        middle = min(max(x, label.width / 2), width - label.width / 2)
        labels.append((middle, label))
        places[label] = x
    kept = _spread(labels, [label.width + gap / 2 for _, label in labels])
    return [(places[label], middle - label.width / 2, label) for middle, label in kept]


def _with_markers(chart: Chart) -> Iterator[tuple[Series, str]]:
    markers = cycle(MARKERS)
    for series in chart.series:
        yield series, next(markers) if series.style in ("dots", "dotted line") else "o"


def _plot(chart: Chart, width: float, height: float) -> Block:
    plot, room = Block(width, height), (width, height)

    def points(x: Numbers, y: Numbers) -> Floats:
        return np.stack([width * _shares(chart.x, x), height * (1 - _shares(chart.y, y))], axis=1)

    def upright(x: float) -> Floats:
        return points(np.array([x, x]), np.array(chart.y.span))

    for place in chart.marks:
        plot.put(Shape(upright(place), FAINT, within=room))
    if chart.cursor is not None:
        plot.put(Shape(upright(chart.cursor), INK, 0.6))
    for series in chart.series:
        if series.band is not None:
            ring = np.r_[points(series.x, series.band[0]), points(series.x, series.band[1])[::-1]]
            ring = ring[np.isfinite(ring).all(axis=1)]
            plot.put(Shape(ring, fill=series.colour, opacity=0.13, closed=True, within=room))
    for series, marker in _with_markers(chart):
        x, y = series.x, series.y
        if series.style == "histogram":
            x, y = x.repeat(2), np.r_[0, y.repeat(2), 0]
        elif series.style == "bars":
            x, y = (x[:, None] + [-0.4, -0.4, 0.4, 0.4]).ravel(), np.outer(y, [0, 1, 1, 0]).ravel()
        for mark in _marks(series, marker, points(x, y)):
            if isinstance(mark, Shape):
                plot.put(mark._replace(within=room))
            else:
                seen = ((mark.points > -0.01) & (mark.points < np.add(room, 0.01))).all(axis=1)
                plot.put(mark._replace(points=mark.points[seen]))
    return plot


def _marks(series: Series, marker: str, points: Floats) -> Iterator[Shape | Dots]:
    colour, style = series.colour, series.style
    if style in ("bars", "histogram"):
        yield Shape(points, fill=colour, opacity=1 if style == "bars" else 0.3, closed=True)
    if style == "histogram":
        yield Shape(points, colour, 0.6)
    if style in ("line", "dashed", "dotted line"):
        yield Shape(points, colour, LINE, dashed=style == "dashed")
    if style in ("dots", "dotted line"):
        yield Dots(points, colour, 3.6 if len(points) < 300 else 2.2, marker)
    if style == "rings":
        yield Dots(points, colour, 7, hollow=True)


def _legend(chart: Chart, width: float, style: Style) -> Block:
    length, middle, entries = 2 * style.size, style.line / 2, []
    for series, marker in _with_markers(chart):
        if not series.name:
            continue
        is_area = series.style in ("bars", "histogram")
        sample = corners(length / 2, middle / 2, length / 2, middle) if is_area else None
        line = np.array([(0, middle), (length, middle)])
        name = style.snug(series.name, width - 1.2 * length)
        entry = Block(1.2 * length + name.width)
        entry.put(name, 1.2 * length)
        for mark in _marks(series, marker, line if sample is None else sample[[0, 1, 2, 3, 0]]):
            entry.put(mark._replace(points=line.mean(axis=0)[None]) if type(mark) is Dots else mark)
        entries.append(entry)
    return flowed(width, entries, style.size, 0)

"""A plot, described once for the window and for exported figures."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Floats, Ints

Numbers = NDArray[Any]
Style = Literal["line", "dashed", "dotted line", "dots", "rings", "histogram", "bars"]


class Series(NamedTuple):
    """For a "histogram", `x` holds the edges of the bins, one more than `y`."""

    name: str  # for the legend; "" stays out of it
    x: Numbers
    y: Numbers
    colour: str
    style: Style = "line"
    band: tuple[Numbers, Numbers] | None = None  # shaded from the first up to the second
    keys: Ints | None = None  # what a click on each dot, ring or bar picks


@dataclass(frozen=True)
class Axis:
    label: str
    span: tuple[float, float]
    ticks: tuple[tuple[float, str], ...] = ()  # with none, the drawing library chooses
    place: Callable[[Numbers], Floats] = np.asarray  # where values lie, on a scale such as log

    def at(self, value: float) -> float:
        return float(self.place(np.array([value]))[0])


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: tuple[Series, ...]
    marks: tuple[float, ...] = ()  # faint vertical lines
    cursor: float | None = None  # a strong vertical line
    note: str = ""  # which pictures the numbers were measured on


def padded(values: Numbers, share: float = 0.05) -> tuple[float, float]:
    """A span that holds `values` with some room, even when they are all equal."""
    low, high = float(np.min(values)), float(np.max(values))
    room = share * (high - low) or 0.5
    return low - room, high + room


def share_histogram(values: Numbers, edges: Numbers) -> Floats:
    """The percentage of `values` in each bin. Those outside count in the bins at the ends."""
    counts = np.histogram(values.clip(edges[0], edges[-1]), edges)[0]
    return 100 * counts / max(1, len(values))

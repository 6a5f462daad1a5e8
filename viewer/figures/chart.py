"""A plot, described once for the window and for exported figures."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Floats, Ints

Numbers = NDArray[Any]
SeriesStyle = Literal["line", "dashed", "dotted line", "dots", "rings", "histogram", "bars"]
# A "symlog" axis starts at 0, and is linear up to the one for as long as the other's powers of ten.
LINEAR_BELOW, LINEAR_DECADES = 0.01, 0.7


class Series(NamedTuple):
    """For a "histogram", `x` holds the edges of the bins, one more than `y`."""

    name: str  # for the legend; "" stays out of it
    x: Numbers
    y: Numbers
    colour: str
    style: SeriesStyle = "line"
    band: tuple[Numbers, Numbers] | None = None  # shaded from the first up to the second
    keys: Ints | None = None  # what a click on each dot or ring picks
    key: str = ""  # names its exported numbers, whatever the legend says
    interval: tuple[Numbers, Numbers] | None = None  # exported like a band, but too wide to draw


@dataclass(frozen=True)
class Axis:
    label: str
    span: tuple[float, float]
    ticks: tuple[tuple[float, str], ...] = ()  # with none, the drawing library chooses
    scale: Literal["linear", "log", "symlog"] = "linear"  # only across
    counts: bool = False  # its ticks are whole numbers, to be chosen anew for another span

    def place(self, values: Numbers) -> Floats:
        """Where values lie along it: as they are, or in powers of ten."""
        if self.scale != "symlog":
            return np.log10(values) if self.scale == "log" else np.asarray(values)
        linear = LINEAR_DECADES * (np.minimum(values, LINEAR_BELOW) / LINEAR_BELOW - 1)
        return linear + np.log10(np.maximum(values, LINEAR_BELOW))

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
    key: str = ""  # names its exported numbers, whatever the title says
    has_free_corner: bool = False  # its lower right is empty, so that the legend can go there

    @property
    def is_square(self) -> bool:
        """Both axes have one scale, as in an ROC chart."""
        return self.x.span == self.y.span


def padded(values: Numbers, fraction: float = 0.05) -> tuple[float, float]:
    """A span that holds `values` with some room, even when they are all equal."""
    low, high = float(np.min(values)), float(np.max(values))
    room = fraction * (high - low) or 0.5
    return low - room, high + room


def percent_histogram(values: Numbers, edges: Numbers) -> Floats:
    """The percentage of `values` in each bin. Those outside count in the bins at the ends."""
    counts = np.histogram(values.clip(edges[0], edges[-1]), edges)[0]
    return 100 * counts / max(1, len(values))

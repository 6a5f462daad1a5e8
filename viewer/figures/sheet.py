"""A whole figure, described without a size: named panels, charts and galleries, and a caption."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from patchlens.core.base.table import Table
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.chart import Chart, Numbers
from patchlens.viewer.figures.panel import Panel, Scale


@dataclass(frozen=True, eq=False)
class Matrix:
    """Counts in named rows and columns, each shaded by its fraction of its row."""

    title: str
    names: Sequence[str]  # of the rows, and of the columns
    counts: Numbers  # (names, names)
    row_label: str
    column_label: str
    note: str = ""
    key: str = ""  # names its exported numbers

    @property
    def rates(self) -> Numbers:
        """(names, names): each count as a fraction of its row."""
        return self.counts / self.counts.sum(axis=1, keepdims=True).clip(1)

    @property
    def shades(self) -> colours.Bytes:
        """(names, names, 3)"""
        return colours.SEQUENTIAL[np.rint(self.rates * (len(colours.SEQUENTIAL) - 1)).astype(int)]


@dataclass(frozen=True, eq=False)
class Gallery:
    """Small panels of one shape with their captions, under a heading for each group."""

    groups: Sequence[tuple[str, Sequence[Panel]]]
    scale: Scale | None = None  # one colour bar for them all
    title: str = ""
    details: tuple[str, ...] = ()  # as a panel's
    is_large: bool = False  # it leads its figure
    can_shorten: bool = False  # to fit a page, each group may show only some of its panels
    undrawn: Sequence[Panel] = ()  # further panels, which are only in the exported numbers


Part = Panel | Chart | Matrix | Gallery


def retitled(part: Part, title: str) -> Part:
    """With this text in place of its title and its details."""
    if isinstance(part, Panel | Gallery):
        return replace(part, title=title, details=())
    return replace(part, title=title)


@dataclass(frozen=True, eq=False)
class Sheet:
    """The figure.

    parts : by the names that choose them. A gallery has a line to itself; the others share lines
    note : what the numbers were measured on, and the key to any signs
    table : the numbers for CSV and npz; with none, they are read off the panels and charts
    printed : the table as a paper prints it, for Markdown and LaTeX
    breaks : the parts that start a new line
    """

    title: str
    parts: Mapping[str, Part]
    note: str = ""
    table: Table | None = None
    printed: Table | None = None
    breaks: tuple[str, ...] = ()

"""A Chart drawn with pyqtgraph."""

from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QEvent, QPoint, QPointF, Qt, pyqtSignal
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QWidget

from patchlens.viewer.figures.chart import Chart, Series
from patchlens.viewer.window.widgets.controls import Line, Text
from patchlens.viewer.window.widgets.layouts import column
from patchlens.viewer.window.widgets.legend import Legend
from patchlens.viewer.window.widgets.plot import Plot

PICKING_DISTANCE = 12  # screen pixels


class ChartView(QWidget):
    picked = pyqtSignal(int)  # the key of the dot or bar that was clicked
    pointed = pyqtSignal(
        float, float
    )  # where the mouse is pressed or dragged, in units of `Axis.place`

    def __init__(self, tip: str) -> None:
        super().__init__()
        self.chart: Chart | None = None
        self._title, self._legend, self.note = Line(strong=True), Legend(), Text(quiet=True)
        self.note.setMinimumWidth(1)  # it wraps, and never widens the chart
        self.note.setContentsMargins(0, 4, 0, 4)
        self.plot = Plot()
        self.plot.setToolTip(tip)
        self.plot.setAccessibleName(tip)
        self.plot.pressed.connect(self._on_plot_pressed)
        self.plot.dragged.connect(self._on_plot_dragged)
        self._items: list[list[Any]] = []
        self._marks: list[Any] = []
        self._cursor = self._add_line(z=10)
        self.setLayout(column(self._title, self._legend, (self.plot, 1), self.note, spacing=0))
        self._recolour()

    def set_chart(self, chart: Chart | None) -> None:
        """Only what differs from the chart before is drawn again."""
        before, self.chart = self.chart, chart
        self._title.setText(chart.title if chart else "")
        self.note.setText(chart.note if chart else "")
        self._legend.set_series(chart.series if chart else ())
        self.plot.grid.setVisible(chart is not None)
        if chart is None:
            return
        if before is None or before.x != chart.x:
            self.plot.set_x(chart.x)
        if before is None or before.y != chart.y:
            self.plot.set_y(chart.y)
        if before is None or before.series is not chart.series:
            self._set_series(chart, before.series if before else ())
        while len(self._marks) < len(chart.marks):
            self._marks.append(self._add_line(z=-10))
            self._recolour()
        for line, x in (*zip_longest(self._marks, chart.marks), (self._cursor, chart.cursor)):
            line.setVisible(x is not None)
            line.setValue(0 if x is None else chart.x.at(x))

    def set_cursor(self, x: float | None) -> None:
        if self.chart:
            self.set_chart(replace(self.chart, cursor=x))

    def point_of(self, x: float, y: float) -> QPoint:
        """Where a value lies in the plot's viewport."""
        assert self.chart is not None
        return self.plot.point_of(QPointF(self.chart.x.at(x), self.chart.y.at(y)))

    def _set_series(self, chart: Chart, before: tuple[Series, ...]) -> None:
        if [_look(each) for each in before] != [_look(each) for each in chart.series] or not before:
            for items in self._items:
                for item in items:
                    self.plot.box.removeItem(item)
            self._items = [_items_for(each, self.devicePixelRatioF()) for each in chart.series]
            before = ()
            for items in self._items:
                for item in items:
                    self.plot.box.addItem(item, ignoreBounds=True)
        for items, series, old in zip_longest(self._items, chart.series, before):
            if series is not old:
                _fill(items, series, chart)

    def _add_line(self, z: int) -> Any:
        line = pg.InfiniteLine()
        line.setZValue(z)
        self.plot.box.addItem(line, ignoreBounds=True)
        return line

    def _on_plot_pressed(self, point: QPointF) -> None:
        self._on_plot_dragged(point)
        if self.chart is None:
            return
        across, up = self.plot.box.viewPixelSize()
        nearest, key = float(PICKING_DISTANCE), None
        for series in self.chart.series:
            if series.keys is not None and len(series.keys):
                dx = (self.chart.x.place(series.x) - point.x()) / across
                dy = (self.chart.y.place(series.y) - point.y()) / up
                distance = np.abs(dx) if series.style == "bars" else np.hypot(dx, dy)
                if distance.min() <= nearest:
                    nearest, key = distance.min(), int(series.keys[distance.argmin()])
        if key is not None:
            self.picked.emit(key)

    def _on_plot_dragged(self, point: QPointF) -> None:
        if self.chart is not None:
            self.pointed.emit(point.x(), point.y())

    def changeEvent(self, event: QEvent | None) -> None:
        if event and event.type() == QEvent.Type.PaletteChange:
            self._recolour()

    def _recolour(self) -> None:
        palette = self.palette()
        quiet = palette.placeholderText().color()
        self.plot.setBackground(palette.base().color())
        for axis in self.plot.x_axis, self.plot.y_axis:
            axis.setPen(quiet)
            axis.setTextPen(quiet)
        self._cursor.setPen(pg.mkPen(palette.text().color(), width=1))
        for mark in self._marks:
            mark.setPen(pg.mkPen(quiet, style=Qt.PenStyle.DotLine))


def _look(series: Series) -> tuple[str, str, bool]:
    return series.style, series.colour, series.band is None


def _items_for(series: Series, density: float) -> list[Any]:
    """The pyqtgraph items that draw a series, still empty. Pen widths are in device pixels."""
    colour, wash = QColor(series.colour), QColor(series.colour)
    wash.setAlphaF(0.3 if series.band is None else 0.1)
    items: list[Any] = []
    if series.style == "bars":
        items.append(
            pg.BarGraphItem(x=[0], height=[0], width=0.8, brush=colour, pen=pg.mkPen(None))
        )
    elif series.style == "histogram":
        items.append(pg.PlotCurveItem(pen=pg.mkPen(colour, width=density), brush=wash, fillLevel=0))
    elif series.style == "rings":
        items.append(
            pg.ScatterPlotItem(size=11, pen=pg.mkPen(colour, width=2 * density), brush=None)
        )
    if series.style in ("line", "dashed", "dotted line"):
        dash = Qt.PenStyle.DashLine if series.style == "dashed" else Qt.PenStyle.SolidLine
        items.append(
            pg.PlotCurveItem(pen=pg.mkPen(colour, width=2 * density, style=dash), antialias=True)
        )
    if series.style in ("dots", "dotted line"):
        items.append(pg.ScatterPlotItem(size=6, pen=None, brush=colour))
    if series.band is not None:
        items.append(pg.PlotCurveItem(pen=None, brush=wash, fillLevel="enclosed"))
    return items


def _fill(items: list[Any], series: Series, chart: Chart) -> None:
    x, y = chart.x.place(series.x), chart.y.place(series.y)
    if series.band is not None:
        low, high = map(chart.y.place, series.band)
        *items, band = items
        band.setData(np.r_[x, x[::-1]], np.r_[low, high[::-1]])
    for item in items:
        if series.style == "bars":
            item.setVisible(len(x) > 0)
            item.setOpts(x=x if len(x) else [0], height=y if len(x) else [0])
        elif series.style == "histogram":
            item.setData(x.repeat(2), np.r_[0, y.repeat(2), 0])
        else:
            item.setData(x, y)

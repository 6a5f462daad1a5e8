"""A pair of axes in pyqtgraph. Its PlotWidget takes twice as long to build, for hidden menus."""

import pyqtgraph as pg
from PyQt6.QtCore import QPoint, QPointF, Qt, pyqtSignal
from PyQt6.QtGui import QMouseEvent
from PyQt6.QtWidgets import QSizePolicy

from patchlens.viewer.figures.chart import Axis
from patchlens.viewer.window.widgets.controls import small


class Plot(pg.GraphicsView):
    """It neither pans nor zooms, and reports the mouse in the units of `box`."""

    pressed = pyqtSignal(QPointF)
    dragged = pyqtSignal(QPointF)

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAcceptDrops(False)
        self.setMinimumSize(140, 90)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.box = pg.ViewBox(enableMouse=False, enableMenu=False, defaultPadding=0)
        self.box.disableAutoRange()
        self.x_axis, self.y_axis = self._axis("bottom"), self._axis("left")
        self.x_axis.setHeight(2 * self.fontMetrics().height() + 4)
        self.grid = pg.GraphicsLayout()
        self.grid.setContentsMargins(0, 6, 16, 0)
        self.grid.setSpacing(0)
        for item, row, col in (self.y_axis, 0, 0), (self.box, 0, 1), (self.x_axis, 1, 1):
            self.grid.addItem(item, row, col)
        self.setCentralItem(self.grid)

    def _axis(self, side: str) -> pg.AxisItem:
        axis, font = pg.AxisItem(side, linkView=self.box), small(self.font())
        axis.setStyle(tickFont=font, maxTickLevel=0, hideOverlappingLabels=False)
        axis.setTickDensity(1.2)
        axis.label.setFont(font)
        axis.enableAutoSIPrefix(False)
        return axis

    def set_x(self, axis: Axis) -> None:
        self.box.setXRange(*_describe(self.x_axis, axis))

    def set_y(self, axis: Axis) -> None:
        self.box.setYRange(*_describe(self.y_axis, axis))

    def point_of(self, point: QPointF) -> QPoint:
        return self.mapFromScene(self.box.mapViewToScene(point))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.pressed.emit(self._under(event))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons():
            self.dragged.emit(self._under(event))

    def _under(self, event: QMouseEvent) -> QPointF:
        return self.box.mapSceneToView(self.mapToScene(event.position().toPoint()))


def _describe(item: pg.AxisItem, axis: Axis) -> list[float]:
    """Give `item` the label and ticks of `axis`. Returns its span, in units of `Axis.place`."""
    if item.labelText != axis.label:
        item.setLabel(axis.label.replace("&", "&amp;").replace("<", "&lt;"))
    ticks = [(axis.at(value), text) for value, text in axis.ticks]
    item.setTicks([ticks] if ticks else None)
    return [axis.at(end) for end in axis.span]

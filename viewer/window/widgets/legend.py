"""The names of a chart's series."""

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PyQt6.QtWidgets import QWidget

from patchlens.viewer.figures.chart import Series, SeriesStyle
from patchlens.viewer.window.widgets.controls import small
from patchlens.viewer.window.widgets.painting import write_line


class Legend(QWidget):
    """Above the plot, where it hides no data. It takes more lines when it must."""

    SAMPLE, GAP = 16, 12

    def __init__(self) -> None:
        super().__init__()
        self._entries: list[tuple[str, str, SeriesStyle]] = []
        self.setFont(small(self.font()))
        self.setFixedHeight(0)

    def set_series(self, series: tuple[Series, ...]) -> None:
        entries = [(each.name, each.colour, each.style) for each in series if each.name]
        if entries != self._entries:
            self._entries = entries
            self._fit()
            self.update()

    def resizeEvent(self, event: object) -> None:
        self._fit()

    def _fit(self) -> None:
        self.setFixedHeight(int(max((rect.bottom() for rect in self._rects()), default=0)))

    def _rects(self) -> list[QRectF]:
        metrics, rects = self.fontMetrics(), []
        x = y = 0
        for name, _, _ in self._entries:
            width = min(self.SAMPLE + 6 + metrics.horizontalAdvance(name), self.width())
            if x and x + width > self.width():
                x, y = 0, y + metrics.height()
            rects.append(QRectF(x, y, width, metrics.height()))
            x += width + self.GAP
        return rects

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for (name, colour, style), rect in zip(self._entries, self._rects(), strict=True):
                left = QPointF(rect.left() + 1, rect.center().y())
                pen = QPen(QColor(colour), 7 if style in ("histogram", "bars") else 2)
                pen.setCapStyle(Qt.PenCapStyle.FlatCap)
                pen.setStyle(Qt.PenStyle.DashLine if style == "dashed" else Qt.PenStyle.SolidLine)
                painter.setPen(pen)
                if style in ("dots", "rings"):
                    radius = 2 if style == "dots" else 4
                    painter.setBrush(QColor(colour if style == "dots" else "transparent"))
                    painter.drawEllipse(left + QPointF(self.SAMPLE / 2, 0), radius, radius)
                else:
                    painter.drawLine(left, left + QPointF(self.SAMPLE - 2, 0))
                room = rect.adjusted(self.SAMPLE + 3, 0, 0, 0)
                painter.setPen(self.palette().text().color())
                write_line(painter, room, name, Qt.AlignmentFlag.AlignLeft)

"""A Panel drawn with Qt, for large views and thumbnails alike."""

from math import floor

import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QFont, QImage, QPainter, QPen

from patchlens.viewer.figures.colours import HALO, Bytes
from patchlens.viewer.figures.panel import Outline, Panel

SMALLEST_NUMBERED = 16  # screen pixels of an outline's side


def to_image(pixels: Bytes) -> QImage:
    height, width = pixels.shape[:2]
    data = np.ascontiguousarray(pixels).tobytes()
    return QImage(data, width, height, 3 * width, QImage.Format.Format_RGB888).copy()


def fitted(panel: Panel, room: QRectF) -> QRectF:
    """The largest place for `panel` in the middle of `room`."""
    height, width = panel.pixels.shape[:2]
    zoom = max(1e-3, min(room.width() / width, room.height() / height))
    if zoom >= 6:
        zoom = floor(zoom)  # every pixel the same size, where that costs little room
    left = round(room.center().x() - zoom * width / 2)
    top = round(room.center().y() - zoom * height / 2)
    return QRectF(left, top, zoom * width, zoom * height)


def paint_panel(painter: QPainter, panel: Panel, place: QRectF) -> None:
    zoom = place.width() / panel.pixels.shape[1]
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, zoom < 1)
    painter.drawImage(place, to_image(panel.pixels))
    painter.translate(place.topLeft())
    for outline in sorted(panel.outlines, key=lambda each: each.bold):
        paint_outline(painter, outline, zoom)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for strokes in panel.strokes:
        pen = QPen(QColor(strokes.colour), max(1.0, strokes.width * zoom))
        pen.setCapStyle(Qt.PenCapStyle.FlatCap)
        painter.setPen(pen)
        painter.drawLines([QLineF(*ends) for ends in (strokes.ends * zoom).tolist()])
    painter.restore()


def paint_outline(painter: QPainter, outline: Outline, zoom: float) -> None:
    """`painter` has its origin at the picture's top left corner."""
    box = QRectF(0, 0, outline.width * zoom, outline.height * zoom)
    painter.save()
    painter.translate(QPointF(outline.col * zoom, outline.row * zoom) + box.center())
    painter.rotate(outline.angle)
    painter.translate(-box.center())
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, bool(outline.angle))
    colour = QColor(outline.colour)
    if outline.fill:
        inside = QColor(colour)
        inside.setAlphaF(outline.fill)
        painter.fillRect(box, inside)
    is_large = min(box.width(), box.height()) >= SMALLEST_NUMBERED
    width = 3 if outline.bold and is_large else 1
    if is_large:
        halo = QColor(HALO)
        halo.setAlphaF(0.45)
        painter.setPen(_square_pen(halo, width + 2, dashed=False))
        painter.drawRect(box)
    painter.setPen(_square_pen(colour, width, outline.dashed and is_large))
    painter.drawRect(box)
    if is_large and outline.text:
        _paint_tag(painter, outline, colour)
    painter.restore()


def _square_pen(colour: QColor, width: int, dashed: bool) -> QPen:
    pen = QPen(colour, width, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine)
    pen.setJoinStyle(Qt.PenJoinStyle.MiterJoin)
    return pen


def _paint_tag(painter: QPainter, outline: Outline, colour: QColor) -> None:
    """Only the bold outline's text is on a plate: plates on all would hide the picture."""
    font = painter.font()
    font.setPixelSize(10)
    font.setWeight(QFont.Weight.Bold)
    painter.setFont(font)
    tag = QRectF(0, 0, painter.fontMetrics().horizontalAdvance(outline.text) + 4, 12)
    contrast = QColor("black" if colour.lightnessF() > 0.45 else "white")
    painter.setPen(contrast)
    if outline.bold:
        painter.fillRect(tag, colour)
    else:
        painter.drawText(tag.translated(1, 1), Qt.AlignmentFlag.AlignCenter, outline.text)
        painter.setPen(colour)
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, outline.text)

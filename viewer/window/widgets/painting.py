"""A Panel drawn with Qt, for large views and thumbnails alike."""

from functools import lru_cache
from math import floor

import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRectF, QSize, QSizeF, Qt
from PyQt6.QtGui import QColor, QFont, QImage, QPainter, QPen, QPixmap

from patchlens.viewer.figures.colours import HALO, Bytes
from patchlens.viewer.figures.panel import Outline, Panel

SMALLEST_NUMBERED = 16  # screen pixels of an outline's side


def to_image(pixels: Bytes) -> QImage:
    height, width = pixels.shape[:2]
    data = np.ascontiguousarray(pixels).tobytes()
    image = QImage(data, width, height, 3 * width, QImage.Format.Format_RGB888)
    return image.convertToFormat(QImage.Format.Format_RGB32)  # a copy, which Qt scales fastest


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
        _paint_outline(painter, outline, zoom)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for strokes in panel.strokes:
        pen = QPen(QColor(strokes.colour), max(1.0, strokes.width * zoom))
        pen.setCapStyle(Qt.PenCapStyle.FlatCap)
        painter.setPen(pen)
        painter.drawLines([QLineF(*ends) for ends in (strokes.ends * zoom).tolist()])
    painter.restore()


def thumbnail(panel: Panel, size: tuple[int, int], padding: int, density: float) -> QPixmap:
    """`panel` in the middle of a clear sheet. Outlines may reach into the `padding`."""
    pixmap = QPixmap(QSize(*size) * density)
    pixmap.setDevicePixelRatio(density)
    pixmap.fill(Qt.GlobalColor.transparent)
    room = QRectF(0, 0, *size).adjusted(padding, padding, -padding, -padding)
    with QPainter(pixmap) as painter:
        paint_panel(painter, panel, fitted(panel, room))
    return pixmap


def _paint_outline(painter: QPainter, outline: Outline, zoom: float) -> None:
    """`painter` has its origin at the picture's top left corner."""
    box = QRectF(
        outline.col * zoom, outline.row * zoom, outline.width * zoom, outline.height * zoom
    )
    if outline.angle:
        painter.save()
        painter.translate(box.center())
        painter.rotate(outline.angle)
        painter.translate(-box.center())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        _paint_outline(painter, outline._replace(angle=0), zoom)
        painter.restore()
        return
    if outline.fill:
        painter.fillRect(box, _faded(outline.colour, outline.fill))
    is_large = min(outline.width, outline.height) * zoom >= SMALLEST_NUMBERED
    width = 3 if outline.bold and is_large else 1
    if is_large:
        painter.setPen(_square_pen(HALO, width + 2, opacity=0.45))
        painter.drawRect(box)
    painter.setPen(_square_pen(outline.colour, width, outline.dashed and is_large))
    painter.drawRect(box)
    if is_large and outline.text:
        _paint_tag(painter, outline, box.topLeft())


def _faded(colour: str, opacity: float) -> QColor:
    faded = QColor(colour)
    faded.setAlphaF(opacity)
    return faded


@lru_cache(maxsize=256)
def _square_pen(colour: str, width: int, dashed: bool = False, opacity: float = 1) -> QPen:
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    return QPen(_faded(colour, opacity), width, style, join=Qt.PenJoinStyle.MiterJoin)


def _paint_tag(painter: QPainter, outline: Outline, corner: QPointF) -> None:
    """Only the bold outline's text is on a plate: plates on all would hide the picture."""
    font, colour = painter.font(), QColor(outline.colour)
    font.setPixelSize(10)
    font.setWeight(QFont.Weight.Bold)
    painter.setFont(font)
    tag = QRectF(corner, QSizeF(painter.fontMetrics().horizontalAdvance(outline.text) + 4, 12))
    contrast = QColor("black" if colour.lightnessF() > 0.45 else "white")
    painter.setPen(contrast)
    if outline.bold:
        painter.fillRect(tag, colour)
    else:
        painter.drawText(tag.translated(1, 1), Qt.AlignmentFlag.AlignCenter, outline.text)
        painter.setPen(colour)
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, outline.text)

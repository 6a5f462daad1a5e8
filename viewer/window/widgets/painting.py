"""A Panel drawn with Qt, for large views and thumbnails alike."""

from functools import lru_cache
from math import floor

import numpy as np
from PyQt6.QtCore import QLineF, QRectF, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QPen

from patchlens.viewer.figures.colours import HALO, Bytes
from patchlens.viewer.figures.panel import Contour, Outline, Panel, chequer

SMALLEST_LABELLED = 16  # screen pixels of an outline's side
UNCLIPPED = Qt.TextFlag.TextDontClip.value  # as an int, since Python's flags are slow to combine
CONTOUR_SIDE = 600  # contours are as wide as in a picture of so many screen pixels


def to_image(pixels: Bytes) -> QImage:
    """pixels : (H, W, 3), or (H, W, 4) with opacity"""
    (height, width, depth), formats = pixels.shape, QImage.Format
    given, fastest = (
        (formats.Format_RGB888, formats.Format_RGB32)
        if depth == 3
        else (formats.Format_RGBA8888, formats.Format_ARGB32_Premultiplied)
    )
    data = np.ascontiguousarray(pixels).tobytes()
    return QImage(data, width, height, depth * width, given).convertToFormat(fastest)  # a copy


def fitted(panel: Panel, room: QRectF) -> QRectF:
    """The largest rectangle for `panel` in the middle of `room`."""
    height, width = panel.pixels.shape[:2]
    zoom = max(1e-3, min(room.width() / width, room.height() / height))
    if zoom >= 8:
        zoom = floor(zoom)  # every pixel the same size, where that costs little room
    left = round(room.center().x() - zoom * width / 2)
    top = round(room.center().y() - zoom * height / 2)
    return QRectF(left, top, zoom * width, zoom * height)


def paint_panel(
    painter: QPainter, panel: Panel, rect: QRectF, picture: QImage, opacity: float
) -> None:
    """picture : the panel's pixels, or the same in finer detail
    opacity : of the overlay, strokes and outlines. The mask and bold outlines stay opaque
    """
    zoom, hints = rect.width() / panel.pixels.shape[1], QPainter.RenderHint
    painter.save()
    painter.setRenderHint(hints.SmoothPixmapTransform, rect.width() < 2 * picture.width())
    painter.drawImage(rect, picture)
    painter.setRenderHint(hints.SmoothPixmapTransform, False)
    painter.setOpacity(opacity)
    if panel.overlay is not None:
        painter.drawImage(rect, to_image(panel.overlay))
    painter.setOpacity(1)
    if panel.mask is not None:
        painter.drawImage(rect, to_image(chequer(panel.mask)))
    painter.translate(rect.topLeft())
    painter.setOpacity(opacity if panel.is_picture else 1)
    painter.setRenderHint(hints.Antialiasing)
    for strokes in panel.strokes:
        is_contour = isinstance(strokes, Contour)
        width = strokes.width * (CONTOUR_SIDE / max(panel.pixels.shape[:2]) if is_contour else zoom)
        pen = QPen(QColor(strokes.colour), max(1.0, width))
        pen.setCapStyle(Qt.PenCapStyle.SquareCap if is_contour else Qt.PenCapStyle.FlatCap)
        painter.setPen(pen)
        painter.drawLines([QLineF(*ends) for ends in (strokes.ends * zoom).tolist()])
    painter.setRenderHint(hints.Antialiasing, False)
    for outline in sorted(panel.outlines, key=lambda each: each.bold):
        painter.setOpacity(1 if outline.bold else opacity)
        paint_outline(painter, outline, zoom)
    painter.setOpacity(1)
    for outline, tag in tags(painter, panel, zoom):
        colour = QColor(outline.colour)
        painter.fillRect(tag, colour)
        painter.setPen(QColor("black" if colour.lightnessF() > 0.45 else "white"))
        painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, outline.text)
    painter.restore()


def tags(painter: QPainter, panel: Panel, zoom: float) -> list[tuple[Outline, QRectF]]:
    """Where outlines' texts stand: outside if there is room. One that would collide is left out."""
    metrics, (height, width) = painter.fontMetrics(), panel.pixels.shape[:2]
    picture = QRectF(0, 0, width * zoom, height * zoom)
    placed: list[tuple[Outline, QRectF]] = []
    for outline in sorted(panel.outlines, key=lambda each: not each.bold):
        box = _box(outline, zoom)
        if not outline.text or not (outline.bold or _is_large(box)):
            continue
        across, down = metrics.horizontalAdvance(outline.text) + 8, metrics.height()
        left = max(0, min(box.left() - 1, picture.right() - across))
        tops = box.top() - down, box.bottom(), box.top()
        for tag in (QRectF(left, top, across, down) for top in tops):
            if picture.contains(tag) and not any(tag.intersects(each) for _, each in placed):
                placed.append((outline, tag))
                break
    return placed


def paint_outline(painter: QPainter, outline: Outline, zoom: float) -> None:
    """`painter` has its origin at the picture's top left corner."""
    box = _box(outline, zoom)
    painter.save()
    if outline.angle:
        painter.translate(box.center())
        painter.rotate(outline.angle)
        painter.translate(-box.center())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    width = 2 if outline.bold and _is_large(box) else 1
    if outline.bold:
        painter.setPen(_square_pen(HALO, width + 2, opacity=0.5))
        painter.drawRect(box)
    painter.setPen(_square_pen(outline.colour, width, outline.dashed and _is_large(box)))
    painter.drawRect(box)
    painter.restore()


def write_line(painter: QPainter, room: QRectF, text: str, side: Qt.AlignmentFlag) -> None:
    """Text that is too long for `room` is shortened in the middle."""
    short = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, int(room.width()))
    # In some fonts an underscore hangs below the line.
    painter.drawText(room, side.value | UNCLIPPED, short)


def write_lines(painter: QPainter, room: QRectF, text: str, side: Qt.AlignmentFlag) -> None:
    """From the top of `room`. Words that do not fit go to a second line."""
    metrics, words = painter.fontMetrics(), text.split(" ")
    count = len(words)
    while count > 1 and metrics.horizontalAdvance(" ".join(words[:count])) > room.width():
        count -= 1
    write_line(painter, room, " ".join(words[:count]), side)
    if rest := " ".join(words[count:]):
        write_line(painter, room.translated(0, metrics.height()), rest, side)


def _box(outline: Outline, zoom: float) -> QRectF:
    row, col, height, width = (zoom * each for each in outline[:4])
    return QRectF(col, row, width, height)


def _is_large(box: QRectF) -> bool:
    return min(box.width(), box.height()) >= SMALLEST_LABELLED


@lru_cache(maxsize=256)
def _square_pen(colour: str, width: int, dashed: bool = False, opacity: float = 1) -> QPen:
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    faded = QColor(colour)
    faded.setAlphaF(opacity * faded.alphaF())
    return QPen(faded, width, style, join=Qt.PenJoinStyle.MiterJoin)

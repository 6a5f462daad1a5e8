"""The figure as it will be written, fitted to the width that there is."""

from PyQt6.QtCore import QBuffer, QRectF, Qt
from PyQt6.QtGui import QFontDatabase, QImage, QMovie, QPainter, QPaintEvent, QPalette, QResizeEvent
from PyQt6.QtWidgets import QPlainTextEdit, QScrollArea, QStackedWidget, QWidget

from patchlens.viewer.window.widgets.controls import Text

MARGIN = 12
DOTS_PER_MM = 4.6  # a little over life size, so that a narrow figure is not blown up


class FigurePreview(QStackedWidget):
    def __init__(self) -> None:
        super().__init__()
        self.paper, self.numbers, self.message = _Paper(), QPlainTextEdit(), Text("Working…")
        self._scroller = QScrollArea()
        self._scroller.setWidget(self.paper)
        self._scroller.setWidgetResizable(True)
        self._scroller.setBackgroundRole(QPalette.ColorRole.Mid)
        self._scroller.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self._scroller.setAccessibleName("Preview")
        self.numbers.setReadOnly(True)
        self.numbers.setTabChangesFocus(True)
        self.numbers.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.numbers.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.message.setMargin(3 * MARGIN)
        for each in self.message, self._scroller, self.numbers:
            self.addWidget(each)
        self._movie: QMovie | None = None

    def dots_for(self, width_mm: float) -> int:
        """How many of the screen's dots lie across a figure of this width."""
        room = self.width() - 2 * MARGIN - 20  # for the scroll bar
        return round(max(100, min(room, DOTS_PER_MM * width_mm)) * self.devicePixelRatioF())

    def say(self, text: str) -> None:
        self._stop_movie()
        self.message.setText(text)
        self.setCurrentWidget(self.message)

    def set_content(self, content: QImage | bytes | str, width_mm: float) -> None:
        self._stop_movie()
        if isinstance(content, str):
            self.numbers.setPlainText(content)
            self.setCurrentWidget(self.numbers)
            return
        self.paper.shown_width = self.dots_for(width_mm) / self.devicePixelRatioF()
        self.setCurrentWidget(self._scroller)
        if isinstance(content, QImage):
            self.paper.set_image(content)
            return
        movie = self._movie = QMovie(self)
        file = QBuffer(movie)
        file.setData(content)
        movie.setDevice(file)
        movie.frameChanged.connect(self._on_movie_frame_changed)
        movie.start()

    def _on_movie_frame_changed(self) -> None:
        if self._movie:
            self.paper.set_image(self._movie.currentImage())

    def _stop_movie(self) -> None:
        if self._movie:
            self._movie.stop()
            self._movie.deleteLater()
        self._movie = None


class _Paper(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image, self.shown_width = QImage(), 0.0

    def set_image(self, image: QImage) -> None:
        self.image = image
        self.resizeEvent(None)
        self.update()

    def _place(self) -> QRectF:
        width = min(self.shown_width, self.width() - 2 * MARGIN)
        height = width * self.image.height() / max(1, self.image.width())
        top = max(MARGIN, (self.height() - height) // 2)
        return QRectF((self.width() - width) // 2, top, width, height)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self.setMinimumHeight(round(self._place().height()) + 2 * MARGIN)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(self._place(), self.image)

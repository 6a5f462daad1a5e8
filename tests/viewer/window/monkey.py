"""A seeded stream of random actions on whatever the window shows, rarely waiting for its work."""

import random
from time import monotonic

from PyQt6.QtCore import QPoint, Qt, QTimer
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import (
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QTabBar,
    QWidget,
)

from patchlens.viewer.window.widgets.chart_view import ChartView
from patchlens.viewer.window.widgets.picture_view import PictureView
from patchlens.viewer.window.widgets.strip import Strip
from tests.viewer.window.user import LEFT, PLAIN

PATIENCE = 3  # seconds
ARROWS = Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Left, Qt.Key.Key_Right
POINTED_AT = QAbstractItemView, QAbstractSlider, ChartView, PictureView, Strip, QTabBar
CONTROLS = (*POINTED_AT, QPushButton, QComboBox, QAbstractSpinBox, QLineEdit)


class Monkey:
    def __init__(self, user, sources, scratch, seed):
        self.user, self.sources, self.scratch = user, sources, scratch
        self.rng = random.Random(seed)
        self.answering = QTimer()
        self.answering.timeout.connect(self.answer)
        self.answering.start(3)

    def act(self):
        window, session = self.user.window, self.user.session
        actions = {
            self.use_a_control: 70,
            lambda: window.tabs.setCurrentIndex(self.rng.randrange(window.tabs.count())): 7,
            self.wait: 6,
            session.undo: 4,
            session.redo: 2,
            session.jobs.cancel: 3,
            lambda: window.open(str(self.rng.choice(self.sources))): 2,
            lambda: window.page.take_drop([self.rng.choice(self.sources)]): 1,
            window.export: 1,
            lambda: window.resize(self.rng.randint(1100, 1500), self.rng.randint(640, 900)): 1,
        }
        if self.dialog():
            actions = {self.use_a_control: 3, self.wait: 1, self.dialog().close: 1}
        self.rng.choices(list(actions), list(actions.values()))[0]()
        self.user.wait_until(lambda: True)

    def wait(self):
        """A person gives up on a study of a hundred draws."""
        jobs, deadline = self.user.session.jobs, monotonic() + PATIENCE
        self.user.wait_until(lambda: jobs.progress is None or monotonic() > deadline)
        jobs.cancel()
        self.user.wait()

    def dialog(self):
        return next(
            (each for each in self.user.window.findChildren(QDialog) if each.isVisible()), None
        )

    def use_a_control(self):
        controls = [
            each
            for each in (self.dialog() or self.user.window).findChildren(QWidget)
            if isinstance(each, CONTROLS) and each.isVisible() and each.isEnabled()
        ]
        control = self.rng.choice(controls)
        if isinstance(control, QPushButton):
            QTest.mouseClick(control, LEFT)
        elif isinstance(control, QLineEdit):
            control.selectAll()
            QTest.keyClicks(
                control, self.rng.choice(["0", "1", "3", "9", "0.5", "auto", "=<b>", ""])
            )
            QTest.keyClick(control, Qt.Key.Key_Return)
        elif isinstance(control, POINTED_AT) and self.rng.random() < 0.8:
            self.drag(control.plot if isinstance(control, ChartView) else control)
        else:
            QTest.keyClick(control, self.rng.choice(ARROWS))

    def drag(self, control):
        surface = control.viewport() if hasattr(control, "viewport") else control
        points = [
            QPoint(self.rng.randint(1, surface.width()), self.rng.randint(1, surface.height()))
            for _ in range(self.rng.choice([1, 1, 4]))
        ]
        QTest.mousePress(surface, LEFT, PLAIN, points[0])
        for point in points[1:]:
            QTest.mouseMove(surface, point)
            QApplication.processEvents()
        QTest.mouseRelease(surface, LEFT, PLAIN, points[-1])

    def answer(self):
        """Deal with what would block: files are only ever saved into the scratch folder."""
        if popup := QApplication.activePopupWidget():
            popup.close()
        dialog = QApplication.activeModalWidget()
        if isinstance(dialog, QMessageBox):
            self.rng.choice(dialog.buttons()).click()
        elif isinstance(dialog, QFileDialog):
            if dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
                name = dialog.findChild(QLineEdit, "fileNameEdit")
                name.setText(str(self.scratch / str(self.rng.getrandbits(40))))
                QTest.keyClick(name, Qt.Key.Key_Return)
            if dialog.isVisible():
                dialog.reject()

"""A seeded stream of random actions on whatever the window shows, rarely waiting for its work.

The seed also decides when each job runs and each timer fires, so it replays a run exactly.
"""

import random

from PyQt6.QtCore import QEvent, QPoint, QPointF, Qt, QTimer
from PyQt6.QtGui import QAction, QWheelEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import (
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QApplication,
    QCheckBox,
    QComboBox,
    QDialog,
    QFileDialog,
    QInputDialog,
    QLineEdit,
    QListView,
    QMessageBox,
    QPushButton,
    QTabBar,
    QWidget,
)

from patchlens.viewer.window.compare.matrix_view import MatrixView
from patchlens.viewer.window.jobs import Lane
from patchlens.viewer.window.widgets.chart_view import ChartView
from patchlens.viewer.window.widgets.picture_view import PictureView
from patchlens.viewer.window.widgets.strip import Strip
from tests.viewer.window.user import LEFT, PLAIN

PATIENCE = 10  # results of one job: a person gives up on a study of a hundred draws
NEVER = 2**31 - 1  # milliseconds
ARROWS = Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Left, Qt.Key.Key_Right
POINTED_AT = QAbstractItemView, QAbstractSlider, ChartView, MatrixView, PictureView, Strip, QTabBar
KEYS = *"12xiug[]+-0 ", *ARROWS, Qt.Key.Key_Return
# Menu entries that end the run, take long, or change what outlives it.
SPARED = "Quit", "demo:", " theme", " text", "Full screen", "cached features"
CONTROLS = (*POINTED_AT, QPushButton, QCheckBox, QComboBox, QAbstractSpinBox, QLineEdit)


class HeldThread:
    """Stands in for a lane's thread. A job runs only when the monkey says so."""

    def __init__(self, *_, **__):
        self.waiting = []

    def submit(self, run, job, work, *rest):
        self.waiting.append((run, job, work, *rest))

    def run_one(self, lane):
        run, job, work, *rest = self.waiting.pop(0)

        def impatient():
            for count, result in enumerate(work()):
                yield result
                if count == PATIENCE:
                    QTimer.singleShot(0, lane.cancel)
                    return

        run(job, impatient, *rest)

    def shutdown(self, **_):
        self.waiting.clear()


class Monkey:
    """The window's lanes must have been made with HeldThread."""

    def __init__(self, window, sources, scratch, seed):
        self.window, self.sources, self.scratch, self.log = window, sources, scratch, []
        self.rng, self.answers = random.Random(seed), random.Random(seed)
        self.answering = QTimer()
        # On a turn of its own, since an answer may open the next dialog.
        self.answering.timeout.connect(lambda: QTimer.singleShot(0, self.answer))
        self.answering.start(3)

    def act(self):
        window, session = self.window, self.window.session
        actions = {
            self.use_a_control: 70,
            self.use_a_menu: 4,
            self.change_the_display: 2,
            self.run_a_job: 60,
            self.fire_a_timer: 10,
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
        self.turn()

    def turn(self):
        """Let the window deal with its events, while no timer of its own can fire."""
        for _ in range(3):
            self.timers()
            self.answer()
            QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def timers(self):
        running = [each for each in self.window.findChildren(QTimer) if each.isActive()]
        for timer in running:
            timer.setInterval(NEVER)
        return running

    def fire_a_timer(self):
        if timers := self.timers():
            self.fire(self.rng.choice(timers))

    def fire(self, timer):
        if timer.isSingleShot():
            timer.stop()
        timer.timeout.emit()

    def run_a_job(self):
        lanes = [lane for lane in self.window.findChildren(Lane) if lane._thread.waiting]
        if lanes:
            lane = self.rng.choice(lanes)
            lane._thread.run_one(lane)
        return bool(lanes)

    def wait(self):
        """Until all jobs have run and all delays are over."""
        while True:
            self.turn()
            if self.run_a_job():
                continue
            delays = [timer for timer in self.timers() if timer.isSingleShot()]
            if not delays:
                return
            self.fire(delays[0])

    def leave(self):
        self.answering.stop()
        self.window.session.jobs.close()
        for each in *self.window.findChildren(QDialog), self.window:
            each.hide()

    def dialog(self):
        return next((each for each in self.window.findChildren(QDialog) if each.isVisible()), None)

    def use_a_menu(self):
        actions = [
            each
            for each in self.window.menuBar().findChildren(QAction)
            if each.text() and each.isEnabled() and not each.menu()
            if not any(word in each.text().replace("&", "") for word in SPARED)
        ]
        action = self.rng.choice(actions)
        self.log.append(("menu", actions.index(action)))
        action.trigger()

    def change_the_display(self):
        self.window.show_display_form()
        self.use_a_control(self.window.display_form)
        self.window.display_form.close()

    def use_a_control(self, within=None):
        controls = [
            each
            for each in (within or self.dialog() or self.window).findChildren(QWidget)
            if isinstance(each, CONTROLS) and each.isVisible() and each.isEnabled()
        ]
        if not controls:
            return
        control = self.rng.choice(controls)
        self.log.append((type(control).__name__, controls.index(control), len(controls)))
        if isinstance(control, QPushButton):
            QTest.mouseClick(control, LEFT)
        elif isinstance(control, QCheckBox):
            QTest.keyClick(control, Qt.Key.Key_Space)
        elif isinstance(control, PictureView | Strip) and self.rng.random() < 0.3:
            self.turn_the_wheel(control)
            QTest.keyClick(control, self.rng.choice(KEYS))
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

    def turn_the_wheel(self, control):
        at, turn = QPointF(control.rect().center()), QPoint(0, self.rng.choice([-120, 120, 360]))
        idle = Qt.MouseButton.NoButton, PLAIN, Qt.ScrollPhase.NoScrollPhase, False
        QApplication.sendEvent(control, QWheelEvent(at, at, QPoint(), turn, *idle))

    def drag(self, control):
        surface = control.viewport() if hasattr(control, "viewport") else control
        points = [
            QPoint(self.rng.randint(1, surface.width()), self.rng.randint(1, surface.height()))
            for _ in range(self.rng.choice([1, 1, 4]))
        ]
        QTest.mousePress(surface, LEFT, PLAIN, points[0])
        for point in points[1:]:
            QTest.mouseMove(surface, point)
            self.turn()
        QTest.mouseRelease(surface, LEFT, PLAIN, points[-1])

    def answer(self):
        """Deal with what would block: files are only ever saved into the scratch folder."""
        if popup := QApplication.activePopupWidget():
            popup.close()
            if actions := [each for each in popup.actions() if each.text() and each.isEnabled()]:
                self.answers.choice(actions).trigger()
        dialog = QApplication.activeModalWidget()
        if isinstance(dialog, QMessageBox):
            self.answers.choice(dialog.buttons()).click()
        elif isinstance(dialog, QInputDialog):
            dialog.setTextValue(self.answers.choice(["class 00", "=<b>", ""]))
            dialog.done(self.answers.randrange(2))
        elif isinstance(dialog, QFileDialog):
            if dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
                name = dialog.findChild(QLineEdit, "fileNameEdit")
                dialog.findChild(QListView, "listView").clearSelection()  # as typing does
                name.setText(str(self.scratch / str(self.answers.getrandbits(40))))
                QTest.keyClick(name, Qt.Key.Key_Return)
            if dialog.isVisible():
                dialog.reject()

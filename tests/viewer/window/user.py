"""What a person can do to the window. Tests and benchmarks share it."""

from time import monotonic

from PyQt6.QtCore import QEvent, QEventLoop, QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PyQt6.QtGui import QDragEnterEvent, QDropEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QFileDialog, QLineEdit, QListView, QMessageBox

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
CONTROL = Qt.KeyboardModifier.ControlModifier


class User:
    def __init__(self, window):
        self.window, self.session = window, window.session
        self.has_left = False  # so that a failed test's answers never reach the next one's dialogs

    def leave(self):
        self.has_left = True
        self.session.jobs.close()
        self.window.hide()
        self.window.deleteLater()

    def wait_until(self, condition, seconds=120):
        deadline, alarm = monotonic() + seconds, QTimer()
        alarm.start(20)  # a condition may come true without an event
        while QApplication.processEvents() or not condition():
            assert monotonic() < deadline, f"waited in vain at {self.session.jobs.progress}"
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def wait(self):
        """Until no job is running."""
        self.wait_until(lambda: self.session.jobs.progress is None)

    def open(self, source, page=None):
        self.window.open(str(source))
        self.wait()
        return self.go_to(page) if page else self.window.page

    def go_to(self, title):
        self.click_tab(self.window.tabs, title)
        return self.window.page

    def click(self, widget, point=None, modifier=PLAIN):
        assert widget.isVisible()
        QTest.mouseClick(widget, LEFT, modifier, point or widget.rect().center())
        self.wait()

    def click_tab(self, tabs, title):
        place = [tabs.tabText(each) for each in range(tabs.count())].index(title)
        self.click(tabs, tabs.tabRect(place).center())

    def click_pixel(self, view, row, col):
        self.click(view, _middle_of(view, row, col))

    def click_tile(self, strip, key, modifier=PLAIN):
        place = strip.keys.tolist().index(key)
        strip.scroll_to(place)
        self.click(strip.canvas, strip.rect_of(place).center(), modifier)

    def click_chart(self, chart_view, x, y):
        self.click(chart_view.plot.viewport(), chart_view.point_of(x, y))

    def drag(self, widget, *points):
        QTest.mousePress(widget, LEFT, PLAIN, points[0])
        for point in points[1:]:
            QTest.mouseMove(widget, point)
        QTest.mouseRelease(widget, LEFT, PLAIN, points[-1])
        self.wait()

    def drag_pixels(self, view, *places):
        self.drag(view, *(_middle_of(view, *place) for place in places))

    def press(self, key, modifier=PLAIN, on=None):
        if on:
            on.setFocus()
        QTest.keyClick(QApplication.focusWidget() or self.window, key, modifier)
        self.wait()

    def type(self, editor, text):
        """Replace what is in a box, and press Enter."""
        editor.setFocus()
        editor.selectAll()
        QTest.keyClicks(editor, text)
        self.press(Qt.Key.Key_Return, on=editor)

    def choose(self, button, start):
        """In the menu that a button opens, the entry whose text starts so."""

        def pick():
            menu = QApplication.activePopupWidget()
            action = next(a for a in menu.actions() if a.text().replace("&", "").startswith(start))
            # Qt 6.8 ignores a click in a menu over which the pointer has not travelled.
            menu.setActiveAction(action)
            QTest.keyClick(menu, Qt.Key.Key_Return)
            self.window.activateWindow()

        QTimer.singleShot(0, pick)
        self.click(button)
        self.wait()

    def undo(self):
        self.press(Qt.Key.Key_Z, CONTROL)

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        rest = Qt.DropAction.CopyAction, data, LEFT, PLAIN
        QApplication.sendEvent(self.window, QDragEnterEvent(QPoint(9, 9), *rest))
        QApplication.sendEvent(self.window, QDropEvent(QPointF(9, 9), *rest))
        self.wait()

    def will_answer(self, *answers):
        """Answer the next modal dialogs: with a path to type, or a button's StandardButton."""
        if self.has_left or not answers:
            return
        dialog = QApplication.activeModalWidget()
        expected = (
            QMessageBox if isinstance(answers[0], QMessageBox.StandardButton) else QFileDialog
        )
        if not isinstance(dialog, expected):
            QTimer.singleShot(5, lambda: self.will_answer(*answers))
            return
        QTimer.singleShot(5, lambda: self.will_answer(*answers[1:]))
        if isinstance(dialog, QFileDialog):
            name = dialog.findChild(QLineEdit, "fileNameEdit")
            dialog.findChild(QListView, "listView").clearSelection()  # as typing does
            name.setText(str(answers[0]))
            QTest.keyClick(name, Qt.Key.Key_Return)
        else:
            QTest.mouseClick(dialog.button(answers[0]), LEFT)
        QTimer.singleShot(0, self.window.activateWindow)


def _middle_of(view, row, col):
    return view.point_of(row + 0.5, col + 0.5).toPoint()

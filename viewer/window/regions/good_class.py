"""The control with which a person says which class is good."""

from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QLabel, QWidget

from patchlens.core.data.folders.tree import natural_key
from patchlens.core.evaluation.inspection import usual_good_class
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import Chooser
from patchlens.viewer.window.widgets.layouts import row

TIP = "The class of the good parts. All other classes are defects."


class GoodClass(QWidget):
    """It is shown while the model is trained from the project, and there is something to say."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.box, label = Chooser(TIP, self._on_box_activated), QLabel("Good class")
        self.box.setPlaceholderText("Choose…")
        label.setBuddy(self.box)
        self.setLayout(row(label, self.box))
        session.changed.connect(self._show_classes)
        session.current.changed.connect(self._show_classes)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._show_classes()

    def _show_classes(self) -> None:
        session, classes, good = self._session, [], ""
        if session.is_open and session.current.is_following:
            classes = sorted(session.study.data.classes.tolist(), key=natural_key)
            good = session.project.normal or usual_good_class(session.study.data)
        self.box.clear()
        self.box.addItems(classes)
        self.box.setCurrentIndex(classes.index(good) if good in classes else -1)
        self.setVisible(any(each != good for each in classes))

    def _on_box_activated(self) -> None:
        self._session.change("Choose the good class", normal=self.box.currentText())

"""The classes, a list of pictures to work through, and the highlighted picture."""

from functools import partial

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QFocusEvent, QShowEvent
from PyQt6.QtWidgets import QStackedWidget, QWidget

from patchlens.core.arrays import Ints
from patchlens.core.data.dataset import MODEL_LABELLED
from patchlens.core.errors import InputError
from patchlens.core.results.guidance import Guidance
from patchlens.core.results.overview import Overview
from patchlens.core.results.spot_check import SpotCheck
from patchlens.core.study.labelling import SPOT_CHECK_SIZE, with_spot_check
from patchlens.core.study.study import Study
from patchlens.viewer.figures.topics.pictures import row_panel
from patchlens.viewer.window.advice import MOST_FOR_NETWORK
from patchlens.viewer.window.current import PAGE_OF
from patchlens.viewer.window.data.labelling.class_list import ClassList
from patchlens.viewer.window.data.labelling.doubtful import Doubtful
from patchlens.viewer.window.data.labelling.learning import Learning
from patchlens.viewer.window.data.labelling.questions import Questions, SpotCheckList
from patchlens.viewer.window.data.labelling.suggested import Suggested
from patchlens.viewer.window.data.labelling.worklist import F5, Worklist
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import Line, LongLine, Text, button
from patchlens.viewer.window.widgets.layouts import card, column, split
from patchlens.viewer.window.widgets.picture_view import PictureView
from patchlens.viewer.window.widgets.strip import Strip

MOST_ALIKE = 3


class LabellingView(QWidget):
    """It works only while it is seen."""

    questions_wanted = pyqtSignal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._overview: Overview | None = None
        self._guiding, self._comparing = session.jobs.lane(), session.jobs.lane()
        self._study: Study | None = None  # the one on screen
        self.classes, self.learning = ClassList(), Learning(session.jobs)
        self.questions, self.spot_check = Questions(session), SpotCheckList(session)
        self.suggested, self.doubtful = Suggested(session), Doubtful(session)
        self.worklist: Worklist = self.questions
        self._lists = self.questions, self.spot_check, self.suggested, self.doubtful
        self._stack = QStackedWidget()
        for each in self._lists:
            self._stack.addWidget(each)
            each.restarted.connect(self._on_list_restarted)
            each.grid.written.connect(self._on_grid_written)
            each.grid.picked.connect(self._on_grid_picked)
            each.grid.commanded.connect(self._on_grid_commanded)
        self.quality = Text()
        self.check = button(
            "Make a spot check",
            f"Name {SPOT_CHECK_SIZE} random model-labelled pictures, to learn how many are right.",
            self._on_check_clicked,
        )
        self.check.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.picture_view, self.sentence = PictureView(), LongLine(strong=True)
        self.picture_view.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # digits still work after a click
        self.sentence.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.alike_heading = Line(quiet=True)
        self.alike = Strip("The labelled pictures that it is most like.", 84, letters=12)
        self.alike.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        left = card((self.classes, 1), self.quality, self.check, self.learning)
        right = card(self.sentence, (self.picture_view, 1), self.alike_heading, self.alike)
        self.setLayout(
            column(split("data/labelling", (left, 9), (card(self._stack), 28), (right, 13)))
        )
        self.classes.chosen.connect(self._on_class_chosen)
        self.learning.ready.connect(self._guide)
        self.learning.ready.connect(self._choose_model)
        self.learning.failed.connect(self._on_learning_failed)
        session.opened.connect(self.learning.forget)
        self._guiding.cancelled.connect(self._on_guiding_cancelled)

    def show_part(self, key: str) -> None:
        """Start a new list: "Questions", "Suggested" or "Doubtful"."""
        lists = {"Suggested": self.suggested, "Doubtful": self.doubtful}
        self._start(lists.get(key, self.questions))
        self.catch_up()

    def show_overview(self, overview: Overview | None) -> None:
        self._overview = overview
        if overview is None:
            self._study = None
            self._start(self.worklist)
        elif overview.study is not self._study:
            self.catch_up()

    def showEvent(self, event: QShowEvent | None) -> None:
        self.catch_up()

    def focusInEvent(self, event: QFocusEvent | None) -> None:
        self.worklist.grid.setFocus()

    def _start(self, worklist: Worklist) -> None:
        had_focus = self.worklist.grid.hasFocus()
        self._guiding.stop()
        self.worklist = worklist
        worklist.say("Working…")
        self._stack.setCurrentWidget(worklist)
        self._show_picture()
        if had_focus:
            worklist.grid.setFocus()

    def catch_up(self) -> None:
        if self._overview is None or not self.isVisible():
            return
        self._study = study = self._overview.study
        self.classes.show_overview(self._overview)
        for each in self._lists:
            each.show_study(study)
            each.grid.set_classes(self._overview.labels)
        self._show_spot_check(SpotCheck.of(study))
        self._show_picture()
        if self.worklist is not self.spot_check:
            self.learning.follow(study)
            if self.learning.learner is None:
                self.worklist.say("Working…", "The pictures are being compared. That is done once.")
            self._guide()

    def _show_spot_check(self, check: SpotCheck) -> None:
        """Its pictures take the place of the questions until they are answered."""
        self.quality.setText(str(check))
        self.check.setVisible(bool(check.unchecked))
        self.check.setEnabled(not (len(check.waiting) and self.worklist is self.spot_check))
        if self.worklist is self.questions and len(check.waiting):
            self._start(self.spot_check)
            self.check.setEnabled(False)
        elif self.worklist is self.spot_check and not len(check.rows):
            self._start(self.questions)
        if self.worklist is self.spot_check:
            self.spot_check.show_check(check)

    def _guide(self) -> None:
        if self._study is None or self.learning.learner is None:
            return
        guidance, worklist = Guidance(self._study, self.learning.learner), self.worklist
        work = partial(worklist.prepare, guidance)
        self._guiding.replace(
            "Learning", work, partial(self._on_guided, guidance), self._on_refused
        )

    def _on_guided(self, guidance: Guidance, _: object) -> None:
        self.worklist.show_guidance(guidance)
        self._show_picture()

    def _choose_model(self) -> None:
        """A new folder gets a quick model on the network, in place of that on grey pixels."""
        study, current, learner = self._session.study, self._session.current, self.learning.learner
        has_network = learner is not None and learner.features == "dinov2"
        is_new = not len(study.loaded.data.classes) and len(study.data) <= MOST_FOR_NETWORK
        is_chosen = study.project.names_method or bool(study.project.settings)
        is_usual = current.is_following and current.method in PAGE_OF
        if has_network and is_new and is_usual and not is_chosen:
            current.follow("pooling")

    def _on_refused(self, error: InputError) -> None:
        self.worklist.say("Nothing to show yet", str(error))
        self._show_picture()

    def _on_learning_failed(self, error: InputError) -> None:
        if self.learning.learner is None and self.worklist is not self.spot_check:
            self._on_refused(error)
        else:
            self._session.report(error)

    def _on_guiding_cancelled(self) -> None:
        if not len(self.worklist.grid.keys):
            self._on_refused(InputError("Cancelled. Press F5 to start again."))

    def _show_picture(self) -> None:
        worklist, row = self.worklist, self.worklist.grid.current
        self._comparing.stop()
        if row is None:
            self.picture_view.set_panel(None)
            self.sentence.clear()
            self._show_alike(worklist.grid.keys[:0])
            return
        self.picture_view.set_panel(worklist.grid.panel_of(row))
        if not worklist.is_done(row):
            self.sentence.setText(worklist.sentence(row))
        elif worklist.label_of(row)[1] == MODEL_LABELLED:
            self.sentence.setText(f"{worklist.caption_of(row)}, model-labelled")
        else:
            self.sentence.setText(worklist.caption_of(row))
        if worklist.guidance and worklist is not self.spot_check:
            work = partial(worklist.guidance.most_alike, row, MOST_ALIKE)
            self._comparing.replace("Comparing", work, self._show_alike)

    def _show_alike(self, rows: Ints) -> None:
        study = self.worklist.study
        self.alike_heading.setText("It is most like these labelled pictures:" if len(rows) else "")
        self.alike.set_tiles(rows, partial(row_panel, study), study.data.shape)

    def _on_class_chosen(self, label: str) -> None:
        if label:
            self.worklist.answer(label)
        self.worklist.grid.setFocus()

    def _on_grid_written(self, text: str) -> None:
        label = self._session.study.class_keys.get(text)
        if label in self.classes.labels:
            self.worklist.answer(label)
        else:
            self.classes.start_typing(text)

    def _on_grid_picked(self, row: int) -> None:
        self._session.select_in(self.worklist.study, row)
        self._show_picture()

    def _on_grid_commanded(self, key: str) -> None:
        if key == F5 and self.worklist is self.questions:
            self._on_list_restarted()

    def _on_list_restarted(self) -> None:
        self._start(self.questions if self.worklist is self.spot_check else self.worklist)
        self.catch_up()

    def _on_check_clicked(self) -> None:
        session = self._session
        if not len(SpotCheck.of(session.study).waiting):
            session.edit("Draw a spot check", with_spot_check(session.project, session.study))
        self.questions_wanted.emit()

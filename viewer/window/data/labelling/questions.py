"""The pictures that a person is asked to name: the most useful ones, or a random sample."""

import numpy as np
from PyQt6.QtGui import QCursor

from patchlens.core.data.dataset import MODEL_LABELLED
from patchlens.core.results.guidance import Guidance
from patchlens.core.results.spot_check import SpotCheck
from patchlens.core.study.labelling import with_skipped
from patchlens.core.study.study import Study
from patchlens.viewer.figures.colours import ORANGE
from patchlens.viewer.window.data.labelling.worklist import F5, SPACE, Worklist
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import button

AT_ONCE = 12
READ_AHEAD = 4  # questions that stay, as a quick person has their answers ready
ENOUGH = 10  # answers for each class, after which most suggestions tend to be right


class Questions(Worklist):
    """A page of questions. After each answer, better ones replace those that are still far off."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, side=110, letters=23)
        self.add_command(SPACE, "Skip", "Do not ask about these again.", self._skip)
        tip = "If these are all good parts, a model can learn from them without labels."
        self.all_good = button("All are good parts: find defects", tip, session.find_defects)
        self._commands.insertWidget(0, self.all_good)

    def show_study(self, study: Study) -> None:
        super().show_study(study)
        self.all_good.setVisible(not len(study.data.classes))

    def prepare(self, guidance: Guidance) -> object:
        return guidance.questions

    def update_from(self, guidance: Guidance) -> None:
        shown = self.grid.keys.tolist()
        wanted = [row for row in guidance.questions.tolist() if not self.is_done(row)]
        if all(map(self.is_done, shown)):
            self._turn_page(wanted)
            return
        ahead = shown[max(0, self.grid.index_of(self.grid.current)) :][: 1 + READ_AHEAD]
        fixed = {*self.grid.selected.tolist(), *ahead, self._under_mouse()}
        free = [row for row in shown if row not in fixed and not self.is_done(row)]
        best = [row for row in wanted if row in free or row not in shown][: len(free)]
        new = (row for row in best if row not in free)
        self.set_rows([next(new, row) if row in free and row not in best else row for row in shown])
        self._explain()

    def is_done(self, row: int) -> bool:
        return super().is_done(row) or self.is_among(row, self.session.project.skipped)

    def on_finished(self) -> None:
        spare = self.guidance.questions.tolist() if self.guidance else []
        if wanted := [row for row in spare if not self.is_done(row)]:
            self._turn_page(wanted)

    def return_to(self, row: int) -> None:
        if row not in self.grid.keys:  # it was on the page before
            self.set_rows([row, *self.grid.keys[: AT_ONCE - 1]])
        super().return_to(row)

    def _turn_page(self, wanted: list[int]) -> None:
        self.grid.clear()
        self.set_rows(wanted[:AT_ONCE])
        self._explain()

    def _explain(self) -> None:
        data = self.study.data
        answers, classes = np.count_nonzero(data.person_labels != ""), len(data.person_classes)
        if not len(self.grid.keys):
            self.set_texts(
                "No pictures are left to ask about",
                "Each one has a label, or was skipped or excluded.",
            )
        elif not classes:
            self.set_texts(
                "Name these pictures", "Type the class of the highlighted picture, and press Enter."
            )
        elif classes == 1:
            self.set_texts(
                "Name these pictures",
                "Press a class's digit, or type a new name. Suggestions need a second class.",
            )
        else:
            next_step = (
                f"After about {ENOUGH * classes:,} answers, look at Suggested."
                if answers < ENOUGH * classes
                else "Suggested is worth a look now."
            )
            self.set_texts(
                f"These teach the model the most · {answers:,} answered",
                f"Press a class's digit, or type a new name. {next_step}",
            )

    def _under_mouse(self) -> int | None:
        grid = self.grid
        point = grid.canvas.mapFromGlobal(QCursor.pos())
        tiles = enumerate(grid.keys.tolist())
        return next((row for index, row in tiles if grid.rect_of(index).contains(point)), None)

    def _skip(self) -> None:
        rows = self.grid.selected
        self.edit("Skip", rows, with_skipped(self.session.project, self.study.loaded.names[rows]))


class SpotCheckList(Worklist):
    """The model's labels are hidden here, so that they cannot sway the person."""

    answer_origin = ""  # a random picture is a fair test

    def __init__(self, session: Session) -> None:
        super().__init__(session, side=96)
        tip = "Return to the model's own questions, once these are all answered."
        self.add_command(F5, "Go on with questions", tip, self.restarted.emit)

    def prepare(self, guidance: Guidance) -> object:
        return None

    def update_from(self, guidance: Guidance) -> None:
        """It follows `show_check`, which needs no learner."""

    def show_check(self, check: SpotCheck) -> None:
        self.set_rows(check.rows)
        self.buttons[F5].setEnabled(not len(check.waiting))
        if len(check.waiting):
            self.set_texts(
                "Spot check: name each of these random pictures",
                "The model's labels are hidden. The result comes when you have named them all.",
            )
        else:
            frames = " Its mistakes are framed in orange." if check.right < len(check.rows) else ""
            self.set_texts("The spot check is done", f"{check}{frames}")

    def frame_of(self, row: int) -> str:
        """Only at the end, so that the model's mistakes cannot sway the other answers."""
        suggested = self.session.project.spot_check.get(str(self.study.loaded.names[row]))
        is_wrong = self.label_of(row)[0] != suggested
        return ORANGE if is_wrong and self.buttons[F5].isEnabled() else ""

    def is_done(self, row: int) -> bool:
        return self.label_of(row)[1] != MODEL_LABELLED

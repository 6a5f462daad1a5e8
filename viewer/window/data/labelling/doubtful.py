"""Labels that disagree with those of similar pictures, to change or to keep."""

import numpy as np

from patchlens.core.arrays import Ints, Strings
from patchlens.core.results.guidance import Guidance
from patchlens.core.study.labelling import with_kept
from patchlens.core.study.project import Project
from patchlens.core.text import counted
from patchlens.viewer.figures.colours import GREY
from patchlens.viewer.window.data.labelling.worklist import ENTER, F5, SPACE, Worklist
from patchlens.viewer.window.session import Session


class Doubtful(Worklist):
    """The list and the model's classes stay as they were, until the person asks for new ones."""

    answer_origin = None

    def __init__(self, session: Session) -> None:
        super().__init__(session, side=96, letters=19)
        self.grid.lines = 2
        self._doubted: Strings = np.zeros(0, str)  # (N,): the labels when the list was made
        self._proposed: Strings = np.zeros(0, str)  # (N,): the model's classes then
        self.add_command(F5, "Look again", "Rank the labels anew.", self.restarted.emit)
        self.add_command(SPACE, "Keep the label", "It is not doubted again.", self._keep)
        tip = "Take the model's class, as model-labelled. A class's digit makes the label your own."
        self.add_command(ENTER, "Accept the model's class", tip, self._accept_selected)

    def prepare(self, guidance: Guidance) -> object:
        return guidance.doubtful

    def update_from(self, guidance: Guidance) -> None:
        if not len(self.grid.keys):
            self._doubted, self._proposed = guidance.study.labels, guidance.doubts.labels
            self.set_rows(guidance.doubtful)
        rows = self.grid.keys.tolist()
        if not rows:
            self.set_texts(
                "No label is doubtful", "Each agrees with similar pictures, or was kept."
            )
            return
        self.set_texts(
            f"{counted(len(rows), 'doubtful label')}, the worst first · "
            f"{sum(map(self.is_done, rows)):,} done",
            "Under each label is the model's class. A picture may also be here for being hard.",
        )

    def is_done(self, row: int) -> bool:
        project = self.session.project
        is_settled = self.is_among(row, project.kept) or self.is_among(row, project.excluded)
        return is_settled or self.label_of(row)[0] != self._doubted[row]

    def open_caption(self, row: int) -> str:
        return f"{self._doubted[row]}\n→ {self._proposed[row]}?"

    def sentence(self, row: int) -> str:
        return f"Labelled {self._doubted[row]}. Is it {self._proposed[row]}?"

    def frame_of(self, row: int) -> str:
        return "" if self.is_done(row) else GREY

    def answered(self, rows: Ints, label: str) -> Project:
        return with_kept(super().answered(rows, label), self.study.loaded.names[rows])

    def _accept_selected(self) -> None:
        self.accept(self.grid.selected, self._proposed)

    def _keep(self) -> None:
        rows = self.grid.selected
        project = with_kept(self.session.project, self.study.loaded.names[rows])
        self.edit("Keep the labels of", rows, project)

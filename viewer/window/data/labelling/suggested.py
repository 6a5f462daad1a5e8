"""The model's suggestions, grouped by class, to accept or to correct."""

import numpy as np

from patchlens.core.arrays import Strings
from patchlens.core.results.guidance import Guidance
from patchlens.core.text import counted, percent
from patchlens.viewer.figures.colours import GREY, ORANGE
from patchlens.viewer.window.data.labelling.worklist import ENTER, F5, SHIFT_ENTER, Worklist
from patchlens.viewer.window.session import Session


class Suggested(Worklist):
    """A correction changes the other suggestions where they stand. Only the person sorts again."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, side=64)
        self._listed_as: Strings = np.zeros(0, str)  # (N,): the class under which each row stands
        self.add_command(
            F5, "Sort again", "Group the remaining suggestions anew.", self.restarted.emit
        )
        self.add_command(
            SHIFT_ENTER,
            "Accept up to here",
            "Accept this class's suggestions, from the surest to the highlighted one.",
            self._accept_up_to_here,
        )
        tip = "Accept the selected suggestions. They are recorded as model-labelled."
        self.add_command(ENTER, "Accept", tip, self._accept_selected)

    def prepare(self, guidance: Guidance) -> object:
        return guidance.suggested, guidance.probabilities

    def update_from(self, guidance: Guidance) -> None:
        labels, left = guidance.suggestions.labels, int(guidance.is_open.sum())
        # An undo may have reopened pictures that the list does not have.
        if not len(self.grid.keys) or guidance.is_open[self.grid.keys].sum() < left:
            self.grid.clear()
            self._listed_as = labels
            rows, headings = list[int](), {}
            for label, own in guidance.suggested.items():
                headings[len(rows)] = f"{label}? {len(own):,}, surest first"
                rows += own.tolist()
            self.set_rows(rows, headings)
        if not left:
            self.set_texts(
                "No pictures are left without a label",
                "Next, look at Doubtful, make a spot check, and export the labels.",
            )
            return
        hint = "Correct a wrong one with its class's digit. Accept the rest, or all up to a point."
        if changed := int(((labels != self._listed_as) & guidance.is_open).sum()):
            hint = (
                f"Your corrections changed {counted(changed, 'suggestion')}, now framed in orange. "
                "Nothing moves until you sort again."
            )
        self.set_texts(counted(left, "suggestion"), hint)

    def open_caption(self, row: int) -> str:
        return f"{self.guidance.suggestions.labels[row]}?" if self.guidance else "?"

    def sentence(self, row: int) -> str:
        chance = percent(self.guidance.probabilities[row]) if self.guidance else ""
        return f"{self.open_caption(row)} {chance}"

    def frame_of(self, row: int) -> str:
        if self.guidance is None or self.is_done(row):
            return ""
        return GREY if self.guidance.suggestions.labels[row] == self._listed_as[row] else ORANGE

    def _accept_selected(self) -> None:
        if self.guidance:
            self.accept(self.grid.selected, self.guidance.suggestions.labels)

    def _accept_up_to_here(self) -> None:
        """Suggestions that have changed to another class are left for the person to look at."""
        if self.guidance and (here := self.grid.current) is not None:
            labels, label = self.guidance.suggestions.labels, self._listed_as[here]
            rows = self.grid.keys[: self.grid.index_of(here) + 1]
            self.accept(rows[(self._listed_as[rows] == label) & (labels[rows] == label)], labels)

"""The parts to step through, the most suspicious first."""

from functools import partial

import numpy as np

from patchlens.core.data.vocabulary import DEFECTIVE
from patchlens.core.results.assessment import Example
from patchlens.core.results.parts import Parts
from patchlens.viewer.figures.topics.part_panels import outcome
from patchlens.viewer.figures.topics.pictures import role_of, row_panel
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.picture_lists import PictureLists


class PartLists(PictureLists):
    own_lists = (
        ("Most suspicious first", "All parts, by their scores while held out of training."),
        ("False alarms", "The good parts that are flagged while they are held out of training."),
        ("Misses", "The defects that pass while they are held out of training."),
    )

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._parts: Parts | None = None
        self.strip.lines, self.strip.letters, self.strip.empty = 2, 14, "None"
        self.strip.caption_of = self._caption

    def show_parts(self, parts: Parts, example: Example | None) -> None:
        study = parts.assessment.study
        self.setVisible(study is not None)
        if study is None:
            return
        if study is not self._study:
            self._study, self._panel_of = study, partial(row_panel, study)
        self._parts = parts
        self._lists = [parts.ranked, *(np.array(rows, int) for rows in parts.mistakes)]
        tested = study.data.labels[list(parts.scores)] == study.data.normal
        for index, is_known in (1, tested.any()), (2, not tested.all()):
            self.tabs.set_text(index, f"{self._titles[index]} ({len(self._lists[index]):,})")
            self.tabs.show_tab(index, bool(is_known))
        self.tabs.set_text(0, self._titles[0] if parts.scores else "Parts")
        if example and example.row is not None:  # Relabel offers every kind of defect but its own
            example = example._replace(label=parts.label_of(example.row))
        self._show_example(study, example)
        # Pictures with no labels count as good only for as long as none has a label.
        self.relabel.setVisible(bool(super()._classes()))

    def _classes(self) -> list[str]:
        classes = super()._classes()
        return [*classes, DEFECTIVE] if len(classes) == 1 else classes

    def _fill(self) -> None:
        if self._study:
            rows = self._lists[self.tabs.currentIndex()]
            self.strip.set_tiles(rows, self._panel_of, self._study.data.shape)
            self.strip.set_current(self._example.row if self._example else None)

    def _caption(self, row: int) -> str:
        assert self._parts
        assert self._study
        score = self._parts.scores.get(row)
        said = role_of(self._study, row) if score is None else outcome(self._parts, score)
        return f"{self._parts.label_of(row)}\n{said}"

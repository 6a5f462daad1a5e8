"""The training patches that speak most for and against a class at one square of the grid."""

from functools import partial
from typing import Any

import numpy as np
from PyQt6.QtWidgets import QWidget

from patchlens.core.results.patches import Square, SquarePatches
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.study.study import Study
from patchlens.viewer.figures.topics.squares import patch_headings, patch_panel
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import Line
from patchlens.viewer.window.widgets.layouts import column
from patchlens.viewer.window.widgets.strip import Strip

MOST = 16  # on each side


class PatchesView(QWidget):
    """A square's patches are read once, on a worker. Ranking them for another γ is instant."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._lane = session, session.jobs.lane()
        self._patches: SquarePatches | None = None
        self._shown: tuple[SmoothSVM, Any] | None = None
        self.headings = Line(strong=True), Line(strong=True)
        tip = "Each is captioned with its class. Click one to select its picture."
        self.strips = tuple(Strip(tip, side=66, wrap=True, letters=10) for _ in self.headings)
        first, second = self.strips
        self.setLayout(
            column(self.headings[0], (first, 1), self.headings[1], (second, 1), spacing=2)
        )
        for strip in self.strips:
            strip.picked.connect(self._on_strip_picked)

    def show_square(self, study: Study, svm: SmoothSVM, label: Any, square: Square) -> None:
        self._shown = svm, label
        if self._lane.is_new(study, svm.extractor, square):
            self._patches = None
            work = partial(SquarePatches.of, study, svm, square)
            self._lane.replace("Reading patches", work, partial(self._on_read, svm))
        self._rank()

    def forget(self) -> None:
        self._lane.stop()
        self._patches = None

    def _on_read(self, svm: SmoothSVM, patches: SquarePatches) -> None:
        self._patches, self._panel_of = patches, partial(patch_panel, patches, svm)
        self._rank(is_new=True)

    def _rank(self, is_new: bool = False) -> None:
        if self._patches and self._shown:
            svm, label = self._shown
            for heading, text in zip(self.headings, patch_headings(label), strict=True):
                heading.setText(f"{text}, at the outlined square")
            sides = self._patches.ranked(svm, label, MOST)
            for strip, side in zip(self.strips, sides, strict=True):
                if is_new or not np.array_equal(strip.keys, side.rows):
                    strip.set_tiles(side.rows, self._panel_of, svm.shape_)
                strip.set_current(self._session.selection_in(self._patches.study), scrolls=False)

    def _on_strip_picked(self, row: int) -> None:
        if self._patches:
            self._session.select_in(self._patches.study, row)

"""What the model at one γ does: its errors, scores, mistakes, support pictures and evidence."""

from functools import partial

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QWidget

from patchlens.core.study.sweep import Sweep
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.topics.mistakes import judged, score_chart
from patchlens.viewer.figures.topics.pictures import row_panel
from patchlens.viewer.figures.topics.smoothing import error_chart, nearest_stop
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.chart_view import ChartView
from patchlens.viewer.window.widgets.controls import Line, card, column, row, split
from patchlens.viewer.window.widgets.picture_view import PictureView
from patchlens.viewer.window.widgets.strip import Strip


class Outcome(QWidget):
    stop_picked = pyqtSignal(int)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._charted: Sweep | None = None
        self._tile_of: partial[Panel] | None = None  # kept, so that the strips keep their tiles
        self.row: int | None = None  # the picture whose evidence is shown
        self.errors = ChartView(
            "Click or drag to set γ. A γ that is picked by the held-out curve looks better than "
            "it is; the dashed curve uses only training pictures."
        )
        self.scores = ChartView("Pictures on the wrong side of 0 are mistakes.")
        self.mistakes_title, self._support_title = Line(strong=True), Line(strong=True)
        self.mistakes = Strip(
            "Held-out pictures that get the wrong class. Click one.", side=64, empty="None"
        )
        self.support = Strip(
            "The training pictures that the discriminant is made of. Click one.", side=64
        )
        self.picture_view, self.evidence_view = PictureView(), PictureView()
        self.verdict = Line()
        strips = column(
            self.mistakes_title,
            self.mistakes,
            None,
            self._support_title,
            self.support,
            None,
            spacing=2,
        )
        evidence = column(self.verdict, (row(self.picture_view, self.evidence_view), 1), spacing=0)
        charts = card(row((self.errors, 6), (self.scores, 5), spacing=16))
        pictures = card(row((strips, 1), (evidence, 1), spacing=16))
        self.setLayout(row(split("smoothing/rows", (charts, 1), (pictures, 1), vertical=True)))
        self.errors.pointed.connect(lambda x, _: self.stop_picked.emit(nearest_stop(x)))
        self.mistakes.picked.connect(session.select)
        self.support.picked.connect(session.select)

    def show_curves(self, sweep: Sweep, gamma: float) -> None:
        if sweep is self._charted:
            self.errors.set_cursor(gamma)
        else:
            self._charted = sweep
            self.errors.set_chart(error_chart(sweep, gamma))

    def show_step(self, sweep: Sweep, gamma: float, label: str) -> None:
        study = sweep.study
        mistakes, support = sweep.mistake_rows(gamma), sweep.support_rows(gamma, label)
        self.scores.set_chart(score_chart(sweep, gamma, label))
        self.mistakes_title.setText(
            f"Mistakes: {len(mistakes):,} of {len(study.split.test):,} held out"
        )
        self._support_title.setText(
            f"Support pictures: {len(support):,} of {len(study.split.train):,}"
        )
        self.row = self._session.selection_in(study)
        if self.row is None:
            self.row = sweep.telling_row(gamma, label)
        if self._tile_of is None or self._tile_of.args[0] is not study:
            self._tile_of = partial(row_panel, study)
        for strip, rows in (self.mistakes, mistakes), (self.support, support):
            strip.set_tiles(rows, self._tile_of, study.data.shape)
            strip.set_current(self.row)
        evidence, verdict = judged(sweep, gamma, self.row)
        self.picture_view.set_panel(self.support.panel_of(self.row))
        self.evidence_view.set_panel(evidence)
        self.verdict.setText(verdict)

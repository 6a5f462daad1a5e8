"""Typical pictures of a class under their evidence, which lead the page on a network's features."""

from dataclasses import replace
from functools import partial

from PyQt6.QtWidgets import QGridLayout, QWidget

from patchlens.core.results.patches import TYPICAL
from patchlens.viewer.figures.topics.pictures import picture_name
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.smoothing.frame import Frame
from patchlens.viewer.window.widgets.picture_view import PictureView

COLUMNS = 2


class TypicalView(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._frame: Frame | None = None
        self.views = [PictureView() for _ in range(TYPICAL)]
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(0)
        for index, view in enumerate(self.views):
            grid.addWidget(view, *divmod(index, COLUMNS))
            view.clicked.connect(partial(self._on_view_clicked, index))

    def show_frame(self, frame: Frame) -> None:
        self._frame = frame
        self.setVisible(bool(frame.typical))
        for index, view in enumerate(self.views):
            view.setVisible(index < len(frame.typical))
        for index, panel in enumerate(frame.typical):
            is_lowest = index + COLUMNS >= len(frame.typical)  # all have the same colour bar
            scale = panel.scale if is_lowest else None
            self.views[index].set_panel(
                replace(panel, title=picture_name(panel.title), scale=scale)
            )

    def _on_view_clicked(self, index: int, *_: float) -> None:
        if self._frame and (study := self._frame.assessment.study):
            self._session.select_in(study, self._frame.typical_rows[index])

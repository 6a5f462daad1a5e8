"""The pictures, their labels and groups, and what was left out."""

from functools import partial

from patchlens.core.study.study import Study
from patchlens.viewer.figures.picture_views import row_panel
from patchlens.viewer.window.page import Page
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import card, row
from patchlens.viewer.window.widgets.strip import Strip


class DataPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.grid = Strip("The pictures.", wrap=True)
        self.grid.picked.connect(session.select)
        self.lay_out(row(), card(self.grid))

    def start(self, study: Study) -> None:
        self.grid.set_tiles(range(len(study.data)), partial(row_panel, study), study.data.shape)
        self.reveal()

    def forget(self) -> None:
        self.grid.set_tiles((), lambda _: row_panel(self.session.study, 0), (1, 1))

    def show_selection(self) -> None:
        self.grid.set_current(self.session.selection)

"""The pictures, their labels, groups and boxes, and what was left out."""

from dataclasses import replace
from functools import partial

from PyQt6.QtCore import QSignalBlocker
from PyQt6.QtWidgets import QStackedWidget

from patchlens.core.results.overview import ALL, POOR, Overview, survey
from patchlens.core.study.study import Study
from patchlens.core.text import counted
from patchlens.viewer.figures.offer import Offer
from patchlens.viewer.figures.topics.data import picture_facts, status_of
from patchlens.viewer.figures.topics.pictures import row_panel
from patchlens.viewer.window.data.bar import DataBar
from patchlens.viewer.window.data.classes import Classes
from patchlens.viewer.window.data.facts import Facts
from patchlens.viewer.window.data.framing import FramingPane
from patchlens.viewer.window.data.labelling.view import LabellingView
from patchlens.viewer.window.data.pictures import PicturePane
from patchlens.viewer.window.page import Page
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import Line
from patchlens.viewer.window.widgets.layouts import Panes, Tabs, card, column, holding, row, split
from patchlens.viewer.window.widgets.picture_view import PictureView

PARTS = {
    "Questions": "Name the pictures that teach the model the most.",
    "Suggested": "Accept or correct the model's labels for the other pictures.",
    "Doubtful": "Go through the labels that are likely wrong.",
    "All": "Every picture, with its label, group and framing.",
}
TABS = {
    "Picture": "The selected picture, as the methods see it.",
    "Framing": "Its original photo. Draw a box there to crop or align the pictures.",
}


class DataPage(Page):
    changes_pictures = True

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.overview: Overview | None = None
        self.parts = Tabs(PARTS)
        self.bar = DataBar(session, self.parts)
        self.classes, self.facts = Classes(session), Facts()
        self.pictures = PicturePane(session)
        self.grid = self.pictures.grid
        self.tabs, self.picture_view = Tabs(TABS), PictureView()
        self.picture_facts = Line(), Line(keeps_end=True), Line(keeps_end=True)
        picture = holding(column((self.picture_view, 1), *self.picture_facts))
        # These two are made when they are first opened.
        self.framing: FramingPane | None = None
        self.labelling: LabellingView | None = None
        left = split("data/left", (card(self.classes), 1), (card(self.facts), 1), vertical=True)
        right = card(self.tabs, (Panes(self.tabs, picture, self._make_framing), 1))
        self._all = split("data/columns", (left, 5), (card(self.pictures), 10), (right, 8))
        self._body = QStackedWidget()
        self._body.addWidget(self._all)
        self.lay_out(row(self.bar), self._body)
        self.grid.picked.connect(self._on_grid_picked)
        self.classes.opened.connect(partial(self.pictures.show_only, ALL))
        self.tabs.currentChanged.connect(self.show_selection)
        self.parts.currentChanged.connect(self._on_parts_changed)
        session.opened.connect(self._on_session_opened)
        session.edited.connect(self._guard_edits)
        self.main_control = self.grid
        self._show_first_part()

    def show_part(self, key: str) -> None:
        if key in TABS:
            self.tabs.setCurrentIndex(list(TABS).index(key))
        with QSignalBlocker(self.parts):
            self.parts.setCurrentIndex(list(PARTS).index(key if key in PARTS else "All"))
        self._on_parts_changed()

    def restart(self) -> None:
        super().restart()
        if self.labelling:
            self.labelling.learning.forget()  # the network may have been installed
            self.labelling.catch_up()

    def inputs(self, study: Study) -> object:
        project = study.project
        judged = project.kept, project.skipped, project.spot_check
        return study.data, study.split, project.mask, judged

    def start(self, study: Study) -> None:
        self.lane.stream("Looking over the pictures", partial(survey, study), self._show, self.fail)

    def forget(self) -> None:
        self._hand_out(None)
        if self.framing:
            self.framing.show_row(None, None)

    def show_selection(self) -> None:
        if self.overview is None or self._body.currentWidget() is not self._all:
            return
        study = self.overview.study
        row = self._row_in(study, self.session.study, self.session.selection)
        if row is None and len(self.grid.keys):  # the other pages keep a choice of their own
            row = int(self.grid.keys[0]) if self.grid.current is None else self.grid.current
        self.grid.set_current(row)
        panel = None if row is None else replace(row_panel(study, row), title="", details=())
        self.picture_view.set_panel(panel, "Select a picture.")
        said = ("", "", "") if row is None else picture_facts(study, row)
        for line, text in zip(self.picture_facts, said, strict=True):
            line.setText(text)
        if self.framing and self.tabs.currentIndex():
            self.framing.show_row(study, row)

    def offers(self) -> list[Offer]:
        overview = self.overview
        if overview is None:
            return []
        is_current = overview.summary and overview.study.data is self.session.study.data
        return [Offer("classes", result=overview if is_current else None)]

    @staticmethod
    def _row_in(study: Study, other: Study, row: int | None) -> int | None:
        """The grid lags behind the session for a moment, in which their rows may differ."""
        if row is None or study.loaded is other.loaded:
            return row
        return study.row_of(str(other.data.names[row]))

    def _hand_out(self, overview: Overview | None) -> None:
        self.overview = overview
        for part in self.pictures, self.classes, self.facts, self.labelling:
            if part is not None:
                part.show_overview(overview)

    def _show(self, overview: Overview) -> None:
        before = self.overview
        self._hand_out(overview)
        self._guard_edits()
        self.set_status(status_of(overview))
        self.reveal()
        references = overview.study.project.framing.references
        if before and references and references != before.study.project.framing.references:
            self._tell_of_search(overview)

    def _tell_of_search(self, overview: Overview) -> None:
        searched, poor = len(overview.study.loaded.matches), len(overview.rows[POOR])
        text = f"Searched {counted(searched, 'photo')}."
        if poor:
            text += (
                f" {poor:,} matched poorly: these come first, and take no part until you accept or "
                "correct them. If many look alike, draw a box on one and find it in the others too."
            )
            self.session.tell(text, ("Go through them", self._review))
            self.grid.bar.setValue(0)
        else:
            self.session.tell(f"{text} No match is poor.")

    def _review(self) -> None:
        self.session.page_wanted.emit("Data")
        self.show_part("Framing")
        self.pictures.show_only(POOR)
        self.grid.go_to(0)
        if self.framing:
            self.framing.view.setFocus()

    def _guard_edits(self) -> None:
        """While the source is read in another way, the names on screen may mean other pictures."""
        wanted = self.session.project.reading
        shown = self.overview.study.project.reading if self.overview else wanted
        self._body.setEnabled(replace(shown, shape=wanted.shape) == wanted)

    def _on_grid_picked(self, row: int) -> None:
        assert self.overview is not None
        self.session.select(self._row_in(self.session.study, self.overview.study, row))

    def _show_first_part(self) -> None:
        """Questions, where labelling has not begun or was left under way."""
        study = self.session.study
        is_under_way = (study.data.origins != "").any() and (study.labels == "").any()
        self.show_part("Questions" if is_under_way or (study.labels == "").all() else "All")

    def _on_parts_changed(self) -> None:
        key = list(PARTS)[self.parts.currentIndex()]
        if key == "All":
            self._body.setCurrentWidget(self._all)
            self.main_control = self.grid
            self.show_selection()
        else:
            self.labelling = self.labelling or self._make_labelling()
            self.labelling.show_part(key)
            self._body.setCurrentWidget(self.labelling)
            self.main_control = self.labelling
        if self.isVisible() and not self.parts.hasFocus():
            self.main_control.setFocus()

    def _make_labelling(self) -> LabellingView:
        view = LabellingView(self.session)
        view.questions_wanted.connect(partial(self.show_part, "Questions"))
        view.show_overview(self.overview)
        self._body.addWidget(view)
        return view

    def _make_framing(self) -> FramingPane:
        self.framing = FramingPane(self.session)
        self.framing.stepped.connect(self.grid.step)
        self.framing.settled_poor.connect(self._on_poor_settled)
        return self.framing

    def _on_poor_settled(self) -> None:
        """Go on to the next poor match, before this one leaves its place among them."""
        assert self.overview is not None
        after = self.grid.keys[self.grid.index_of(self.grid.current) + 1 :][:1]
        if len(after) and after[0] in self.overview.rows[POOR]:
            self.grid.step(1)

    def _on_session_opened(self) -> None:
        self.say("Working…")
        self.pictures.show_only(ALL)
        self._show_first_part()

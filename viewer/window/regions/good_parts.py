"""Regions for a model of good parts: where a part differs, and its best match among them."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QKeyEvent

from patchlens.core.decisions.deciding import source_of
from patchlens.core.methods import ANOMALY
from patchlens.core.results.assessment import Assessment, Example
from patchlens.core.results.parts import Part, Parts, Square
from patchlens.viewer.figures.chart import Series
from patchlens.viewer.figures.offer import Offer
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.topics.defects import place_text
from patchlens.viewer.figures.topics.part_panels import (
    EXPLANATION,
    HOT_SPOT,
    TRUE_MASK,
    Place,
    basis_sentence,
    part_panel,
    place_of,
    prototype_panel,
    verdict_sentence,
)
from patchlens.viewer.window.model_page import ModelPage
from patchlens.viewer.window.pinned import pinned_sentence
from patchlens.viewer.window.regions.good_class import GoodClass
from patchlens.viewer.window.regions.part_lists import PartLists
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import Line, LongLine, Remark, Text, button
from patchlens.viewer.window.widgets.layouts import card, column, holding, row, split
from patchlens.viewer.window.widgets.legend import Legend
from patchlens.viewer.window.widgets.method_bar import MethodBar
from patchlens.viewer.window.widgets.picture_view import ARROWS, PictureView
from patchlens.viewer.window.widgets.strip import Strip

NO_PART = "Choose a part on Predict, and it is compared here with the good prototypes."
STEPS: dict[int, int] = {Qt.Key.Key_PageUp: -1, Qt.Key.Key_PageDown: 1}


class OpenPart(NamedTuple):
    part: Part
    panel: Panel
    place: Place
    pinned_text: str


class GoodPartsPage(ModelPage):
    method = ANOMALY

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.parts: Parts | None = None
        self.square: Square = 0, 0  # the chosen place of `part`
        self._opened: OpenPart | None = None
        self._matching = session.jobs.lane()
        self.bar = MethodBar(session, self.method)
        self.good_class = GoodClass(session)
        self.gallery = Strip("Click a good prototype to look at it.", side=56, wrap=True, letters=3)
        self.verdict, self.basis = Line(strong=True), LongLine()
        self.legend, self.match_text, self.pinned_text = Legend(), Text(), Remark(quiet=True)
        self.invitation = Line("Click any place of the part to see its best match", strong=True)
        self.part_view, self.place_view, self.match_view, self.prototype_view = (
            PictureView() for _ in range(4)
        )
        self.to_predict = button(
            "Open parts on Predict",
            "Give this model new pictures.",
            partial(session.page_wanted.emit, "Predict"),
        )
        self.lists = PartLists(session)
        self._lay_out_parts()
        self.bar.brush.attach(self.part_view, is_stretched=True)
        self.place_view.zoom_with(self.match_view)
        self.gallery.picked.connect(self._on_gallery_picked)
        self.part_view.clicked.connect(self._on_part_view_clicked)
        self.main_control = self.part_view

    def _lay_out_parts(self) -> None:
        self.legend.setFixedWidth(28 * self.legend.fontMetrics().averageCharWidth())
        good = card(Text("Good prototypes", strong=True), (self.gallery, 1))
        part = card(
            row((self.verdict, 1), self.legend),
            self.basis,
            self.pinned_text,
            (self.part_view, 1),
            row(None, self.to_predict, None),
        )
        match = card(
            self.invitation,
            self.match_text,
            (row(self.place_view, self.match_view), 1),
            (self.prototype_view, 1),
        )
        sides = split("good parts/sides", (good, 4), (part, 11), (match, 9))
        self._list_card = card(self.lists)
        body = holding(column(Text(EXPLANATION), (sides, 1), self._list_card))
        bar = row(self.good_class, (self.bar, 1), spacing=12)
        bar.setAlignment(self.good_class, Qt.AlignmentFlag.AlignTop)  # the settings unfold below
        self.lay_out(bar, body)

    @property
    def part(self) -> Part | None:
        return self._opened.part if self._opened else None

    def show_model(self, assessment: Assessment) -> None:
        if not (self.parts and self.parts.assessment is assessment):
            self.parts = Parts.of(assessment)
        self._request()

    def forget(self) -> None:
        self.parts = self._opened = None
        self._matching.stop()
        self.bar.show_member(None)

    def show_selection(self) -> None:
        example = self.session.example_for(self.parts.assessment) if self.parts else None
        if example and not (self.part and self.part.example.name == example.name):
            self._request()

    def offers(self) -> list[Offer]:
        if self.parts is None:
            return []
        choices = {}
        if part := self.part:
            source, name = "", part.example.name
            if part.example.row is None:
                with suppress(ValueError):  # Predict has been given other sources since
                    source, name = source_of(name, self.session.new_sources)
            place = "" if self.square == part.peak else place_text(self.square)
            choices = {"input": source, "picture": name, "place": place}
        return [Offer("defects", choices, self.parts)]

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event and event.key() in ARROWS and self.part:
            last = np.subtract(self.part.comparison.heat.shape, 1)
            self._choose(tuple(np.add(self.square, ARROWS[event.key()]).clip(0, last).tolist()))
        elif event and event.key() in STEPS:
            self.lists.strip.step(STEPS[event.key()])
        else:
            super().keyPressEvent(event)

    def _request(self) -> None:
        if parts := self.parts:
            example = self.session.example_for(parts.assessment)
            pinned = self.session.current.pinned
            work = partial(_open_part, parts, example, self._opened, pinned)
            self.lane.replace("Comparing", work, partial(self._show, parts), self.fail)

    def _show(self, parts: Parts, opened: OpenPart | None) -> None:
        self._matching.stop()
        if not (self.part and self.part.parts is parts):
            self._show_model(parts)
        self._opened, part, study = opened, opened.part if opened else None, parts.assessment.study
        self.square = opened.place.square if opened else (0, 0)
        self.to_predict.setVisible(opened is None)
        self.invitation.setVisible(opened is not None)
        self.verdict.setText(verdict_sentence(part) if part else "")
        self.basis.setText(basis_sentence(part) if part else "")
        self.pinned_text.setText(opened.pinned_text if opened else "")
        self.legend.set_series(_legend(opened.panel if opened else None))
        self.lists.show_parts(parts, part.example if part else None)
        self._show_place(opened.place if opened else None)
        self.reveal()
        if study and parts.scores and self.session.example_for(parts.assessment) is None:
            self.session.select_in(study, int(parts.ranked[0]))  # so that it stays under the brush

    def _show_model(self, parts: Parts) -> None:
        prototypes = parts.estimator.prototypes_
        self.gallery.set_tiles(
            range(len(prototypes)), partial(prototype_panel, parts), prototypes.shape[1:3]
        )
        self._list_card.setVisible(parts.assessment.study is not None)
        self.bar.show_member(parts.assessment, parts.estimator)
        self.set_status(parts.assessment.error_caption)

    def _choose(self, square: Square) -> None:
        if opened := self._opened:
            self.square = square
            work = partial(place_of, opened.part, opened.panel, square)
            self._matching.queue("Matching", work, self._show_place)

    def _show_place(self, place: Place | None) -> None:
        if self._opened and place:
            self._opened = self._opened._replace(place=place)
        self.part_view.set_panel(place and place.whole, NO_PART)
        self.place_view.set_panel(place and place.close_up)
        self.match_view.set_panel(place and place.match_close_up)
        self.prototype_view.set_panel(place and place.match_whole)
        self.match_text.setText(place.sentence if place else "")
        self.gallery.set_current(place.prototype if place else None)

    def _on_part_view_clicked(self, row: float, col: float) -> None:
        if self.part:
            self._choose(self.part.square_at(row, col))

    def _on_gallery_picked(self, prototype: int) -> None:
        if parts := self.parts:
            study, row = parts.assessment.study, parts.prototype_rows[prototype]
            if study and row is not None:
                self.session.select_in(study, row)
            else:
                self.prototype_view.set_panel(prototype_panel(parts, prototype))


def _open_part(
    parts: Parts, example: Example | None, before: OpenPart | None, pinned: Assessment | None
) -> OpenPart | None:
    """The chosen part, or else the most suspicious. A model without data may have neither."""
    if example is None and (study := parts.assessment.study):
        example = Example.of(study, int(parts.ranked[0]))
    if example is None:
        return None
    part = parts.look_at(example)
    panel, square = part_panel(part), part.peak
    # A place that the person chose stays while the same part is judged anew.
    if before and before.part.example.name == example.name:
        is_chosen = before.place.square != before.part.peak
        if is_chosen and before.part.comparison.heat.shape == part.comparison.heat.shape:
            square = before.place.square
    pinned_text = pinned_sentence(pinned, example) if pinned else ""
    return OpenPart(part, panel, place_of(part, panel, square), pinned_text)


def _legend(panel: Panel | None) -> tuple[Series, ...]:
    drawn = {each.colour for each in panel.strokes} if panel else set()
    names = {HOT_SPOT: "hot spot", TRUE_MASK: "true mask"}
    nothing = np.empty(0)
    return tuple(Series(name, nothing, nothing, c) for c, name in names.items() if c in drawn)

"""Every prototype with its regions, and one of them beside a picture, region by region."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtWidgets import QStackedWidget

from patchlens.core.study.assessment import Assessment
from patchlens.core.study.regions import (
    PrototypeMatches,
    Regions,
    match_prototype,
    with_prototype_toggled,
)
from patchlens.core.study.study import Study
from patchlens.viewer.figures.offer import Offer
from patchlens.viewer.figures.topics.pictures import error_caption, row_panel
from patchlens.viewer.figures.topics.regions import (
    DIRECTION_KEY,
    by_class,
    compared_panel,
    direction_caption,
    prototype_panel,
)
from patchlens.viewer.window.page import Page
from patchlens.viewer.window.regions.details import (
    Detail,
    Focus,
    ReasonDetail,
    SelectionDetail,
    SpaceDetail,
    StabilityDetail,
)
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import (
    Line,
    Text,
    button,
    card,
    column,
    row,
    split,
    tab_bar,
)
from patchlens.viewer.window.widgets.method_bar import MethodBar
from patchlens.viewer.window.widgets.picture_view import PictureView
from patchlens.viewer.window.widgets.strip import Strip

TABS = {
    "Selection": "How the criterion rose, and the pictures that this region matches.",
    "Why this class": "Each prototype's and each region's share of the picture's score.",
    "Similarity space": "All pictures by their similarities, with the decision boundary.",
    "Stability": "Where regions fall when the search is run again on fresh pools.",
}
FIGURES = "prototype", "explanation", "similarity-space", "stability"  # of the tabs


class RegionsPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.focus: Focus | None = None
        self._matching = session.jobs.lane()
        self.automatic = button(
            "Automatic prototypes",
            "Forget the prototypes that you chose.",
            self._on_automatic_clicked,
        )
        self.bar = MethodBar(session, "similarity")
        self.gallery = Strip("Click a prototype to enlarge it.", side=56, wrap=True, letters=5)
        self.prototype_view, self.compared_view = PictureView(), PictureView()
        self.pictures = Strip(
            "Click a picture to put it beside the prototype.", side=44, wrap=True, letters=10
        )
        self.step_label, self._direction = Line(strong=True), Line()
        self.back = button("◀", "The region before (Left arrow).", partial(self._step_by, -1))
        self.forth = button("▶", "The next region (Right arrow).", partial(self._step_by, 1))
        self.drop = button("Drop prototype", "Train without this prototype.", self._on_drop_clicked)
        self.promote = button(
            "Make prototype",
            "Add this training picture to the prototypes.",
            self._on_promote_clicked,
        )
        self.tabs, self.details = tab_bar(TABS), QStackedWidget()
        self._lay_out_parts()
        self.bar.brush.attach(self.prototype_view, self.compared_view)
        self.gallery.picked.connect(self._open_prototype)
        self.pictures.picked.connect(session.select)
        self.tabs.currentChanged.connect(self._on_tabs_changed)
        for view in self.prototype_view, self.compared_view:
            view.clicked.connect(self._on_view_pressed)
        self.main_control = self.prototype_view

    def _lay_out_parts(self) -> None:
        self.step_label.setFixedWidth(
            self.step_label.fontMetrics().horizontalAdvance(" Region 000 of 000")
        )
        self.step_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.details.addWidget(self._connected(SelectionDetail()))
        prototypes = card(self.gallery, Text(DIRECTION_KEY, quiet=True), self.automatic)
        choice = column(Line("Compare with", strong=True), self.pictures, spacing=0)
        pair = card(
            (row((self.prototype_view, 3), (self.compared_view, 3), (choice, 2)), 1),
            row(self.back, self.step_label, self.forth, self._direction, self.drop, self.promote),
        )
        right = split("regions/rows", (pair, 1), (card(self.tabs, self.details), 1), vertical=True)
        self.lay_out(row(self.bar), split("regions/columns", (prototypes, 3), (right, 8)))

    def inputs(self, study: Study) -> object:
        return study.inputs("similarity"), study.project.prototypes

    def start(self, study: Study) -> None:
        self._matching.stop()
        self.automatic.setVisible(bool(study.project.prototypes))
        opened = self.focus and int(
            self.focus.matches.regions.prototype_rows[self.focus.matches.prototype]
        )
        if self.focus and study.data.names[self.focus.row] in study.project.prototypes[-1:]:
            opened = self.focus.row  # it has just been made a prototype

        def work() -> PrototypeMatches:
            regions = Regions.of(Assessment.train(study, "similarity"))
            return match_prototype(
                regions,
                regions.best_prototype()
                if opened is None
                else regions.prototype_of(study.data.images[opened]) or 0,
            )

        self.lane.replace("Training the similarity", work, self._on_trained, self.fail)

    def forget(self) -> None:
        self.focus = None
        self._matching.stop()

    def show_selection(self) -> None:
        if self.focus:
            self._show(self.focus.matches, self.focus.step)

    def offers(self) -> list[Offer]:
        if self.focus is None:
            return []
        matches, step, picture = self.focus
        regions = matches.regions
        choices = {
            "label": regions.label_of(matches.prototype),
            "prototype": matches.prototype + 1,
            "region": step + 1,
            "picture": str(regions.study.data.names[picture]),
        }
        return [Offer("regions", {}, regions), *(Offer(kind, choices, regions) for kind in FIGURES)]

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        steps = {Qt.Key.Key_Left.value: -1, Qt.Key.Key_Right.value: 1}
        if event and event.key() in steps:
            self._step_by(steps[event.key()])
        else:
            super().keyPressEvent(event)

    def _on_trained(self, matches: PrototypeMatches) -> None:
        self._matching.stop()
        regions = matches.regions
        model, study = regions.estimator, regions.study
        order, headings = by_class(model)
        self.gallery.set_tiles(order, partial(prototype_panel, model), model.shape_, headings)
        self.pictures.set_tiles(range(len(study.data)), partial(row_panel, study), model.shape_)
        self.set_status(error_caption(study, regions.assessment.measurement))
        self.focus = Focus(matches, 0, 0)
        self.reveal()

    def _open_prototype(self, prototype: int) -> None:
        if self.focus:
            work = partial(match_prototype, self.focus.matches.regions, prototype)
            self._matching.replace("Matching", work, partial(self._show, step=0))

    def _show(self, matches: PrototypeMatches, step: int) -> None:
        regions, prototype = matches.regions, matches.prototype
        model, picture = regions.estimator, self.session.selection_in(regions.study)
        picture = regions.typical_row(prototype) if picture is None else picture
        count = len(model.regions_[prototype])
        self.focus = Focus(matches, min(max(step, 0), count - 1), picture)
        step = self.focus.step
        self.gallery.set_current(prototype)
        self.pictures.set_current(picture)
        self.prototype_view.set_panel(prototype_panel(model, prototype, step))
        self.compared_view.set_panel(compared_panel(regions, prototype, picture, step))
        self.step_label.setText(f"Region {step + 1} of {count}")
        self._direction.setText(direction_caption(model, prototype))
        self.drop.setEnabled(len(model.regions_) > 1)
        self.promote.setEnabled(regions.can_become_prototype(picture))
        detail = self.details.currentWidget()
        assert isinstance(detail, Detail)
        detail.show_focus(self.focus)

    def _show_step(self, step: int) -> None:
        if self.focus:
            self._show(self.focus.matches, step)

    def _step_by(self, change: int) -> None:
        if self.focus:
            self._show_step(self.focus.step + change)

    def _on_view_pressed(self, row: float, col: float) -> None:
        if self.focus:
            matches, step, _ = self.focus
            under = matches.regions.steps_at(matches.prototype, row, col)
            if under:
                # Another click on the same place reaches the next region that lies there.
                self._show_step(under[(under.index(step) + 1) % len(under) if step in under else 0])

    def _on_tabs_changed(self, tab: int) -> None:
        makers: list[Callable[[], Detail]] = [
            SelectionDetail,
            ReasonDetail,
            SpaceDetail,
            lambda: StabilityDetail(self.session.jobs.lane()),
        ]
        # Tabs are made when first needed, which keeps the start quick.
        for make in makers[self.details.count() : tab + 1]:
            self.details.addWidget(self._connected(make()))
        self.details.setCurrentIndex(tab)
        self.show_selection()

    def _connected(self, detail: Detail) -> Detail:
        detail.step_picked.connect(self._show_step)
        detail.row_picked.connect(self.session.select)
        detail.prototype_picked.connect(self._open_prototype)
        return detail

    def _on_drop_clicked(self) -> None:
        if self.focus:
            regions = self.focus.matches.regions
            self._toggle(
                "Drop prototype", regions, regions.prototype_rows[self.focus.matches.prototype]
            )

    def _on_promote_clicked(self) -> None:
        if self.focus:
            self._toggle("Make prototype", self.focus.matches.regions, self.focus.row)

    def _toggle(self, text: str, regions: Regions, picture: int) -> None:
        self.session.edit(text, with_prototype_toggled(self.session.project, regions, picture))

    def _on_automatic_clicked(self) -> None:
        self.session.edit("Automatic prototypes", replace(self.session.project, prototypes=()))

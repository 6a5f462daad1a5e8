"""Every prototype with its regions, and one of them beside a picture, region by region."""

from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QKeyEvent

from patchlens.core.results.assessment import Assessment
from patchlens.core.results.regions import PictureMatches, Regions, steps_at, with_prototype_toggled
from patchlens.viewer.figures.offer import Offer
from patchlens.viewer.figures.topics.regions import by_class
from patchlens.viewer.window import region_panels
from patchlens.viewer.window.model_page import ModelPage
from patchlens.viewer.window.regions.details import DETAILS, Detail
from patchlens.viewer.window.regions.open_prototype import OpenPrototype, open_prototype
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.verdicts import sentence
from patchlens.viewer.window.widgets.controls import Line, Remark, Text, button
from patchlens.viewer.window.widgets.layouts import Panes, Tabs, card, column, holding, row, split
from patchlens.viewer.window.widgets.method_bar import MethodBar
from patchlens.viewer.window.widgets.picture_lists import PictureLists
from patchlens.viewer.window.widgets.picture_view import PictureView, side_by_side
from patchlens.viewer.window.widgets.strip import Strip

REASONS = 1  # the tab
EXPLANATION = (
    "Each prototype is a training picture. Its class matches the outlined regions better than the "
    "other classes do (yellow), or worse (blue)."
)


class RegionsPage(ModelPage):
    method = "similarity"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.regions: Regions | None = None
        self.match: PictureMatches | None = None  # the open prototype against the picture beside it
        self._selected = ""  # the name of the picture in `match`, if the person chose it
        self.step = 0  # the lit region, in the order of selection
        self.bar = MethodBar(session, self.method)
        tips = {title: tip for title, (_, tip) in DETAILS.items()}
        self.tabs = Tabs({"Prototypes": "Every prototype, by class."} | tips)
        self.gallery = Strip("Click a prototype to enlarge it.", side=84, wrap=True, letters=12)
        unpick = partial(session.change, "Automatic prototypes", prototypes=())
        self.automatic = button(
            "Automatic prototypes", "Forget the prototypes that you chose.", unpick
        )
        self.verdict, self.pinned_text = Text(strong=True), Remark(quiet=True)
        self.pinned_view, self.prototype_view, self.compared_view = (
            PictureView() for _ in range(3)
        )
        self.step_label, self.region_text = Line(strong=True), Line()
        self.match_text = Text(quiet=True)
        self.back = button("◀", "The region before (Left arrow).", partial(self._step_by, -1))
        self.forth = button("▶", "The next region (Right arrow).", partial(self._step_by, 1))
        self.drop = button("Drop prototype", "Train without the open one.", self._on_drop_clicked)
        self.promote = button(
            "Make prototype", "Add the training picture beside it.", self._on_promote_clicked
        )
        self.lists = PictureLists(session)
        self._lay_out_parts()
        self.bar.brush.attach(self.prototype_view, self.compared_view)
        self.prototype_view.zoom_with(self.compared_view, self.pinned_view)
        self.gallery.picked.connect(self._request)
        self.tabs.currentChanged.connect(lambda: self._step_by(0))
        for view in self.prototype_view, self.compared_view:
            view.clicked.connect(partial(self._on_view_clicked, view))
        session.reasons_wanted.connect(self._on_reasons_wanted)
        self.main_control = self.prototype_view

    def _lay_out_parts(self) -> None:
        self.step_label.setFixedWidth(
            self.step_label.fontMetrics().horizontalAdvance("Region 000 of 000")
        )
        self.step_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._by_hand = holding(row(self.drop, self.promote, self.automatic, None))
        gallery = column(Text(EXPLANATION, quiet=True), (self.gallery, 1), self._by_hand)
        details = (partial(self._make_detail, kind) for kind, _ in DETAILS.values())
        self._panes = Panes(self.tabs, holding(gallery), *details)
        self._panes.setMinimumHeight(200)  # so that a tab that was once open never holds the window
        stage = card(
            self.verdict,
            self.pinned_text,
            (side_by_side(self.pinned_view, self.prototype_view, self.compared_view), 1),
            row(self.back, self.step_label, self.forth, (self.region_text, 1)),
            self.match_text,
            self.lists,
        )
        left = card(row(self.tabs, None), (self._panes, 1))
        self.lay_out(row(self.bar), split("regions/sides", (left, 2), (stage, 3)))

    @property
    def detail(self) -> Detail | None:
        front = self._panes.currentWidget()
        return front if isinstance(front, Detail) else None

    def show_model(self, assessment: Assessment) -> None:
        if not (self.regions and self.regions.assessment is assessment):
            self.regions = Regions.of(assessment)
        self._request()

    def forget(self) -> None:
        for detail in self.findChildren(Detail):
            detail.forget()
        self.regions = self.match = None
        self._selected = ""
        self.lists.forget()
        self.bar.show_member(None)

    def show_selection(self) -> None:
        if self.regions and self.match:
            example = self.session.example_for(self.regions.assessment)
            if example and example.name != self._selected:
                self._request()

    def offers(self) -> list[Offer]:
        if self.match is None or self.match.regions.assessment.provisional:
            return []
        regions = self.match.regions
        prototype = self.match.prototype
        example = self.match.verdict.example
        choices = {
            "label": str(regions.label_of(prototype)),
            "prototype": prototype + 1,
            "region": self.step + 1,
            "picture": "" if example.row is None else example.name,
        }
        details = [each.figure for each, _ in DETAILS.values() if regions.assessment.study]
        front = [self.detail.figure] if self.detail and details else []
        kinds = dict.fromkeys([*front, "regions", *details])
        return [*self.pinned_offers(choices), *(Offer(kind, choices, regions) for kind in kinds)]

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        steps = {Qt.Key.Key_Left.value: -1, Qt.Key.Key_Right.value: 1}
        if event and event.key() in steps:
            self._step_by(steps[event.key()])
        else:
            super().keyPressEvent(event)

    def _request(self, prototype: int | None = None, explains: bool = False) -> None:
        if regions := self.regions:
            example = self.session.example_for(regions.assessment)
            pinned = self.session.current.pinned
            name = example.name if example else ""
            is_new = name != self._selected
            work = partial(
                open_prototype, regions, prototype, example, is_new, self.match, pinned, explains
            )
            self.lane.replace("Matching", work, partial(self._show, name), self.fail)

    def _show(self, selected: str, opened: OpenPrototype) -> None:
        self._selected, before, match = selected, self.match, opened.match
        regions, verdict, self.match = match.regions, match.verdict, match
        if before is None or before.regions is not regions:
            self._show_regions(regions)
        self.gallery.set_current(match.prototype)
        self.verdict.setText(sentence(verdict))
        self.match_text.setText(region_panels.match_explanation(match))
        self.pinned_view.set_panel(opened.pinned_panel)
        self.pinned_text.setText(opened.pinned_text)
        self.pinned_view.setVisible(opened.pinned_panel is not None)
        self.lists.show_lists(regions.assessment, verdict)
        self.drop.setEnabled(len(regions.estimator.regions_) > 1)
        self.promote.setEnabled(regions.can_become_prototype(verdict.example.row))
        if opened.explains:
            self.step = int(match.contributions[match.prototype].argmax())
            self.tabs.setCurrentIndex(self.tabs.currentIndex() or REASONS)
        elif before is None or before.prototype != match.prototype:
            self.step = 0
        self._show_step(self.step)
        self.reveal()

    def _show_regions(self, regions: Regions) -> None:
        estimator, study = regions.estimator, regions.assessment.study
        order, headings = by_class(estimator)
        self.gallery.set_tiles(
            order, partial(region_panels.thumbnail, regions), estimator.shape_, headings
        )
        for index, (detail, _) in enumerate(DETAILS.values(), 1):
            self.tabs.show_tab(index, study is not None or not detail.needs_study)
        self.bar.show_member(regions.assessment, estimator)
        self._by_hand.setVisible(self.bar.is_own)
        self.automatic.setVisible(bool(study and study.project.prototypes))
        self.set_status(regions.assessment.error_caption)

    def _show_step(self, step: int) -> None:
        if match := self.match:
            count = len(match.local)
            step = self.step = min(max(step, 0), count - 1)
            self.prototype_view.set_panel(
                region_panels.lit_prototype(match.regions, match.prototype, step)
            )
            self.compared_view.set_panel(region_panels.lit_match(match, step))
            self.step_label.setText(f"Region {step + 1} of {count}")
            self.region_text.setText(region_panels.region_sentence(match, step))
            if self.detail:
                self.detail.show_match(match, step)

    def _step_by(self, change: int) -> None:
        self._show_step(self.step + change)

    def _on_reasons_wanted(self) -> None:
        if self.isVisible():
            self.tabs.setCurrentIndex(REASONS)
            self._request(explains=True)

    def _on_view_clicked(self, view: PictureView, row: float, col: float) -> None:
        if (match := self.match) is None:
            return
        own = match.regions.estimator.regions_[match.prototype]
        if under := steps_at(own if view is self.prototype_view else match.matched, row, col):
            # Another click on the same point reaches the next region that lies there.
            index = under.index(self.step) + 1 if self.step in under else 0
            self._show_step(under[index % len(under)])

    def _make_detail(self, kind: type[Detail]) -> Detail:
        detail = kind(self.session.jobs.lane())
        detail.step_picked.connect(self._show_step)
        detail.row_picked.connect(self.session.select)
        detail.prototype_picked.connect(self._request)
        return detail

    def _on_drop_clicked(self) -> None:
        if self.match:
            self._toggle("Drop prototype", self.match.regions.prototype_rows[self.match.prototype])

    def _on_promote_clicked(self) -> None:
        if self.match and (picture := self.match.verdict.example.row) is not None:
            self._toggle("Make prototype", picture)

    def _toggle(self, text: str, picture: int) -> None:
        assert self.match is not None
        project = with_prototype_toggled(self.session.project, self.match.regions, picture)
        self.session.edit(text, project)

"""The top of a method's page: what it does, its features and settings, offers, and the brush."""

from dataclasses import replace
from typing import Any

from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QLabel, QPushButton, QWidget

from patchlens.core.base.classifier import Classifier
from patchlens.core.decisions.description import colour_text
from patchlens.core.features.registry import EXTRACTORS
from patchlens.core.methods import METHODS
from patchlens.core.results.assessment import Assessment, estimator_name
from patchlens.viewer.window.current import PAGE_OF
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.theme import OFFER_STYLE
from patchlens.viewer.window.widgets.brush import Brush
from patchlens.viewer.window.widgets.controls import Choice, Line, Text, button
from patchlens.viewer.window.widgets.layouts import SPACING, column, holding, row
from patchlens.viewer.window.widgets.settings_form import SettingsForm

SUMMARIES = {
    "similarity": "The model compares a picture with stored examples, the prototypes, in the few "
    "regions that best tell the classes apart. A weighted sum of these similarities gives the "
    "class.",
    "smooth": "The model, an SVM, multiplies what it sees at each place by a learned weight, and "
    "the sum gives the class. γ smooths the weights, so that they follow large shapes, not noise.",
}


class MethodBar(QWidget):
    """Shows the method's controls if it is the current model, and otherwise says what is shown."""

    def __init__(self, session: Session, method: str, own: str = "") -> None:
        """own : a setting for which the page has a control of its own"""
        super().__init__()
        self._session, self._method = session, method
        self._member: Classifier | None = None
        self.features = Choice({name: (each.label, each.help) for name, each in EXTRACTORS.items()})
        self.note = Line()
        self.adopt = button(
            "Work on these settings", "Train this page's method with them.", self._adopt
        )
        advice = session.advice
        self.better = button("", "Make it the current model.", advice.use_better_model)
        self.try_network = button(
            "",
            "Train on what a pretrained network sees. Its weights are downloaded once, from "
            "Hugging Face. No picture leaves this machine.",
            advice.network_wanted.emit,
        )
        self.with_network = button(
            "Pretrained network",
            "Let Automatic try the network, here and for the sources that you open next.",
            lambda: advice.let_automatic_try_network(self.with_network.isChecked()),
            toggles=True,
        )
        self.with_copies = button(
            "Mirrored copies",
            "Let Automatic try mirrored and turned copies of the pictures. They help where nothing "
            "is upright, as with cells. On the network, they can take minutes.",
            self._on_with_copies_clicked,
            toggles=True,
        )
        self.align = button(
            "Whole photos? Align them",
            "Draw a box around the thing to classify in one photo, and it is found in the others.",
            session.advice.alignment_wanted.emit,
        )
        offers = self.align, self.try_network, self.better
        for offer in offers:
            offer.setStyleSheet(OFFER_STYLE)
            offer.setMinimumWidth(1)  # an offer never widens the window
        self.brush = Brush(session)
        declared = METHODS[method].settings
        self.form = SettingsForm({n: s for n, s in declared.items() if n not in ("features", own)})
        self._buttons, self._folds = row(QLabel("It sees"), self.features), row(spacing=24)
        self._buttons.addSpacing(SPACING)
        self._buttons.setContentsMargins(2, 0, 2 * SPACING, 0)
        self._controls, self._unfolded = holding(self._buttons), holding(row(self._folds, None))
        self._toggles: list[QPushButton] = []
        self._automatic = holding(row(self.with_network, self.with_copies))
        line = row(self._controls, self._automatic, self.adopt, (self.note, 1), *offers, self.brush)
        self.summary = Text(SUMMARIES.get(method, ""))
        self.summary.setIndent(2)
        self.setLayout(column(self.summary, line, self._unfolded))
        self.summary.setVisible(method in SUMMARIES)
        self.unfold = self.add_fold("Settings", "Show or hide this method's settings.", self.form)
        methods = PAGE_OF if method in PAGE_OF else [method]  # the papers' two see the same
        self.features.chosen.connect(lambda features: session.set_features(features, methods))
        self.form.changed.connect(self._on_form_changed)
        self.form.refused.connect(session.report)
        self.brush.toggle.clicked.connect(self._show_offers)
        session.advice.changed.connect(self._show_offers)
        session.changed.connect(self._show_settings)
        session.current.changed.connect(self._show_parts)

    @property
    def is_own(self) -> bool:
        """Whether the current model is this page's method, trained from the project."""
        current = self._session.current
        return self._session.is_open and current.method == self._method and current.is_following

    def add_fold(self, text: str, tip: str, controls: QWidget) -> QPushButton:
        """A button that shows and hides `controls` on the line below."""
        toggle = button(text, tip, self._show_parts, toggles=True)
        toggle.toggled.connect(controls.setVisible)
        controls.hide()
        self._toggles.append(toggle)
        self._buttons.addWidget(toggle)
        self._folds.addWidget(controls)
        return toggle

    def show_member(self, assessment: Assessment | None, member: Classifier | None = None) -> None:
        """Say which part of the model the page shows, and whether it ignores colour."""
        self._member, texts = member, []
        if assessment and member and not self.is_own:
            weight = next(weight for each, weight in assessment.members if each is member)
            if member is assessment.model.estimator:
                texts.append("This model is shown as it is.")
            else:
                name = estimator_name(member)
                texts.append(f"Shown is one member, with {weight:.0%} of the vote: {name}.")
        if member:
            texts.append(colour_text(member, "It" if texts else "The model"))
        self.note.setText(" ".join(texts).strip())
        self._show_offers()
        self._show_parts()

    def showEvent(self, event: QShowEvent | None) -> None:
        self._show_settings()

    def _show_parts(self) -> None:
        current = self._session.current
        assessment = current.assessment
        has_data = self._session.is_open and not (assessment and assessment.study is None)
        self._controls.setVisible(self.is_own)
        self._unfolded.setVisible(self.is_own and any(each.isChecked() for each in self._toggles))
        self.adopt.setVisible(self._session.is_open and not self.is_own and bool(self._member))
        is_automatic = has_data and current.is_following and current.method == "auto"
        self._automatic.setVisible(is_automatic)
        self.brush.setVisible(has_data)
        if not has_data:
            self.brush.put_away()

    def _show_offers(self) -> None:
        advice, has_room = self._session.advice, not self.brush.toggle.isChecked()
        self.better.setText(advice.better_model)
        self.better.setVisible(has_room and bool(advice.better_model))
        self.try_network.setText(advice.network_offer)
        self.try_network.setVisible(has_room and bool(advice.network_offer))
        # A network needs no alignment, and nor does a page that has no model to show.
        has_places = bool(self._member and not self._member.extractor.is_embedding)
        needs_alignment = advice.has_whole_photos and self._method in PAGE_OF and has_places
        self.align.setVisible(has_room and needs_alignment)

    def _show_settings(self) -> None:
        if not self.isVisible():
            return
        self._show_offers()
        self._show_parts()
        if self._session.is_open:
            study = self._session.study
            settings = study.settings(self._method)
            self.with_network.setChecked(study.settings("auto")["pretrained"])
            self.with_copies.setChecked(study.settings("auto")["symmetry"] != "none")
            self.form.set_values(settings)
            self.features.set_value(settings["features"])
            on_network = EXTRACTORS[settings["features"]].is_embedding
            self.form.show_setting("region_size", not on_network)  # its regions are its squares
            self.form.show_setting("merge_tokens", on_network)
            for name, extractor in EXTRACTORS.items():
                needs_colour = extractor.uses_colour and not extractor.is_embedding
                self.features.buttons[name].setVisible(
                    study.data.images.ndim == 4 or not needs_colour
                )

    def _on_with_copies_clicked(self) -> None:
        symmetry = "auto" if self.with_copies.isChecked() else "none"
        project = self._session.project.with_settings("auto", symmetry=symmetry)
        self._session.edit("Change Mirrored copies", project)

    def _on_form_changed(self, name: str, value: Any) -> None:
        project = self._session.project.with_settings(self._method, **{name: value})
        if name in ("n_prototypes", "prototype_choice"):
            project = replace(project, prototypes=())  # those chosen by hand would overrule it
        label = METHODS[self._method].settings[name].label
        self._session.edit(f"Change {label}", project, control=(self, name))

    def _adopt(self) -> None:
        settings = {name: getattr(self._member, name) for name in METHODS[self._method].settings}
        project = self._session.project.with_settings(self._method, **settings)
        if self._method == "similarity" and getattr(self._member, "prototypes", None) is None:
            project = replace(project, prototypes=())
        self._session.edit("Take a model's settings", project)
        self._session.current.follow(self._method)

"""The controls above a method's page: features, the automatic choice, the brush and settings."""

from dataclasses import replace
from functools import partial
from typing import Any

from PyQt6.QtWidgets import QPushButton, QWidget

from patchlens.core.classifier import Classifier
from patchlens.core.methods import METHODS
from patchlens.core.study.best_settings import (
    BestSettings,
    find_best_settings,
    method_of,
    with_settings_of,
)
from patchlens.viewer.figures.topics.pictures import error_caption
from patchlens.viewer.window.session import Notice, Session
from patchlens.viewer.window.widgets.brush import Brush
from patchlens.viewer.window.widgets.controls import Choice, button, column, row
from patchlens.viewer.window.widgets.settings_form import SettingsForm

PAGE_OF = {"similarity": "Regions", "smooth": "Smoothing"}
FEATURE_BUTTONS = {
    "pixels": ("Pixels", "Train on grey pixels, as in the papers."),
    "color": ("Colour", "Train on red, green and blue."),
    "edges": ("Edges", "Train on edges by their direction. This is often the most accurate."),
}


class MethodBar(QWidget):
    def __init__(self, session: Session, method: str, own: str = "") -> None:
        """own : a setting for which the page has a control of its own"""
        super().__init__()
        self._session, self._method = session, method
        self._lane = session.jobs.lane()
        self.features = Choice(FEATURE_BUTTONS)
        self.best = button(
            "Find the best settings",
            "Choose features, method and γ by validation inside the training pictures.",
            self._on_best_clicked,
        )
        self.brush = Brush(session)
        declared = METHODS[method].settings
        self.form = SettingsForm({n: s for n, s in declared.items() if n not in ("features", own)})
        self._buttons, self._folds = row(self.features, self.best, spacing=12), row(spacing=24)
        self.setLayout(column(row(self._buttons, None, self.brush), row(self._folds, None)))
        self.unfold = self.add_fold("Settings", "Show or hide this method's settings.", self.form)
        self.features.chosen.connect(self._on_features_chosen)
        self.form.changed.connect(self._on_form_changed)
        self.form.refused.connect(session.report)
        session.changed.connect(self._refresh)
        session.opened.connect(self._lane.stop)
        self._refresh()

    def add_fold(self, text: str, tip: str, controls: QWidget) -> QPushButton:
        """A button that shows and hides `controls` on the line below."""
        toggle = button(text, tip, lambda: controls.setVisible(controls.isHidden()), toggles=True)
        controls.hide()
        self._buttons.addWidget(toggle)
        self._folds.addWidget(controls)
        return toggle

    def _refresh(self) -> None:
        study = self._session.study
        settings = study.settings(self._method)
        self.form.set_values(settings)
        self.features.set_value(settings["features"])
        self.features.buttons["color"].setEnabled(study.data.images.ndim == 4)

    def _on_features_chosen(self, features: str) -> None:
        project = self._session.project
        for method in PAGE_OF:
            project = project.with_settings(method, features=features)
        self._session.edit("Change features", project)

    def _on_form_changed(self, name: str, value: Any) -> None:
        project = self._session.project.with_settings(self._method, **{name: value})
        if name in ("n_prototypes", "prototype_choice"):
            project = replace(project, prototypes=())  # those chosen by hand would overrule it
        self._session.edit(f"Change {METHODS[self._method].settings[name].label}", project, True)

    def _on_best_clicked(self) -> None:
        work = partial(find_best_settings, self._session.study)
        self._lane.replace("Finding the best settings", work, self._on_best_found)

    def _on_best_found(self, best: BestSettings) -> None:
        members, shares = best.model.members_, best.model.shares_
        project = self._session.project
        for member in reversed(members):
            project = with_settings_of(project, member)
        self._session.edit("Use the best settings", project)
        text = f"{best.model.summary_} {error_caption(best.study, best.measurement)}"
        actions = tuple(
            (f"{_name_of(member)} ({share:.0%})", partial(self._show, member))
            for member, share in zip(members, shares, strict=True)
        )
        self._session.noticed.emit(Notice(text, actions=actions, stays=True))

    def _show(self, member: Classifier) -> None:
        self._session.edit("Use the best settings", with_settings_of(self._session.project, member))
        self._session.page_wanted.emit(PAGE_OF[method_of(member)])


def _name_of(member: Classifier) -> str:
    settings = member.get_params()
    gamma = f", γ = {settings['gamma']:g}" if "gamma" in settings else ""
    return f"{PAGE_OF[method_of(member)]}: {settings['features']}{gamma}"

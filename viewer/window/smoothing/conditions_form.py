"""The controls of the experiment: fewer training pictures, noise and misalignment."""

from dataclasses import replace
from typing import Any

from PyQt6.QtWidgets import QWidget

from patchlens.core.evaluation.conditions import Conditions
from patchlens.core.settings import declared
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import button
from patchlens.viewer.window.widgets.layouts import row
from patchlens.viewer.window.widgets.settings_form import SettingsForm


class ConditionsForm(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        settings = declared(Conditions)
        self.form = SettingsForm({name: settings[name] for name in ("noise", "shift", "per_class")})
        self.draw = button(
            "Draw again", "Train on another random choice of pictures.", self._redraw
        )
        self.setLayout(row(self.form, self.draw))
        self.form.changed.connect(self._change)
        session.edited.connect(self._refresh)
        if session.is_open:
            self._refresh()

    def _refresh(self) -> None:
        conditions = self._session.project.conditions
        self.form.set_values(vars(conditions))
        self.draw.setEnabled(conditions.per_class is not None)

    def _redraw(self) -> None:
        self._change("draw", self._session.project.conditions.draw + 1)

    def _change(self, name: str, value: Any) -> None:
        changed = replace(self._session.project.conditions, **{name: value})
        label = declared(Conditions)[name].label
        self._session.change(f"Change {label}", control=(self, name), conditions=changed)

"""A model's mistakes and other pictures, with buttons to relabel or exclude the chosen one."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from PyQt6.QtWidgets import QMenu, QWidget

from patchlens.core.arrays import Ints
from patchlens.core.data.folders.tree import natural_key
from patchlens.core.results.assessment import Assessment, Example, Verdict
from patchlens.core.study.edits import with_exclusion, with_label
from patchlens.core.study.study import Study
from patchlens.viewer.figures.topics.pictures import row_panel
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import add_action, button, plain_menu_text
from patchlens.viewer.window.widgets.layouts import Tabs, column, row
from patchlens.viewer.window.widgets.strip import Strip

HELD_OUT = 1  # the index of that list
SHORT_NAME, MOST_LETTERS = 4, 18  # two short names fit on one line of a caption


class PictureLists(QWidget):
    own_lists = (
        (
            "Mistakes",
            "Pictures that a model trained without them gets wrong: true class → given class.",
        ),
        ("Held out", "The pictures that the model is tested on."),
        ("Training", "The pictures that the model was trained on."),
    )

    def __init__(self, session: Session, more: Mapping[str, str] | None = None) -> None:
        """more : the tooltips of further lists, by title"""
        super().__init__()
        tips = dict(self.own_lists) | dict(more or {})
        self._session, self._titles = session, list(tips)
        self._lists: list[Ints] = []
        self._assessment: Assessment | None = None
        self._example: Example | None = None
        self._predicted = ""  # the class that the model gives the example
        self._study: Study | None = None
        self._needs_tab = True  # open the first list with pictures, once the mistakes are known
        self.tabs = Tabs(tips)
        self.strip = Strip("Click a picture to see how the model judges it.", 64)
        self.relabel = button("Relabel", "Give this picture another class.", lambda: None)
        self.labels = QMenu(self)
        self.relabel.setMenu(self.labels)
        self.exclude = button("Exclude", "Leave this picture out, or take it back.", self._exclude)
        self.why = button(
            "Show why",
            "Show the model that made this mistake, which was trained without the picture.",
            self._show_fold,
        )
        self.final = button(
            "Final model",
            "Return to the model that is trained on all these pictures.",
            lambda: session.current.follow(session.current.method),
        )
        self.why.hide()
        self.final.hide()
        heading = row(self.tabs, None, self.why, self.final, self.relabel, self.exclude)
        self.setLayout(column(heading, self.strip, spacing=2))
        self.tabs.currentChanged.connect(self._fill)
        self.labels.aboutToShow.connect(self._list_labels)
        self.strip.picked.connect(self._on_strip_picked)

    def show_lists(self, assessment: Assessment, verdict: Verdict | None, *more: Ints) -> None:
        study, measurement = assessment.study, assessment.measurement
        self.setVisible(study is not None)
        if study is None:
            self.forget()
            return
        is_new = study is not self._study and not len(study.split.tested)
        self._needs_tab |= is_new or self._study is None or self._study.loaded is not study.loaded
        if study is not self._study:
            self._study, self._panel_of = study, partial(row_panel, study)
        self._assessment = assessment
        mistakes = measurement.mistakes if measurement else study.split.test[:0]
        self._lists = [mistakes, study.split.test, study.split.train, *more]
        for index, (title, rows) in enumerate(zip(self._titles, self._lists, strict=False)):
            count = f"{len(rows):,}" if index or assessment.is_measured else "…"
            self.tabs.set_text(index, f"{title} ({count})")
        self.tabs.show_tab(HELD_OUT, not study.split.folds)
        if self._needs_tab and assessment.is_measured and not assessment.provisional:
            self._needs_tab = False
            self.tabs.setCurrentIndex(next(i for i, rows in enumerate(self._lists) if len(rows)))
        self._predicted = (verdict.held_out or verdict).predicted if verdict else ""
        self.why.setVisible(bool(verdict and verdict.held_out and verdict.held_out.is_wrong))
        self.final.setVisible(assessment.pooled is not None)
        self._show_example(study, verdict.example if verdict else None)

    def _show_fold(self) -> None:
        if self._assessment and self._example and (shown := self._example.row) is not None:
            self._on_strip_picked(shown)
            work = partial(self._assessment.of_fold, shown)
            self._session.current.hold("Training the fold's model", work)

    def _show_example(self, study: Study, example: Example | None) -> None:
        self._example = example
        self._fill()
        name = example.name if example and example.row is not None else None
        for each in self.relabel, self.exclude:
            each.setEnabled(name is not None)
        self.exclude.setText("Include" if name in study.project.excluded else "Exclude")

    def forget(self) -> None:
        self._assessment = self._example = None

    def _fill(self) -> None:
        if not (self._assessment and self._study):
            return
        index, study = self.tabs.currentIndex(), self._study
        self.strip.empty = "No mistakes" if self._assessment.measurement else "Nothing is held out"
        if not self._assessment.is_measured:
            self.strip.empty = "Not measured yet"
        self.strip.caption_of = self._mistake_caption if index == 0 else None
        self.strip.set_classes(study.data.classes.tolist())
        longest = max(map(len, study.data.classes.tolist()), default=0)
        self.strip.lines = 1 if longest <= SHORT_NAME else 2
        self.strip.letters = min(longest + len("→ ") + 2, MOST_LETTERS)
        self.strip.set_tiles(self._lists[index], self._panel_of, study.data.shape)
        shown = self._example.row if self._example else None
        self.strip.set_current(shown, scrolls=shown == self._session.selection)

    def _mistake_caption(self, row: int) -> str:
        measurement = self._assessment.measurement if self._assessment else None
        cell = measurement.cell_of(row) if measurement else None
        if not (measurement and cell):
            return ""
        arrow = " → " if self.strip.lines == 1 else "\n→ "
        return arrow.join(map(str, measurement.held_out.classes[list(cell)]))

    def _on_strip_picked(self, row: int) -> None:
        if self._study:
            self._session.select_in(self._study, row)

    def _classes(self) -> list[str]:
        """Those that Relabel offers."""
        return list(map(str, self._session.study.data.classes))

    def _list_labels(self) -> None:
        self.labels.clear()
        if example := self._example:
            predicted = self._predicted
            classes = sorted(self._classes(), key=natural_key)
            for label in sorted(classes, key=lambda each: each != predicted):
                if label != example.label:
                    text = plain_menu_text(
                        f"{label} (as predicted)" if label == predicted else label
                    )
                    add_action(self.labels, text, partial(self._relabel, example, label))

    def _relabel(self, example: Example, label: str) -> None:
        session = self._session
        if (row := session.study.row_of(example.name)) is not None:
            session.select(row)
            project = with_label(session.project, session.study.loaded, np.array([row]), label)
            session.edit("Label 1 picture", project)

    def _exclude(self) -> None:
        if self._example:
            session, name = self._session, self._example.name
            excludes = name not in session.project.excluded
            session.select(session.study.row_of(name))
            project = with_exclusion(session.project, [name], excludes)
            session.edit(f"{'Exclude' if excludes else 'Include'} 1 picture", project)

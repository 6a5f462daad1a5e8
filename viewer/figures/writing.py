"""From a study or a model to a file. matplotlib is imported only when something is drawn."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from patchlens.core.errors import InputError
from patchlens.core.progress import checkpoint
from patchlens.core.storage.atomic import atomic_write
from patchlens.core.storage.destination import check_destination
from patchlens.core.storage.tables import save_table
from patchlens.core.study.project import Project
from patchlens.core.study.study import Study
from patchlens.viewer.figures.choices import classes_named, pairs
from patchlens.viewer.figures.editing import edited
from patchlens.viewer.figures.kind import Kind, Subject
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.numbers import arrays_of, table_of
from patchlens.viewer.figures.recipe import NO_RECIPE, file_choices, recipe_for, recipe_text
from patchlens.viewer.figures.sheet import Sheet
from patchlens.viewer.figures.tables import TABLE_WRITERS
from patchlens.viewer.figures.topics.classes import renamed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = {
    "png": "PNG picture",
    "svg": "SVG drawing",
    "pdf": "PDF document",
    "gif": "Animated GIF",
    "csv": "Numbers as CSV",
    "npz": "Numbers as npz",
    "md": "Table as Markdown",
    "tex": "Table as LaTeX",
}
UNSAVED = "It holds no recipe, because it shows a model that is not in a file."
DRAWN = "png", "svg", "pdf", "gif"


def formats_of(kind: Kind[Any, Any]) -> list[str]:
    """The likeliest first."""
    usual = ["png", "svg", "pdf", "csv", "npz"]
    if kind.frames:
        return ["gif", *usual]
    return [*usual, *TABLE_WRITERS] if kind.is_table else usual


def format_for(path: Path, kind: Kind[Any, Any]) -> str:
    """The format that a file's name asks for. Call it early: it fails before any work is done."""
    form = path.suffix.lower().removeprefix(".")
    if form not in formats_of(kind):
        endings = ", ".join(f".{each}" for each in formats_of(kind))
        raise InputError(f"Cannot write {kind.name} as {path}. End the name with one of {endings}.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Make it first.")
    return form


class Draft:
    """One kind of figure. It keeps what a change of choices or layout leaves alone.

    Use it from one thread at a time.
    """

    def __init__(self, subject: Subject, kind: Kind[Any, Any], choices: Any, result: Any = None):
        """result : already computed for `choices`, if there is one"""
        self.subject, self.kind = subject, kind
        self._result = None if result is None else (self._inputs(choices), result)
        self._sheet: tuple[Any, Sheet] | None = None

    @property
    def study(self) -> Study | None:
        return self.subject if isinstance(self.subject, Study) else self.subject.study

    @property
    def project(self) -> Project:
        """Its source is where the pictures or the model come from, or "" if that is no file."""
        if isinstance(self.subject, Study):
            return self.subject.project
        return self.study.project if self.study else Project(str(self.subject.model.file or ""))

    @property
    def classes(self) -> list[str]:
        subject = self.subject
        classes = (
            subject.data.classes if isinstance(subject, Study) else subject.model.estimator.classes_
        )
        return list(map(str, classes_named("", classes.tolist())))

    def result(self, choices: Any) -> Any:
        if self._result is None or self._result[0] != self._inputs(choices):
            self._result = self._inputs(choices), self.kind.result(self.subject, choices)
        return self._result[1]

    def sheet(self, choices: Any, layout: Layout | None = None) -> Sheet:
        """With the layout's class names, panels, titles and limits; with no layout, whole."""
        names = self._class_names(layout)
        if self._sheet is None or self._sheet[0] != (choices, names):
            with renamed(names):
                self._sheet = (choices, names), self.kind.sheet(self.result(choices), choices)
        return edited(self._sheet[1], layout) if layout else self._sheet[1]

    def frames(self, choices: Any, layout: Layout) -> Sequence[Sheet]:
        assert self.kind.frames
        with renamed(self._class_names(layout)):
            return [
                edited(each, layout) for each in self.kind.frames(self.result(choices), choices)
            ]

    def numbers(self, choices: Any, layout: Layout) -> Sheet:
        """The sheet for CSV and npz, in which classes keep their own names."""
        return self.sheet(choices, replace(layout, class_names=""))

    def figure(self, choices: Any, layout: Layout) -> "Figure":
        from patchlens.viewer.figures.drawing import rendering

        return rendering.figure_of(rendering.page_of(self.sheet(choices, layout), layout))

    def table_text(self, choices: Any, layout: Layout, form: str) -> str:
        """form : one of TABLE_WRITERS"""
        sheet = self.sheet(choices, layout)
        table, is_shown = sheet.printed or sheet.table, layout.caption == "shown"
        assert table
        return TABLE_WRITERS[form](table, f"{sheet.title}. {sheet.note}" if is_shown else "")

    def write(self, path: Path, choices: Any, layout: Layout) -> str:
        """Write the format that `path` names. Returns what the person should know, or ""."""
        form, project = format_for(path, self.kind), self.project
        files = [getattr(choices, name) for name in file_choices(choices, vars(choices))]
        inputs = [each for each in (project.source, *files) if each]
        check_destination(path, inputs, project.reading)
        if form == "csv":
            save_table(path, *table_of(self.numbers(choices, layout)))
        elif form == "npz":
            arrays: dict[str, Any] = arrays_of(self.numbers(choices, layout))
            with atomic_write(path) as file:
                np.savez_compressed(file, **arrays)
        elif form in TABLE_WRITERS:
            content = self.table_text(choices, layout, form).encode(errors="backslashreplace")
            with atomic_write(path) as file:
                file.write(content)
        else:
            return self._draw(path, form, choices, layout)
        return ""

    def _draw(self, path: Path, form: str, choices: Any, layout: Layout) -> str:
        from patchlens.viewer.figures.drawing import rendering

        remark = ""
        if form == "gif":
            frames = self.frames(choices, layout)
            figure = rendering.figure_of(rendering.page_of(frames[0], layout))
            content = rendering.animation(frames, layout)
        else:
            figure = self.figure(choices, layout)
            recipe = recipe_for(self.subject, self.kind.name, choices, layout)
            text, remark = (recipe_text(recipe, path), "") if recipe else (NO_RECIPE, UNSAVED)
            content = rendering.still(figure, layout, form, text)
        checkpoint()
        with atomic_write(path) as file:
            file.write(content)
        return f"{remark} {rendering.remarks(figure, layout)}".strip()

    def _class_names(self, layout: Layout | None) -> dict[str, str]:
        return pairs(layout.class_names, self.classes, "class") if layout else {}

    def _inputs(self, choices: Any) -> list[Any]:
        return [getattr(choices, name) for name in self.kind.computed_from]

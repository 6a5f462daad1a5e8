"""From a study to a file. matplotlib is imported only when something is drawn."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from patchlens.core.errors import InputError
from patchlens.core.progress import checkpoint
from patchlens.core.storage.atomic import atomic_write
from patchlens.core.storage.destination import check_destination
from patchlens.core.storage.tables import save_table
from patchlens.core.study.study import Study
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.numbers import arrays_of, table_of
from patchlens.viewer.figures.recipe import file_choices, recipe_for, recipe_text
from patchlens.viewer.figures.sheet import Sheet

FORMATS = {
    "png": "PNG picture",
    "svg": "SVG drawing",
    "pdf": "PDF document",
    "gif": "Animated GIF",
    "csv": "Numbers as CSV",
    "npz": "Numbers as npz",
}


def formats_of(kind: Kind[Any, Any]) -> list[str]:
    """The likeliest first."""
    stills = [form for form in FORMATS if form != "gif"]
    return ["gif", *stills] if kind.frames else stills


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
    """One kind of figure of a study. It keeps what a change of choices or layout leaves alone.

    Use it from one thread at a time.
    """

    def __init__(self, study: Study, kind: Kind[Any, Any], choices: Any, result: Any = None):
        """result : already computed for `choices`, if there is one"""
        self.study, self.kind = study, kind
        self._result = None if result is None else (self._inputs(choices), result)
        self._sheet: tuple[Any, Sheet] | None = None

    def result(self, choices: Any) -> Any:
        if self._result is None or self._result[0] != self._inputs(choices):
            self._result = self._inputs(choices), self.kind.compute(self.study, choices)
        return self._result[1]

    def sheet(self, choices: Any) -> Sheet:
        if self._sheet is None or self._sheet[0] != choices:
            self._sheet = choices, self.kind.sheet(self.result(choices), choices)
        return self._sheet[1]

    def frames(self, choices: Any) -> Sequence[Sheet]:
        assert self.kind.frames
        return self.kind.frames(self.result(choices), choices)

    def write(self, path: Path, choices: Any, layout: Layout) -> str:
        """Write the format that `path` names. Returns what the person should know, or ""."""
        form, project = format_for(path, self.kind), self.study.project
        files = [getattr(choices, name) for name in file_choices(choices, vars(choices))]
        check_destination(path, [project.source, *files], project.reading)
        if form == "csv":
            save_table(path, *table_of(self.sheet(choices)))
        elif form == "npz":
            arrays: dict[str, Any] = arrays_of(self.sheet(choices))
            with atomic_write(path) as file:
                np.savez_compressed(file, **arrays)
        else:
            return self._draw(path, form, choices, layout)
        return ""

    def _draw(self, path: Path, form: str, choices: Any, layout: Layout) -> str:
        from patchlens.viewer.figures.drawing import rendering

        if form == "gif":
            frames = self.frames(choices)
            page = rendering.page_of(frames[0], layout)
            content = rendering.animation(frames, layout)
        else:
            page = rendering.page_of(self.sheet(choices), layout)
            recipe = recipe_for(self.study, self.kind.name, choices, layout)
            content = rendering.still(page, layout, form, recipe_text(recipe, path))
        checkpoint()
        with atomic_write(path) as file:
            file.write(content)
        return rendering.font_note(page)

    def _inputs(self, choices: Any) -> list[Any]:
        return [getattr(choices, name) for name in self.kind.computed_from]

"""Undo and redo over frozen projects. Being frozen itself, it is rolled back by assignment."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from patchlens.core.study.project import Project

DEPTH = 200


class Edit(NamedTuple):
    text: str
    result: Project
    control: object = None  # what made it, such as a slider


@dataclass(frozen=True)
class History:
    done: tuple[Edit, ...]  # the first one is the opening
    undone: tuple[Edit, ...] = ()

    @property
    def project(self) -> Project:
        return self.done[-1].result

    def after(self, edit: Edit) -> Self:
        """Consecutive edits by one control are undone together."""
        repeats = edit.control is not None and edit.control == self.done[-1].control
        kept = self.done[:-1] if repeats else self.done[-DEPTH:]
        return replace(self, done=(*kept, edit), undone=())

    @property
    def undo_text(self) -> str:
        return self.done[-1].text if len(self.done) > 1 else ""

    @property
    def redo_text(self) -> str:
        return self.undone[-1].text if self.undone else ""

    def undo(self) -> Self:
        return replace(self, done=self.done[:-1], undone=(*self.undone, self.done[-1]))

    def redo(self) -> Self:
        return replace(self, done=(*self.done, self.undone[-1]), undone=self.undone[:-1])

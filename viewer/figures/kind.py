"""What a kind of figure declares. The export dialog and the command line both read it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from patchlens.core.errors import InputError
from patchlens.core.results.assessment import Assessment
from patchlens.core.settings import check_settings, declared
from patchlens.core.study.study import Study
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.sheet import Sheet

Result = TypeVar("Result")
Choices = TypeVar("Choices")
Subject = Study | Assessment  # what a figure is of: data to train on, or a model as it is


@dataclass(frozen=True)
class NoChoices:
    pass


@dataclass(frozen=True, eq=False)
class Kind(Generic[Result, Choices]):
    """One kind of figure.

    choices : a frozen dataclass of declared settings, each with a default
    compute : the slow part, which a result that a page offers makes needless
    of_model : takes the place of `compute` for a model; without it, the kind needs data
    of_data : choices that mean nothing for a model without data
    computed_from : the choices that `compute` reads; a change of any other keeps the result
    methods : those whose settings the command line offers as flags
    has_conditions : whether the project's conditions (noise, pictures per class) apply
    typed_only : choices that share a setting's name, but never take the project's value
    remembered : choices that the export dialog keeps for the next time
    is_table : whether its table is short enough to print, as Markdown or LaTeX
    frames : the sheets of an animation, all of one size; only such a kind can be a GIF
    """

    name: str
    title: str
    help: str
    choices: type[Choices]
    compute: Callable[[Study, Choices], Result]
    sheet: Callable[[Result, Choices], Sheet]
    computed_from: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    has_conditions: bool = False
    typed_only: tuple[str, ...] = ()
    remembered: tuple[str, ...] = ()
    of_model: Callable[[Assessment, Choices], Result] | None = None
    of_data: tuple[str, ...] = ()
    is_table: bool = False
    frames: Callable[[Result, Choices], Sequence[Sheet]] | None = None

    @property
    def options_for_model(self) -> set[str]:
        """The choices and the layout's settings that need no data."""
        return (declared(self.choices).keys() - set(self.of_data)) | declared(Layout).keys()

    def result(self, subject: Subject, choices: Choices) -> Result:
        if isinstance(subject, Study):
            return self.compute(subject, choices)
        if self.of_model is None:
            raise InputError(f"The figure {self.name} needs pictures. Give a source, not a model.")
        return self.of_model(subject, choices)

    def choices_for(self, subject: Subject, typed: Mapping[str, Any]) -> Choices:
        """A choice that is also a method's setting, such as γ, follows a study's project."""
        known = subject.project.settings if isinstance(subject, Study) else {}
        settings = {
            name: value
            for method in self.methods
            for name, value in known.get(method, {}).items()
            if name not in self.typed_only
        }
        return self.choose({**settings, **typed})

    def choose(self, values: Mapping[str, Any]) -> Choices:
        """The choices with these values. Those that this kind does not have are ignored."""
        names = declared(self.choices).keys() & values.keys()
        choices = self.choices(**{name: values[name] for name in names})
        check_settings(choices)
        return choices

"""All that a person has decided, as one small frozen value.

The window's state, its undo steps, a project file and a figure's recipe are each a Project.
Pictures are named, never numbered, so that a change to the folder cannot move an edit.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from patchlens.core.data.reading import Reading
from patchlens.core.evaluation.conditions import Conditions
from patchlens.core.methods import METHODS
from patchlens.core.prepare.box import Box
from patchlens.core.settings import Setting, words

SettingValue = bool | int | float | str | None


@dataclass(frozen=True)
class Framing:
    """Which part of each photo is the picture."""

    crop: Box | None = None  # the same box in every photo
    references: Mapping[str, Box] = field(default_factory=dict)  # to be found in the other photos
    boxes: Mapping[str, Box] = field(default_factory=dict)  # set or accepted by hand


@dataclass(frozen=True)
class Keeping:
    """The model that is saved and that decides on new pictures."""

    method: str = Setting("Method", "The method to train.", words=words(*METHODS)).field("auto")
    threshold: float = Setting(
        "Threshold",
        "With two classes, the second is given where its score is above this.",
        float,
        -1e12,
        1e12,
    ).field(0.0)


@dataclass(frozen=True)
class Project:
    source: str
    reading: Reading = field(default_factory=Reading)
    framing: Framing = Framing()
    labels: Mapping[str, str] = field(default_factory=dict)  # those that overrule the source
    excluded: frozenset[str] = frozenset()
    excluded_classes: frozenset[str] = frozenset()
    mask: tuple[str, ...] = ()  # a row of text per row of pixels; "#" is painted out
    settings: Mapping[str, Mapping[str, SettingValue]] = field(default_factory=dict)  # by method
    prototypes: tuple[str, ...] = ()  # chosen by hand; with none, the method chooses
    conditions: Conditions = field(default_factory=Conditions)  # of the smoothing experiment
    seed: int = 0
    held_out: frozenset[str] = frozenset()  # a saved split; with none, `seed` makes one
    digests: Mapping[str, int] = field(default_factory=dict)  # of each picture, when last saved
    keeping: Keeping = Keeping()

    def with_settings(self, method: str, **changes: SettingValue) -> Self:
        changed = {**self.settings.get(method, {}), **changes}
        return replace(self, settings={**self.settings, method: changed})

    def without_edits_of(self, names: frozenset[str]) -> Self:
        """The project as if nobody had labelled, framed or chosen these pictures."""
        framing = replace(
            self.framing,
            references={n: box for n, box in self.framing.references.items() if n not in names},
            boxes={name: box for name, box in self.framing.boxes.items() if name not in names},
        )
        return replace(
            self,
            framing=framing,
            labels={name: label for name, label in self.labels.items() if name not in names},
            excluded=self.excluded - names,
            prototypes=tuple(name for name in self.prototypes if name not in names),
        )

    @property
    def has_handwork(self) -> bool:
        """Whether it holds more than settings, which take a moment to make again."""
        edits = self.labels, self.excluded, self.mask, self.prototypes
        return any(edits) or self.framing != Framing()

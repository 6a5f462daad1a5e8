"""All that a person has decided, as one small frozen value.

The window's state, its undo steps, a project file and a figure's recipe are each a Project.
Edits are stored by picture name. `matching` carries them over when names change.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self, TypeVar

from patchlens.core.arrays import Shape
from patchlens.core.data.dataset import LabelOrigin
from patchlens.core.data.demos.sets import PREFIX as DEMO
from patchlens.core.data.options import Reading
from patchlens.core.decisions.model import Rejection
from patchlens.core.errors import InputError
from patchlens.core.evaluation.conditions import Conditions
from patchlens.core.evaluation.measurement import HeldOut
from patchlens.core.evaluation.promise import Promise
from patchlens.core.methods import ANOMALY, METHODS
from patchlens.core.prepare.box import Box
from patchlens.core.settings import Setting, words

T = TypeVar("T")
SettingValue = bool | int | float | str | None


@dataclass(frozen=True)
class Framing:
    """Which part of each photo is the picture."""

    crop: Box | None = None  # the same box in every photo
    references: Mapping[str, Box] = field(default_factory=dict)  # to be found in the other photos
    boxes: Mapping[str, Box] = field(default_factory=dict)  # set or accepted by hand


@dataclass(frozen=True)
class ModelChoice:
    """The model that is saved and that decides on new pictures."""

    method: str = Setting("Method", "The method to train.", words=words(*METHODS)).field("auto")
    threshold: float = Setting(
        "Threshold",
        "With two classes, the second is given where its score is above this.",
        float,
        -1e12,
        1e12,
    ).field(0.0)
    promise: Promise | None = None  # sets the threshold from held-out scores instead

    def for_method(self, method: str) -> "ModelChoice":
        """Changing the method resets the threshold, because each method has its own scale."""
        return self if method == self.method else ModelChoice(method, promise=self.promise)

    def threshold_for(self, held_out: HeldOut) -> float:
        """That of the promise, if these scores can give one."""
        if self.promise:
            with suppress(InputError):
                promise = self.promise.among(held_out.classes.tolist(), self.method == ANOMALY)
                return promise.threshold(held_out)
        return self.threshold


class Identity(NamedTuple):
    """The data that identify an edited picture after its file or its box has changed."""

    pixels: int  # a checksum of the picture at the working size
    shape: Shape  # that size
    box: Box | None  # the source's own
    cut: Box | None  # the box that the picture was cut by instead, if any


@dataclass(frozen=True)
class Project:
    source: str
    reading: Reading = field(default_factory=Reading)
    framing: Framing = Framing()
    labels: Mapping[str, str] = field(default_factory=dict)  # they replace the source's own
    excluded: frozenset[str] = frozenset()
    excluded_classes: frozenset[str] = frozenset()
    mask: tuple[str, ...] = ()  # a row of text per row of pixels; "#" is painted out
    settings: Mapping[str, Mapping[str, SettingValue]] = field(default_factory=dict)  # by method
    prototypes: tuple[str, ...] = ()  # chosen by hand; with none, the method chooses
    conditions: Conditions = field(default_factory=Conditions)  # of the smoothing experiment
    seed: int = 0
    # A stored project may spare a third of each class for its test, in place of cross-validation.
    spares_third: bool = False
    held_out: frozenset[str] = frozenset()  # that third; with none, `seed` chooses it
    digests: Mapping[str, int] = field(default_factory=dict)  # of each file, when last saved
    identities: Mapping[str, Identity] = field(default_factory=dict)  # likewise
    class_names: Mapping[str, str] = field(default_factory=dict)  # a source's label to its new name
    groups: Mapping[str, str] = field(default_factory=dict)  # they replace the source's own
    model: ModelChoice = ModelChoice()
    normal: str = ""  # the good class of the method anomaly; with none, the source's names say
    rejection: Rejection = field(default_factory=Rejection)
    class_keys: Mapping[str, str] = field(default_factory=dict)  # by digit, when last saved
    origins: Mapping[str, LabelOrigin] = field(
        default_factory=dict
    )  # they replace the source's own
    kept: frozenset[str] = frozenset()  # pictures whose doubtful label a person has confirmed
    skipped: frozenset[str] = frozenset()  # questions that a person could not answer
    spot_check: Mapping[str, str] = field(default_factory=dict)  # each drawn picture's model label

    def with_settings(self, method: str, **changes: SettingValue) -> Self:
        changed = {**self.settings.get(method, {}), **changes}
        return replace(self, settings={**self.settings, method: changed})

    @property
    def names_method(self) -> bool:
        """Whether a person has chosen its method. A saved choice of "auto" has settings."""
        is_saved_choice = bool(self.digests) and self.model.method in self.settings
        return self.model != ModelChoice() or is_saved_choice

    def leaves_features_open(self, method: str) -> bool:
        return "features" not in self.settings.get(method, {})

    @property
    def has_source(self) -> bool:
        """Whether the source is still where the project says."""
        return self.source.startswith(DEMO) or os.path.exists(self.source)  # noqa: PTH110

    @property
    def edited(self) -> frozenset[str]:
        """The pictures that a person has labelled, excluded, grouped, framed or chosen."""
        framed = *self.framing.references, *self.framing.boxes
        judged = *self.origins, *self.kept, *self.skipped, *self.spot_check
        return self.excluded.union(self.labels, self.groups, self.prototypes, framed, judged)

    def renamed(self, names: Mapping[str, str | None]) -> Self:
        """With the edits of these pictures moved to new names, or dropped where that is None."""
        new = {name: to for name in self.edited if (to := names.get(name, name)) is not None}

        def moved(edits: Mapping[str, T]) -> dict[str, T]:
            return {new[name]: edit for name, edit in edits.items() if name in new}

        def moved_names(names: frozenset[str]) -> frozenset[str]:
            return frozenset(new[name] for name in names if name in new)

        framing = self.framing
        return replace(
            self,
            framing=Framing(framing.crop, moved(framing.references), moved(framing.boxes)),
            labels=moved(self.labels),
            groups=moved(self.groups),
            origins=moved(self.origins),
            spot_check=moved(self.spot_check),
            excluded=moved_names(self.excluded),
            kept=moved_names(self.kept),
            skipped=moved_names(self.skipped),
            prototypes=tuple(new[name] for name in self.prototypes if name in new),
        )

    @property
    def has_handwork(self) -> bool:
        """Whether it holds manual work. Settings do not count, as they are quick to redo."""
        edits = self.labels, self.excluded, self.groups, self.class_names, self.prototypes
        judged = self.origins, self.kept, self.skipped, self.spot_check
        return any(edits) or any(judged) or bool(self.mask) or self.framing != Framing()

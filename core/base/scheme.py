"""How held-out pictures were chosen, and what a reader of the figures must know.

These are plain values that a model file can keep. Every sentence is derived from them.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from patchlens.core.errors import InputError
from patchlens.core.text import counted, listed, with_and

GroupSource = Literal[
    "table", "dicom", "file", "given", "folders", "names", "photos", "edits", "few_edits", "copies"
]
GROUP_SOURCES: dict[GroupSource, str] = {
    "table": "the table",
    "dicom": "the DICOM patients",
    "file": "the file",
    "given": "the given groups",
    "folders": "sub-folders",
    "names": "file names",
    "photos": "the photos",
    "edits": "manual edits",
    "few_edits": "a few manual edits",
    "copies": "near copies",
}

# By kind, the sentence and what it counts.
CAVEATS = {
    "unmarked": ("with {count} added to training", "unmarked picture"),
    "untrainable": ("left out: {count} of {names}, with nothing to train on", "test picture"),
    "own_split_unused": (
        "the data set's own split is not used, as it does not train two classes and test one",
        "",
    ),
    "own_split_leaks": (
        "the data set's own split is not used, as it trains on copies or the groups of {count}",
        "test picture",
    ),
    "tied_left_out": ("left out: {count} whose copy or group is in training", "test picture"),
    "whole_split": ("on all {count}, the error is an optimistic {value:.1%}", "test picture"),
    "untested": ("too few groups to test {count} of {names}", "picture"),
    "model_labelled": ("left out: {count}", "model-labelled picture"),
    "questions": ("no fair test, as it rests on {count} chosen for being hard", "question"),
    "only_picture": ("a class's only picture is never left out", ""),
    "cut_group": ("optimistic, because the only group of {names} had to be split", ""),
    "copies": ("optimistic, because training holds a copy of {count}", "test picture"),
    "group_mates": ("optimistic, because training holds the group of {count}", "test picture"),
    "shared_groups": ("optimistic, because training and test pictures may share groups", ""),
    "threshold": ("optimistic if the threshold was chosen on the same pictures", ""),
    "chance": ("the interval reaches the error of guessing, which is {value:.0%}", ""),
    "few_groups_for_gamma": ("too few groups to choose γ by: {count}", "training group"),
    "per_class": ("trained on {count} per class", "picture"),
    "noise": ("with noise of σ = {value:g} added", ""),
    "shifts": ("with shifts of up to {count}", "pixel"),
    "one_class": ("Nothing is held out: label pictures of two classes first.", ""),
    "few_pictures": (
        "Too few pictures or groups of {names} to spare any for a test. Add more.",
        "",
    ),
    "one_group": (
        "Too few groups to test on: {names} can only be learned from one group (from {sources}), "
        "and a group is never split. Add pictures from another group.",
        "",
    ),
    "one_picture": (
        "Too few groups to test on: {names} can only be learned from one picture and its near "
        "copies. Add different pictures, or give each picture's group in a table.",
        "",
    ),
}
RELATED = "related pictures"  # what a group holds, where nothing more is known
LEAKS = {"cut_group", "copies", "group_mates", "shared_groups"}


@dataclass(frozen=True)
class Caveat:
    """One remark on a figure: a key of CAVEATS, with what its sentence needs."""

    kind: str
    count: int = 0
    classes: tuple[str, ...] = ()
    value: float = 0.0

    def __post_init__(self) -> None:
        if self.kind not in CAVEATS:
            raise InputError(f"There is no caveat {self.kind!r:.40}.")

    @classmethod
    def about(cls, kind: str, classes: Iterable[Any], count: int = 0) -> Self:
        return cls(kind, int(count), tuple(map(str, classes)))

    def text(self, sources: tuple[GroupSource, ...] = ()) -> str:
        sentence, noun = CAVEATS[self.kind]
        return sentence.format(
            count=counted(self.count, noun),
            names=listed(np.array(self.classes)),
            value=self.value,
            sources=sources_text(sources),
        )


@dataclass(frozen=True)
class Scheme:
    """A validation scheme. `str` gives its sentence.

    kind : "saved" is a project's hold-out, and "remaining" tests on all that was not drawn to
        train. With "none" nothing is held out, and a caveat gives the reason.
    group_sources : what tied pictures into groups; empty where each counts as independent
    folds : how many, for "folds" and "leave-one-out"
    group_meanings : what a group holds, such as "boxes from one photo", the most trusted first
    """

    kind: Literal["own", "hold-out", "saved", "folds", "leave-one-out", "remaining", "none"]
    group_sources: tuple[GroupSource, ...] = ()
    folds: int = 0
    caveats: tuple[Caveat, ...] = ()
    group_meanings: tuple[str, ...] = ()

    @property
    def optimistic(self) -> bool:
        """Whether test pictures have copies or pictures of their group in training."""
        return any(caveat.kind in LEAKS for caveat in self.caveats)

    def caveat(self, kind: str) -> Caveat | None:
        return next((each for each in self.caveats if each.kind == kind), None)

    def with_caveats(self, *caveats: Caveat | None) -> Self:
        """The same scheme with more caveats. None stands for one that does not apply."""
        return replace(self, caveats=tuple(dict.fromkeys([*self.caveats, *filter(None, caveats)])))

    def without(self, *kinds: str) -> Self:
        """The same scheme with no caveat of these kinds."""
        return replace(self, caveats=tuple(each for each in self.caveats if each.kind not in kinds))

    def __str__(self) -> str:
        remarks = [caveat.text(self.group_sources) for caveat in self.caveats]
        return "; ".join(filter(None, [self.method_text, *remarks]))

    @property
    def main_meaning(self) -> str:
        return self.group_meanings[0] if self.group_meanings else RELATED

    @property
    def group_text(self) -> str:
        return group_text(self.group_meanings)

    @property
    def method_text(self) -> str:
        """How the test pictures were chosen, without the caveats."""
        sources = self.group_sources
        if not sources:
            parts = "blocks in file order, with every picture counted as independent"
        elif not are_groups_known(sources):
            parts = "blocks in file order, with similar pictures kept together"
        elif sources == ("given",):
            parts = "whole groups"
        else:
            parts = f"whole groups from {sources_text(sources)}"
        unit = "group" if sources else "picture"
        folds = f"{self.folds}-fold cross-validation" if self.folds > 1 else "a single split"
        return {
            "own": "the data set's own split",
            "hold-out": f"a third of each class, in {parts}",
            "saved": f"as saved in the project, in {parts}",
            "folds": f"{folds} on {parts}",
            "leave-one-out": f"leaving out each of {counted(self.folds, unit)} in turn",
        }.get(self.kind, "")


def group_text(meanings: tuple[str, ...]) -> str:
    """What a group is in one set, and why it matters."""
    return (
        f"A group holds {', or '.join(meanings) or RELATED}. They are too alike to test a model "
        "that was trained on one of them, so a group is kept together."
    )


def are_groups_known(sources: tuple[GroupSource, ...]) -> bool:
    """Whether most groups come from the source or from edits, and not only from similarity."""
    return bool(set(sources) - {"copies", "few_edits"})


def sources_text(sources: tuple[GroupSource, ...]) -> str:
    """Such as "the table, file names and near copies"."""
    return with_and([GROUP_SOURCES[source] for source in sources] or ["single pictures"])

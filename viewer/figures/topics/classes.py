"""How classes are named, ordered and coloured, on screen and on paper."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any

from patchlens.core.arrays import Labels
from patchlens.core.base.classifier import Classifier
from patchlens.core.context import set_within
from patchlens.core.data.folders.tree import natural_key
from patchlens.viewer.figures.colours import AGAINST, FOR
from patchlens.viewer.figures.panel import Scale

ANSWERS = {"yes", "no", "true", "false", "none", "not"}
_class_names: ContextVar[Mapping[str, str]] = ContextVar("class_names")


def renamed(names: Mapping[str, str]) -> AbstractContextManager[None]:
    """Within this, the classes that `names` has are shown by its names for them."""
    return set_within(_class_names, names)


def class_name(label: Any) -> str:
    """How a class is shown. All text that names one goes through here."""
    return _class_names.get({}).get(str(label), str(label))


def spoken(label: Any) -> str:
    """A class's name for use in a sentence, where a bare "0" or "no" would be misread."""
    name = class_name(label)
    return f"class {name}" if name.lstrip("-").isdigit() or name.lower() in ANSWERS else name


def natural_order(classes: Labels) -> list[int]:
    """The classes' indices in the order in which people expect them: s2 before s10."""
    return sorted(range(len(classes)), key=lambda code: natural_key(str(classes[code])))


def side_of(estimator: Classifier, label: Any) -> int:
    """1 where `label` is orange and its rivals blue. Of two classes, the first is always blue."""
    return estimator.output_for(label)[1]


def class_colours(estimator: Classifier, label: Any) -> tuple[str, ...]:
    """The colour of `label`, and that of its rivals."""
    return (FOR, AGAINST)[:: side_of(estimator, label)]


def class_scale(estimator: Classifier, label: Any, side: int = 1) -> Scale:
    """Relative weights, whose orange end is `label`, or with a `side` of −1 its rival."""
    low, high = (rival_of(estimator, label), spoken(label))[::side]
    return Scale(low, "relative weight", high, limit=1)


def rival_of(estimator: Classifier, label: Any) -> str:
    others = [spoken(each) for each in estimator.classes_.tolist() if each != label]
    return others[0] if len(others) == 1 else "the others"

"""A threshold in an inspector's terms: few enough false alarms, or enough defects caught.

The threshold is a rank among the held-out scores of one class, as in conformal prediction. A new
picture counts as one more that breaks the promise, so the promise holds on average for new
pictures. Where pictures come in groups, a whole new group counts against it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, floor
from typing import Any, Self

import numpy as np

from patchlens.core.data.vocabulary import is_defect_name, is_good_name
from patchlens.core.errors import InputError
from patchlens.core.evaluation.measurement import HeldOut
from patchlens.core.evaluation.rates import group_size
from patchlens.core.settings import Setting, TextSetting, check_settings

# In standard deviations of the count of mistakes. The folds' models trained on fewer pictures than
# the one that is saved, whose scores therefore spread a little differently.
MARGIN = 0.5
ROUNDING = 1e-9


class ShareSetting(Setting):
    """A fraction between 0 and 1, which is typed as 0.02 or as 2%."""

    def accepts(self, value: Any) -> bool:
        return value is None or (super().accepts(value) and 0 < value < 1)

    def describe(self) -> str:
        return "a share between 0 and 1, such as 0.05 or 5%"

    def parse(self, text: str) -> Any:
        try:
            share = float(text.strip().removesuffix("%")) / (100 if "%" in text else 1)
        except ValueError:
            share = 0
        if not self.accepts(share):
            raise InputError(f"{self.label} must be {self.describe()}, not {text!r}.")
        return share

    def format(self, value: Any) -> str:
        return "" if value is None else f"{100 * value:g}%"


FALSE_ALARMS = ShareSetting(
    "False alarms", "Set the threshold to flag at most this share of the good parts.", float, 0, 1
)
CATCH = ShareSetting(
    "Catch", "Set the threshold to catch at least this share of the defects.", float, 0, 1
)
DEFECT = TextSetting("Defect", "Which of two classes is the defect, if the names do not say.")


@dataclass(frozen=True)
class Promise:
    """Either `false_alarms` or `catch`, for a model of two classes."""

    false_alarms: float | None = FALSE_ALARMS.field(None)
    catch: float | None = CATCH.field(None)
    defect: str = DEFECT.field("")

    def __post_init__(self) -> None:
        check_settings(self)
        if (self.false_alarms is None) == (self.catch is None):
            raise InputError("Give either a share of false alarms or a share of defects to catch.")

    def __str__(self) -> str:
        if self.catch is None:
            return f"raise at most {FALSE_ALARMS.format(self.false_alarms)} false alarms"
        defects = repr(self.defect) if self.defect else "the defects"
        return f"catch at least {CATCH.format(self.catch)} of {defects}"

    @property
    def risk(self) -> float:
        """The share of one class that may be decided wrongly."""
        return self.false_alarms or 1 - (self.catch or 0)

    def pictures_needed(self, group_size: float) -> int:
        """How many held-out pictures of that class it takes, if none of them is wrong."""
        return ceil(group_size * (1 / self.risk - 1) - ROUNDING)

    def among(self, classes: Sequence[Any], is_second: bool = False) -> Self:
        """The same promise, with one of `classes` as its defect.

        is_second : the defect is known to be the second class, whatever the promise calls it
        """
        names = list(map(str, classes))
        if len(names) != 2:
            raise InputError(f"A threshold needs two classes, and there are {len(names)}.")
        defect = names[1] if is_second else self.defect or defect_among(names)
        if defect not in names:
            raise InputError(
                f"Say which class is the defect (--defect): {names[0]!r} or {names[1]!r}."
            )
        return replace(self, defect=defect)

    def code_among(self, classes: Sequence[Any]) -> int:
        """The class that the promise is about: the defect, or for false alarms the other."""
        code = list(map(str, classes)).index(self.among(classes).defect)
        return 1 - code if self.catch is None else code

    def check_testable(self, classes: Sequence[Any], held_out: Sequence[Any]) -> None:
        """held_out : the labels of the held-out pictures"""
        if (label := classes[self.code_among(classes)]) not in held_out:
            raise InputError(
                f"To {self} takes {self.pictures_needed(1):,} held-out pictures of {label!r}, "
                "each from a group of its own, and there are none."
            )

    def threshold(self, held_out: HeldOut) -> float:
        """With too few pictures, it is one at which none of them breaks the promise."""
        classes = held_out.classes.tolist()
        self.check_testable(classes, held_out.classes[held_out.codes].tolist())
        code = self.code_among(classes)
        is_own, sign = held_out.codes == code, -1 if code == 1 else 1
        # The higher this is, the nearer a picture of that class comes to being decided wrongly.
        scores = sign * held_out.scores.astype(float)
        own, size = np.sort(scores[is_own])[::-1], group_size(held_out.groups[is_own])
        margin = MARGIN * (self.risk * (1 - self.risk) * len(own) * size) ** 0.5
        allowed = floor(self.risk * (len(own) + size) - size - margin)
        last = own[np.clip(allowed, 0, len(own) - 1)]
        # Midway to the next score, as on the ROC: that adds a margin and changes no count.
        beyond = scores[scores > last]
        following = beyond.min() if len(beyond) else last + 1e-6 * (1 + abs(last))
        return sign * float(last + following) / 2


def defect_among(names: Sequence[str]) -> str:
    """Which of two classes is the defect by their names, or "" if they do not say."""
    pairs = zip(names, names[::-1], strict=True)
    defects = [name for name, other in pairs if is_defect_name(name) or is_good_name(other)]
    return defects[0] if len(defects) == 1 else ""

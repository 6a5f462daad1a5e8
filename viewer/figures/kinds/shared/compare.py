"""What the figures of a comparison share."""

from dataclasses import dataclass
from typing import Any, Literal

from patchlens.core.errors import InputError
from patchlens.core.evaluation.comparison import Comparison
from patchlens.core.evaluation.measurement import Measurement
from patchlens.core.methods import METHODS
from patchlens.core.settings import Setting
from patchlens.core.smoothing.gammas import GAMMA
from patchlens.core.study.contests import Contest, compared, finished
from patchlens.core.study.lineup import PAPER, Lineup, expanded
from patchlens.core.study.study import Study
from patchlens.viewer.figures.choices import LABEL, TextSetting, class_named, items
from patchlens.viewer.figures.views.compare import failure_notes

METHOD_HELP = (
    f"Any of {', '.join(METHODS)}, or of the paper's {', '.join(PAPER)}; or the sets all, "
    "single (all but auto) and paper."
)
METHOD_LIST = TextSetting("Methods", f"With commas between them. {METHOD_HELP}")
METHOD = TextSetting(
    "Method", "The method whose decisions are shown; by default that with the lowest error."
)
THRESHOLD = Setting(
    "Threshold",
    "How far the class must lead its best rival to be given. The model's own is 0.",
    float,
    low=-1e12,
    high=1e12,
)


@dataclass(frozen=True)
class AtThreshold:
    """The choices of a figure that shows one method's decisions."""

    methods: str = METHOD_LIST.field("")
    method: str = METHOD.field("")
    label: str = LABEL.field("")
    threshold: float = THRESHOLD.field(0.0)
    gamma: float | Literal["auto"] = GAMMA.field("auto")

    @property
    def names(self) -> list[str]:
        """Of all methods to measure."""
        return expanded([*items(self.methods), *items(self.method)] or ["all"])


def compute_comparison(study: Study, choices: AtThreshold) -> Contest[Comparison]:
    return finished(compared(Lineup.of(study, choices.names, choices.gamma)))


def chosen(contest: Contest[Comparison], choices: AtThreshold) -> tuple[str, Measurement, int]:
    """The method, its measurement, and the place of the class among the classes."""
    result = contest.result
    name = choices.method or result.best or result.names[0]
    if name in result.failures:
        raise InputError(f"{name} failed: {result.failures[name]}")
    if name not in result.outcomes:
        raise InputError(f"Name one method, not {name!r:.60}. Several go into the list of methods.")
    measurement = result.outcomes[name].measurement
    classes = measurement.held_out.classes.tolist()
    return name, measurement, classes.index(class_named(choices.label, classes))


def sheet_note(contest: Contest[Any], basis: str) -> str:
    """The source, what the figures rest on, and what failed."""
    return "\n".join([f"{contest.lineup.study.caption}. {basis}", *failure_notes(contest)])

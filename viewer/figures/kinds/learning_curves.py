"""AUC and error against the size of the training set. Its table also counts operations."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from patchlens.core.errors import InputError
from patchlens.core.evaluation.learning_curves import LearningCurves
from patchlens.core.evaluation.trials import REPEATS
from patchlens.core.methods import METHODS
from patchlens.core.settings import Setting
from patchlens.core.smoothing.gammas import GAMMA
from patchlens.core.study.contests import Contest, finished, grown
from patchlens.core.study.lineup import Lineup, expanded
from patchlens.core.study.study import Study
from patchlens.core.table import Table
from patchlens.viewer.figures.choices import TextSetting, items
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.kinds.shared import compare as shared
from patchlens.viewer.figures.sheet import Row, Sheet
from patchlens.viewer.figures.views.compare import basis_note
from patchlens.viewer.figures.views.experiments import learning_charts

SIZES = TextSetting(
    "Sizes",
    "About how many pictures to train on at each point, as in 40,100,355. Groups stay whole. "
    "By default, six sizes up to the whole training part.",
)
SIZE = Setting("Each size", "", int, 1, 10**9)


@dataclass(frozen=True)
class Choices:
    methods: str = shared.METHOD_LIST.field("single")
    sizes: str = SIZES.field("")
    repeats: int = REPEATS.field(20)
    gamma: float | Literal["auto"] = GAMMA.field("auto")

    @property
    def names(self) -> list[str]:
        """Of all methods to measure."""
        return expanded(items(self.methods) or ["single"])


def stream(study: Study, choices: Choices) -> Iterator[Contest[LearningCurves]]:
    lineup = Lineup.of(study, choices.names, choices.gamma)
    sizes = [SIZE.parse(part[:40]) for part in items(choices.sizes)]
    return grown(lineup, sizes or None, choices.repeats)


def compute(study: Study, choices: Choices) -> Contest[LearningCurves]:
    return finished(stream(study, choices))


def sheet(contest: Contest[LearningCurves], _: Choices) -> Sheet:
    charts = learning_charts(contest)
    if not charts:
        raise InputError(f"No method could train. {next(iter(contest.result.failures.values()))}")
    basis, (header, rows) = basis_note(contest), contest.result.table()
    table = Table((*header, "basis"), [(*row, basis) for row in rows])
    return Sheet("Learning curves", [Row(charts)], shared.sheet_note(contest, basis), table)


KIND = Kind(
    "learning-curves",
    "Learning curves",
    "AUC and error as the training set grows. The CSV has operations per picture too.",
    Choices,
    compute,
    sheet,
    computed_from=("methods", "sizes", "repeats", "gamma"),
    methods=tuple(METHODS),
    typed_only=("gamma",),
)

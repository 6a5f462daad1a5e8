"""AUC and error against the size of the training set. The table also counts operations."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from patchlens.core.base.table import Table
from patchlens.core.errors import InputError
from patchlens.core.evaluation.learning_curves import LearningCurves
from patchlens.core.evaluation.trials import REPEATS
from patchlens.core.methods import CLASSIFIERS
from patchlens.core.results.methods import Evaluation, Methods, finished
from patchlens.core.settings import Setting, TextSetting
from patchlens.core.study.study import Study
from patchlens.viewer.figures.chart import Axis, Chart, Numbers, Series, padded
from patchlens.viewer.figures.choices import items
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.sheet import Sheet
from patchlens.viewer.figures.topics.compare import (
    METHOD_LIST,
    ComparisonChoices,
    basis_note,
    colour_of,
    error_axis,
    sheet_note,
)

SIZES = TextSetting(
    "Sizes",
    "About how many pictures to train on at each point, as in 40,100,355. Groups stay whole. "
    "By default, six sizes up to the whole training part.",
)
SIZE = Setting("Each size", "", int, 1, 10**9)


def learning_charts(evaluation: Evaluation[LearningCurves]) -> list[Chart]:
    """AUC and balanced error against the size of the training set. None before the first point."""
    methods, areas, errors = evaluation.methods, [], []
    for name, points in evaluation.result.curves.items():
        if points:
            figures = [(p.pictures, p.auc, p.auc_sd or 0, p.balanced_error) for p in points]
            pictures, area, sd, error = np.array(figures).T
            title, colour = methods.title(name), colour_of(name, methods)
            own = Series(title, pictures, area, colour, "dotted line", key=title)
            areas.append(own._replace(band=(area - sd, np.minimum(area + sd, 1))))
            errors.append(own._replace(y=100 * error))
    if not areas:
        return []
    sizes = _size_axis(max((each.x for each in areas), key=len))
    area_axis = Axis("AUC", padded(np.hstack([each.band for each in areas if each.band])))
    worst = max(float(each.y.max()) for each in errors)
    return [
        Chart(
            "AUC ± standard deviation",
            sizes,
            area_axis,
            tuple(areas),
            key="AUC, ± one standard deviation",
        ),
        Chart("Error", sizes, error_axis(worst), tuple(errors), key="Error"),
    ]


def _size_axis(pictures: Numbers) -> Axis:
    span = float(pictures.min() / 1.2), float(pictures.max() * 1.2)
    ticks = tuple((each, f"{each:,.0f}") for each in pictures.tolist())
    return Axis("training set size", span, ticks, "log")


@dataclass(frozen=True)
class Choices(ComparisonChoices):
    usual_methods = "single"

    methods: str = METHOD_LIST.field(usual_methods)
    sizes: str = SIZES.field("")
    repeats: int = REPEATS.field(20)


def stream(study: Study, choices: Choices) -> Iterator[Evaluation[LearningCurves]]:
    methods = Methods.of(study, choices.names, choices.gamma)
    sizes = [SIZE.parse(part[:40]) for part in items(choices.sizes)]
    return methods.learning_curves(sizes or None, choices.repeats)


def sheet(evaluation: Evaluation[LearningCurves], _: Choices) -> Sheet:
    charts = learning_charts(evaluation)
    if not charts:
        raise InputError(
            f"No method could train. {next(iter(evaluation.result.failures.values()))}"
        )
    basis, (header, rows) = basis_note(evaluation), evaluation.result.table()
    table = Table((*header, "basis"), [(*row, basis) for row in rows])
    return Sheet(
        "Learning curves",
        dict(zip(("auc", "error"), charts, strict=True)),
        sheet_note(evaluation, basis),
        table,
    )


KIND = Kind(
    "learning-curves",
    "Learning curves",
    "AUC and error as the training set grows. The CSV has operations per picture too.",
    Choices,
    lambda study, choices: finished(stream(study, choices)),
    sheet,
    computed_from=("methods", "sizes", "repeats", "gamma"),
    methods=tuple(CLASSIFIERS),
    typed_only=("gamma",),
)

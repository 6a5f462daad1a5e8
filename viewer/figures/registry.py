"""Every kind of figure. To add one, declare a `Kind` in its topic's module and list it here."""

from typing import Any

from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.topics import (
    compare,
    data,
    defects,
    discriminant,
    explanation,
    gamma_error,
    learning_curves,
    mistakes,
    model,
    operating_point,
    pinned,
    regions,
    selection,
    similarity_space,
    stability,
    sweep,
)

_KINDS: tuple[Kind[Any, Any], ...] = (
    data.CLASSES_KIND,
    data.TRAINING_KIND,
    regions.KIND,
    selection.KIND,
    explanation.KIND,
    similarity_space.KIND,
    stability.KIND,
    defects.KIND,
    discriminant.KIND,
    mistakes.KIND,
    sweep.KIND,
    compare.KIND,
    operating_point.ROC_KIND,
    operating_point.CONFUSION_KIND,
    learning_curves.KIND,
    gamma_error.KIND,
    model.MODEL_KIND,
    model.DECISION_KIND,
    pinned.KIND,
)
KINDS = {kind.name: kind for kind in _KINDS}

"""Every kind of figure. To add one, declare a `Kind` in its topic's module and list it here."""

from typing import Any

from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.topics import (
    compare,
    data,
    explanation,
    gamma_error,
    learning_curves,
    mistakes,
    model,
    pinned,
    regions,
    selection,
    similarity_space,
    smoothing,
    stability,
)

_KINDS: tuple[Kind[Any, Any], ...] = (
    data.CLASSES_KIND,
    data.TRAINING_KIND,
    regions.KIND,
    selection.KIND,
    explanation.KIND,
    similarity_space.KIND,
    stability.KIND,
    smoothing.DISCRIMINANT_KIND,
    mistakes.KIND,
    smoothing.SWEEP_KIND,
    compare.COMPARISON_KIND,
    compare.ROC_KIND,
    compare.CONFUSION_KIND,
    learning_curves.KIND,
    gamma_error.KIND,
    model.MODEL_KIND,
    model.DECISION_KIND,
    pinned.KIND,
)
KINDS = {kind.name: kind for kind in _KINDS}


def kind_named(name: str) -> Kind[Any, Any]:
    return KINDS[name]

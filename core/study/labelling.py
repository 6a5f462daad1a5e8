"""Edits made while labelling: answers, accepted suggestions, kept labels and spot checks."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from patchlens.core.arrays import Ints, Strings
from patchlens.core.data.dataset import MODEL_LABELLED
from patchlens.core.study.edits import with_label
from patchlens.core.study.loaded import Loaded
from patchlens.core.study.project import Project
from patchlens.core.study.study import Study

SPOT_CHECK_SIZE = 20  # pictures; if all are right, at least 83% of the rest are


def label_of(project: Project, loaded: Loaded, row: int) -> tuple[str, str]:
    """One picture's label and its origin, without waiting for the project's study."""
    name, own = loaded.names[row], str(loaded.data.labels[row])
    label = project.labels.get(name, project.class_names.get(own, own))
    return label, project.origins.get(name, str(loaded.data.origins[row]))


def with_accepted(project: Project, loaded: Loaded, rows: Ints, labels: Strings) -> Project:
    """Give these rows the model's `labels`, marked as model-labelled.

    An earlier spot check was not drawn from them, and so no longer counts.
    """
    for label in np.unique(labels).tolist():
        project = with_label(project, loaded, rows[labels == label], label, MODEL_LABELLED)
    return replace(project, spot_check={})


def with_kept(project: Project, names: Iterable[str]) -> Project:
    """These pictures' labels are no longer doubted."""
    return replace(project, kept=project.kept.union(names))


def with_skipped(project: Project, names: Iterable[str]) -> Project:
    """These pictures are no longer asked about."""
    return replace(project, skipped=project.skipped.union(names))


def with_spot_check(project: Project, study: Study) -> Project:
    """With further model-labelled pictures, drawn at random, for a person to label."""
    names, drawn = study.loaded.names.tolist(), project.spot_check
    rows = [row for row in np.flatnonzero(study.data.is_model_labelled) if names[row] not in drawn]
    rng = np.random.default_rng([project.seed, len(rows)])
    new = {names[row]: str(study.labels[row]) for row in rng.permutation(rows)[:SPOT_CHECK_SIZE]}
    return replace(project, spot_check={**drawn, **new})

"""A kept model's decisions on the pictures of its own study, and on one picture by its name."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Floats, Ints, batches
from patchlens.core.classifier import Classifier
from patchlens.core.decisions.deciding import (
    Decision,
    DecisionBatch,
    decide_pictures,
    decide_sources,
)
from patchlens.core.decisions.novelty import DEFAULT_SHARE, detector_of
from patchlens.core.errors import InputError
from patchlens.core.progress import track
from patchlens.core.study.keeping import Kept, own_test_rows, training_rows
from patchlens.core.study.study import Study


class Sample(NamedTuple):
    rows: Ints
    title: str  # says whether the model has seen them


@dataclass(frozen=True, eq=False)
class Case:
    """One decision, with the picture as the model saw it.

    share : of known pictures, how many are flagged
    row : in the model's study, if the picture is from there
    """

    kept: Kept
    decision: Decision
    picture: Floats
    share: float
    row: int | None = None

    @property
    def background(self) -> str:
        """What the study knows of the picture, or ""."""
        study = self.kept.study
        if study is None or self.row is None or not (label := study.labels[self.row]):
            return ""
        has_seen = "has" if self.row in training_rows(study) else "has not"
        return f"It is labelled {label}, and the model {has_seen} trained on it."


def sample_of(study: Study) -> Sample:
    """What to decide on for want of new pictures: the least known of those that the study has."""
    unlabelled = np.flatnonzero(study.labels == "")
    excluded = study.project.excluded
    is_wanted = [name not in excluded for name in study.data.names[unlabelled].tolist()]
    if any(is_wanted):
        return Sample(unlabelled[is_wanted], "Unlabelled pictures")
    if len(tested := own_test_rows(study)):
        return Sample(tested, "Held-out pictures")
    return Sample(training_rows(study), "Training pictures, which look surer than new ones")


def decide_rows(
    model: Classifier, study: Study, rows: Ints, share: float = DEFAULT_SHARE
) -> Iterator[DecisionBatch]:
    data, threshold = study.data, detector_of(model).threshold(share)
    for part in track(list(batches(len(rows), data.images[0].size)), "Deciding"):
        names, images = data.names[rows[part]].tolist(), data.images[rows[part]]
        decisions = decide_pictures(model, names, images, threshold, study.loaded.matches)
        yield DecisionBatch(decisions, images, boxed=len(names))  # framed as in training


def case_in_study(kept: Kept, study: Study, row: int, share: float) -> Case:
    [batch] = decide_rows(kept.model, study, np.array([row]), share)
    return Case(kept, batch.decisions[0], batch.images[0], share, row)


def case_in_source(kept: Kept, source: str, name: str, share: float) -> Case:
    """The picture of this name, or for "" the first."""
    for batch in decide_sources(kept.model, source, share):
        for decision, picture in zip(batch.decisions, batch.images, strict=True):
            if name in ("", decision.name):
                return Case(kept, decision, picture, share)
    raise InputError(f"{source} has no readable picture {name!r:.200}. Name it as `predict` does.")

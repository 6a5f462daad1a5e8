"""A model's decisions on the pictures of its own study, and on one picture by its name."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Ints, batches
from patchlens.core.base.batch import Batch
from patchlens.core.decisions.deciding import Decision, DecisionBatch, decide_pictures
from patchlens.core.decisions.model import Model
from patchlens.core.decisions.novelty import DEFAULT_SHARE
from patchlens.core.errors import InputError
from patchlens.core.prepare.alignment import Match
from patchlens.core.progress import track
from patchlens.core.results.assessment import Example
from patchlens.core.study.study import Study


class Sample(NamedTuple):
    rows: Ints
    title: str  # says whether the model has seen them


@dataclass(frozen=True, eq=False)
class Case:
    """One decision, with the picture as the model saw it.

    share : the fraction of known pictures that is flagged as unfamiliar
    study, row : where the picture is, if it is from the study that the model was trained on
    """

    model: Model
    decision: Decision
    batch: Batch  # of one row
    share: float
    study: Study | None = None
    row: int | None = None

    @property
    def example(self) -> Example:
        if self.study and self.row is not None:
            return Example.of(self.study, self.row)
        return Example(self.batch, self.decision.name)

    @property
    def background(self) -> str:
        """What the study knows of the picture, or ""."""
        study = self.study
        if study is None or self.row is None or not (label := study.labels[self.row]):
            return ""
        has_seen = "has" if self.row in study.split.train else "has not"
        return f"It is labelled {label}, and the model {has_seen} trained on it."


def sample_of(study: Study) -> Sample:
    """The pictures to decide on while there are no new ones: untrained ones, if there are any."""
    unlabelled = np.flatnonzero(study.labels == "")
    excluded = study.project.excluded
    is_wanted = [name not in excluded for name in study.data.names[unlabelled].tolist()]
    if any(is_wanted):
        return Sample(unlabelled[is_wanted], "Unlabelled pictures")
    if len(study.split.test):
        return Sample(study.split.test, "Held-out pictures")
    return Sample(study.split.train, "Training pictures, which look surer than new ones")


def decide_rows(
    model: Model, study: Study, rows: Ints, share: float = DEFAULT_SHARE
) -> Iterator[DecisionBatch]:
    data, threshold = study.data, model.detector.threshold(share)
    for part in track(list(batches(len(rows), data.images[0].size)), "Deciding"):
        names, images = data.names[rows[part]].tolist(), data.batch[rows[part]]
        decided = decide_pictures(model, names, images, threshold, study.loaded.matches)
        yield replace(decided, boxed=len(names))  # framed as in training


def case_in_study(model: Model, study: Study, row: int, share: float) -> Case:
    [batch] = decide_rows(model, study, np.array([row]), share)
    return Case(model, batch.decisions[0], batch.pictures[0], share, study, row)


def case_in_source(model: Model, source: str, name: str, share: float) -> Case:
    """The picture of this name, or for "" the first."""
    matches: dict[str, Match] = {}
    for chunk in model.framer.stream(source, model.estimator, matches):
        for index, each in enumerate(chunk.names):
            if name in ("", each):
                picture, threshold = chunk.pictures[index], model.detector.threshold(share)
                [decision] = decide_pictures(model, [each], picture, threshold, matches).decisions
                return Case(model, decision, picture, share)
    raise InputError(f"{source} has no readable picture {name!r:.200}. Name it as `predict` does.")

"""What the learner says about a study, for the Data page and `patchlens labels`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.data.folders.tree import natural_key
from patchlens.core.features.registry import network
from patchlens.core.labelling.label_errors import Doubts
from patchlens.core.labelling.learner import ActiveLearner, Suggestions
from patchlens.core.study.study import Study

QUESTIONS = 24  # at a time


def best_features() -> str:
    """The network if its weights are on this machine, and otherwise edges and colour."""
    return "dinov2" if network().checkpoint.find() else "edges"


def learner_for(study: Study, features: str) -> ActiveLearner:
    """The slow step. It holds for as long as the study's pictures and mask do."""
    return ActiveLearner(study.data, features, study.project.seed, mask=study.mask)


@dataclass(frozen=True, eq=False)
class Guidance:
    """Questions, suggestions and doubts, each computed when it is first read.

    They rest on a person's labels alone. Those that need two classes raise InputError with fewer.
    """

    study: Study
    learner: ActiveLearner

    @cached_property
    def is_open(self) -> Bools:
        """(N,): the pictures that take part and have no label yet."""
        study = self.study
        return (study.labels == "") & [study.is_included(name) for name in study.loaded.names]

    @cached_property
    def questions(self) -> Ints:
        """The most useful first. Empty if no picture is left to ask about."""
        skipped = self.study.project.skipped
        is_wanted = self.is_open & [name not in skipped for name in self.study.loaded.names]
        if not is_wanted.any():
            return np.flatnonzero(is_wanted)
        return self.learner.query(
            self.study.data.person_labels, QUESTIONS, np.flatnonzero(~is_wanted)
        )

    @cached_property
    def suggestions(self) -> Suggestions:
        return self.learner.suggest(self.study.data.person_labels)

    @cached_property
    def probabilities(self) -> Floats:
        """(N,): of each picture's suggested class."""
        return self.suggestions.probabilities.max(axis=1)

    @cached_property
    def suggested(self) -> dict[str, Ints]:
        """The open rows by their suggested class, the surest first."""
        found, rows = self.suggestions, np.flatnonzero(self.is_open)
        rows = rows[np.argsort(-found.leads[rows], kind="stable")]
        labels = found.labels[rows]
        classes = sorted(set(labels.tolist()), key=natural_key)
        return {label: rows[labels == label] for label in classes}

    @cached_property
    def doubts(self) -> Doubts:
        return self.learner.doubts(self.study.data.person_labels)

    @cached_property
    def doubtful(self) -> Ints:
        """The rows with a doubtful label that no person has kept, the worst first."""
        names, kept = self.study.loaded.names, self.study.project.kept
        return np.array([row for row in self.doubts.rows if names[row] not in kept], int)

    def most_alike(self, row: int, count: int) -> Ints:
        """Among the pictures that a person has labelled."""
        labelled = np.flatnonzero(self.study.data.person_labels != "")
        return self.learner.most_alike(row, labelled, count)

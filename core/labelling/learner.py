"""Asks for the labels that teach the most, suggests the rest, and finds doubtful ones."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from patchlens.core.arrays import Bools, Floats, Ints, Strings
from patchlens.core.base.batch import Batch, Images
from patchlens.core.base.calibration import Calibration
from patchlens.core.base.metrics import lead, own_margins
from patchlens.core.base.training_set import is_missing
from patchlens.core.errors import InputError
from patchlens.core.features.registry import FEATURES, Features, extractor_for
from patchlens.core.labelling.embedding import embed
from patchlens.core.labelling.posterior import Posterior
from patchlens.core.labelling.questions import choose_questions
from patchlens.core.settings import SEED


@dataclass(frozen=True, eq=False)
class Suggestions:
    """What two or more named classes say about every picture.

    A labelled picture is judged without its own label, so its suggestion may differ from it.
    """

    classes: Strings  # sorted
    posterior: Posterior

    @cached_property
    def scores(self) -> Floats:
        """(N, classes)"""
        scores = self.posterior.scores.copy()
        # The only picture of a class has nothing else to be judged by.
        codes = self.posterior.codes
        has_others = np.bincount(codes)[codes] > 1
        scores[self.posterior.rows[has_others]] = self.posterior.left_out_scores[has_others]
        return scores

    @cached_property
    def labels(self) -> Strings:
        """(N,)"""
        return self.classes[self.scores.argmax(axis=1)]

    @cached_property
    def leads(self) -> Floats:
        """(N,): how far the suggested class is ahead of the next. Higher is surer."""
        return lead(self.scores)

    @cached_property
    def probabilities(self) -> Floats:
        """(N, classes), calibrated on the labelled pictures.

        Questions are harder than most pictures, so these tend to be too modest.
        """
        calibration = Calibration.of(self.posterior.left_out_scores, self.posterior.codes)
        return calibration.probabilities(self.scores)

    @cached_property
    def error_scores(self) -> Floats:
        """(N,) in 0..1: above 0.5 where another class beats the given one; 0 without a label."""
        rows, found = self.posterior.rows, np.zeros(len(self.scores))
        found[rows] = (1 - np.tanh(own_margins(self.scores[rows], self.posterior.codes))) / 2
        return found


class ActiveLearner:
    """Describes a set of pictures once, and then answers for any labels at once.

    Throughout, `labels` has a text for each picture, and "" where there is none. A result depends
    only on the labels given in that call.

    features : "dinov2" or a backbone; any other name means edges and colour together
    mask : (H, W), true where pixels are painted out
    """

    def __init__(
        self,
        images: Images,
        features: Features = "edges",
        random_state: int = 0,
        *,
        mask: Bools | None = None,
    ) -> None:
        FEATURES.check("features", features)
        SEED.check("random_state", random_state)
        pictures = Batch.of(images)
        if not len(pictures):
            raise InputError("There are no pictures to label. Give at least one.")
        self.features, self.random_state = features, random_state
        self.vectors = embed(pictures, extractor_for(features), mask)
        self._latest: tuple[Strings, Suggestions] | None = None

    def query(self, labels: ArrayLike, count: int = 10, skip: ArrayLike = ()) -> Ints:
        """The rows to ask about next, the most useful first; fewer if few are left.

        skip : rows that must not be asked about, such as those that a person could not name
        """
        if not isinstance(count, Integral) or count < 1:
            raise InputError(f"Ask for 1 or more pictures, not {count!r}.")
        posterior = self._fitted(labels).posterior
        taken = np.append(posterior.rows, np.asarray(skip, np.intp))
        eligible = np.setdiff1d(np.arange(len(self.vectors)), taken)
        if not len(eligible):
            raise InputError("Every picture has a label, so no pictures are left to ask about.")
        rng = np.random.default_rng([self.random_state, len(posterior.rows)])
        return choose_questions(posterior, eligible, count, rng)

    def suggest(self, labels: ArrayLike) -> Suggestions:
        """All that the labels say about every picture."""
        found = self._fitted(labels)
        if len(found.classes) < 2:
            named = f"only {str(found.classes[0])!r} is" if len(found.classes) else "none is"
            raise InputError(
                f"Suggestions need at least two classes, and {named} named so far. "
                "Label a picture of another class."
            )
        return found

    def predict(self, labels: ArrayLike) -> Strings:
        """(N,): a suggestion for every row. A labelled row keeps its label."""
        given = self._checked(labels)
        return np.where(given == "", self.suggest(given).labels, given)

    def predict_proba(self, labels: ArrayLike) -> Floats:
        """(N, classes), in the sorted order of the classes. A labelled row has 1 for its own."""
        found = self.suggest(labels)
        probabilities = found.probabilities.copy()
        probabilities[found.posterior.rows] = np.eye(len(found.classes))[found.posterior.codes]
        return probabilities

    def label_error_scores(self, labels: ArrayLike) -> Floats:
        """(N,) in 0..1: higher where a given label is more likely wrong, and 0 without one."""
        return self.suggest(labels).error_scores.copy()

    def most_alike(self, row: int, among: ArrayLike, count: int) -> Ints:
        """The `count` rows of `among` that are most like `row`, the nearest first."""
        others = np.setdiff1d(np.asarray(among, np.intp), [row])
        distances = np.linalg.norm(self.vectors[others] - self.vectors[row], axis=1)
        return others[np.argsort(distances, kind="stable")[:count]]

    def _fitted(self, labels: ArrayLike) -> Suggestions:
        given, latest = self._checked(labels), self._latest
        if latest is None or not np.array_equal(given, latest[0]):
            rows = np.flatnonzero(given != "")
            classes, codes = np.unique(given[rows], return_inverse=True)
            latest = given, Suggestions(classes, Posterior.of(self.vectors, rows, codes))
            self._latest = latest
        return latest[1]

    def _checked(self, labels: ArrayLike) -> Strings:
        """(N,) texts of its own. None and NaN, as in a table's empty cells, mean no label."""
        given, count = np.asarray(labels).astype(str), len(self.vectors)
        if given.shape != (count,):
            found = f"{len(given):,} labels" if given.ndim == 1 else f"the shape {given.shape}"
            raise InputError(
                f'Give a label for each of the {count:,} pictures, with "" where there is none, '
                f"and not {found}."
            )
        return np.where(is_missing(labels), "", given)

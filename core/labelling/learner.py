"""Asks for the labels that teach the most, suggests the rest, and finds doubtful ones."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from patchlens.core.arrays import Bools, Floats, Ints, Strings, evenly
from patchlens.core.base.batch import Batch, Images
from patchlens.core.base.calibration import Calibration
from patchlens.core.base.classifier import CALIBRATED
from patchlens.core.base.metrics import lead
from patchlens.core.base.training_set import checked_mask, is_missing
from patchlens.core.errors import InputError
from patchlens.core.features.registry import FEATURES, Features, extractor_for
from patchlens.core.labelling.embedding import embed
from patchlens.core.labelling.label_errors import Doubts
from patchlens.core.labelling.posterior import NOISE, Posterior, class_balance
from patchlens.core.labelling.questions import choose_questions
from patchlens.core.settings import SEED

# Pictures that are left out score worse than new ones: they were asked about for being hard, and
# their class is a label short. So the slope that they give is multiplied by the first number. The
# second is added with one label a class, and fades with more. Both were fitted on six public sets.
SLOPE_FACTOR, FIRST_SLOPE = 1.2, 10


@dataclass(frozen=True, eq=False)
class Suggestions:
    """What the named classes say about every picture."""

    classes: Strings  # sorted
    posterior: Posterior

    @cached_property
    def labels(self) -> Strings:
        """(N,)"""
        return self.classes[self.posterior.scores.argmax(axis=1)]

    @cached_property
    def leads(self) -> Floats:
        """(N,): how far the suggested class is ahead of the next. Higher is surer."""
        return lead(self.posterior.scores)

    @cached_property
    def probabilities(self) -> Floats:
        """(N, classes), calibrated on labelled pictures that are each left out in turn."""
        posterior, count = self.posterior, len(self.posterior.rows)
        which = evenly(np.argsort(posterior.codes, kind="stable"), CALIBRATED)
        left_out = Calibration.of(posterior.left_out_scores(which), posterior.codes[which])
        slope = SLOPE_FACTOR * left_out.slope + FIRST_SLOPE * (len(self.classes) / count) ** 1.5
        ceiling = (count + 1) / (count + 2)  # Laplace's rule of succession
        return replace(left_out, slope=slope, ceiling=ceiling).probabilities(posterior.scores)


def check_two_classes(classes: Strings) -> None:
    if len(classes) < 2:
        named = f"only {str(classes[0])!r} is" if len(classes) else "none is"
        advice = "a picture of another class" if len(classes) else "a few pictures first"
        raise InputError(
            f"Suggestions need at least two classes, and {named} named so far. Label {advice}."
        )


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
        mask = checked_mask(mask, (pictures.shape[1], pictures.shape[2]))
        self.vectors = embed(pictures, extractor_for(features), mask)
        self._latest: tuple[Strings, Suggestions] | None = None

    def query(self, labels: ArrayLike, count: int = 10, skip: ArrayLike = ()) -> Ints:
        """The rows to ask about next, the most useful first; fewer if few are left.

        skip : rows not to ask about, such as those that a person could not name, or a mask of them
        """
        if not isinstance(count, Integral) or count < 1:
            raise InputError(f"Ask for 1 or more pictures, not {count!r}.")
        posterior = self._fitted(labels).posterior
        rows = np.arange(len(self.vectors))
        skipped = rows[np.asarray(skip)] if np.size(skip) else rows[:0]
        eligible = np.setdiff1d(rows, np.append(posterior.rows, skipped))
        if not len(eligible):
            raise InputError("Every picture has a label, so no pictures are left to ask about.")
        rng = np.random.default_rng([self.random_state, len(posterior.rows)])
        return choose_questions(posterior, eligible, count, rng)

    def suggest(self, labels: ArrayLike) -> Suggestions:
        """All that the labels say about every picture."""
        found = self._fitted(labels)
        check_two_classes(found.classes)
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

    def doubts(self, labels: ArrayLike) -> Doubts:
        """The given labels that are likely wrong, with the classes that would replace them."""
        found = self.suggest(labels)
        return Doubts.of(self.vectors, found.posterior.rows, found.classes, found.posterior.codes)

    def label_error_scores(self, labels: ArrayLike) -> Floats:
        """(N,) in 0..1: higher where a given label is more likely wrong, and 0 without one."""
        return self.doubts(labels).scores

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
            posterior = Posterior(self.vectors, rows, codes, class_balance(codes) / NOISE)
            latest = self._latest = given, Suggestions(classes, posterior)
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

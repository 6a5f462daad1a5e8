"""The AdaBoost classifier of Viola and Jones, as Paclík et al. compare with it."""

from dataclasses import dataclass

import numpy as np

from patchlens.core.arrays import Floats, Ints, batches, unmasked
from patchlens.core.base.batch import Batch
from patchlens.core.base.classifier import Classifier, learned
from patchlens.core.base.rare_classes import offsets_of
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.baselines.boosting import boost, stump_search
from patchlens.core.baselines.haar import draw_features, feature_operations, feature_values
from patchlens.core.errors import InputError
from patchlens.core.features.pixels import PIXELS
from patchlens.core.progress import track
from patchlens.core.settings import SEED, Setting
from patchlens.core.similarity.regions import paint

ROUNDS = Setting(
    "Rounds", "The most stumps for a class. Boosting ends sooner if it makes no mistake.", int, 1
)
FEATURE_COUNT = Setting(
    "Rectangle features", "How many random features the stumps choose from.", int, 1, 100_000
)


@dataclass(eq=False)
class HaarAdaBoost(Classifier):
    """Boosted thresholds on rectangle features of grey pixels, each class against the rest.

    A score is the stumps' weighted mean vote, from −1 to 1, plus `intercept_`. Learned, with one
    entry per stump, output after output and in the order of the rounds:

    outputs_ : the output that it votes on
    rectangles_ : its feature, (kind, row, col, height, width)
    thresholds_, votes_ : it votes `votes_` above the threshold, and the opposite otherwise
    """

    rounds: int = ROUNDS.field(500)
    n_features: int = FEATURE_COUNT.field(800)
    random_state: int = SEED.field(0)

    outputs_: Ints = learned()
    rectangles_: Ints = learned()
    thresholds_: Floats = learned()
    votes_: Floats = learned()
    intercept_: Floats = learned()  # (outputs,), zero unless a class is rare

    def operations(self) -> int:
        """Additions, multiplications and comparisons for one picture."""
        distinct = np.unique(self.rectangles_, axis=0)
        return feature_operations(distinct, self.shape_) + 2 * len(self.votes_)

    def _fit(self, training: TrainingSet) -> None:
        rng = np.random.default_rng(self.random_state)
        features = draw_features(training.shape, self.n_features, rng)
        values = np.empty((len(features), len(training.codes)))
        parts = batches(len(training.codes), 4 * training.pictures.pixels[0].size)
        for rows in track(parts, "Measuring features"):
            values[:, rows] = self._values(training.pictures[rows], features)
        search = stump_search(values, rng)
        targets = [1] if len(training.classes) == 2 else range(len(training.classes))
        found = [
            boost(search, training.codes == code, self.rounds)
            for code in track(targets, "Boosting")
        ]
        if not all(found):
            raise InputError(
                "No rectangle feature tells the classes apart. Check the labels, or try another "
                "method."
            )
        stumps = [stump for each in found for stump in each]
        self.outputs_ = np.repeat(np.arange(len(found)), [len(each) for each in found])
        self.rectangles_ = features[[stump.feature for stump in stumps]]
        self.thresholds_ = np.array([stump.threshold for stump in stumps])
        self.votes_ = np.array([stump.vote for stump in stumps])
        self.intercept_ = np.zeros(len(found))
        self.intercept_ += offsets_of(self, training)

    def _values(self, pictures: Batch, features: Ints) -> Floats:
        return feature_values(PIXELS.maps(pictures, self.mask)[:, 0], features)

    def _ballots(self, pictures: Batch) -> Floats:
        """(stumps, N): what each stump adds to its output."""
        contributions = self.votes_ / np.bincount(self.outputs_, np.abs(self.votes_))[self.outputs_]
        is_above = self._values(pictures, self.rectangles_) > self.thresholds_[:, None]
        return np.where(is_above, 1.0, -1.0) * contributions[:, None]

    def _scores(self, pictures: Batch) -> Floats:
        belongs = self.outputs_[:, None] == np.arange(self.outputs_[-1] + 1)
        parts = batches(len(pictures), len(belongs))
        votes = np.concatenate([self._ballots(pictures[rows]).T @ belongs for rows in parts])
        return votes + self.intercept_

    def _evidence(self, picture: Batch, output: int) -> tuple[Floats, float]:
        own = self.outputs_ == output
        regions, ballots = self.rectangles_[own, 1:], self._ballots(picture)[own, 0]
        shown = unmasked(self.mask, self.shape_)
        areas = [shown[row : row + h, col : col + w].sum() for row, col, h, w in regions]
        return paint(regions, ballots / areas, self.shape_) * shown, float(self.intercept_[output])

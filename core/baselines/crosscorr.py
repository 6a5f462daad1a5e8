"""CrossCorr10 of Paclík et al.: the similarity space of whole pictures, with no regions."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from patchlens.core.arrays import Floats, Ints, batches, unmasked
from patchlens.core.base.batch import Batch
from patchlens.core.base.classifier import Classifier, learned
from patchlens.core.base.rare_classes import offsets_of
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.progress import track
from patchlens.core.similarity.discriminant import fit_discriminant
from patchlens.core.similarity.matcher import correlation_operations
from patchlens.core.similarity.prototypes import (
    PROTOTYPE_CHOICE,
    PROTOTYPE_COUNT,
    choose_prototypes,
    whole_pictures,
)


@dataclass(eq=False)
class CrossCorrelation(Classifier):
    """Fisher's discriminant on the correlations of a grey picture with prototypes.

    prototype_indices_ : rows of the training set, class after class
    prototypes_ : their pictures
    coef_, intercept_ : (outputs, prototypes) and (outputs,)
    """

    n_prototypes: int = PROTOTYPE_COUNT.field(10)
    prototype_choice: str = PROTOTYPE_CHOICE.field("k-centres")

    prototype_indices_: Ints = learned()
    prototypes_: Floats = learned()
    coef_: Floats = learned()
    intercept_: Floats = learned()

    @property
    def sees_brightness(self) -> bool:
        return False

    def operations(self) -> int:
        """Additions and multiplications for one picture."""
        prototypes, pixels = self._templates_.shape
        return correlation_operations(pixels, 1, prototypes) + 2 * self.coef_.size

    def _fit(self, training: TrainingSet) -> None:
        pictures = training.pictures
        parts = batches(len(pictures), pictures.pixels[0].size)
        vectors = partial(whole_pictures, mask=self.mask)
        steps = track(parts, "Finding blank pictures")
        shows_something = np.concatenate([vectors(pictures[rows]).any(axis=1) for rows in steps])
        eligible = np.flatnonzero(shows_something)
        self.prototype_indices_ = choose_prototypes(
            training, eligible, self.n_prototypes, self.prototype_choice, vectors
        )
        self.prototypes_ = pictures.pixels[self.prototype_indices_]
        correlations = np.concatenate(
            [self._correlations(pictures[rows]) for rows in track(parts, "Matching pictures")]
        )
        self.coef_, self.intercept_ = fit_discriminant(correlations, training.codes)
        self.intercept_ += offsets_of(self, training)

    @cached_property
    def _templates_(self) -> Floats:
        return whole_pictures(self.prototypes_, self.mask)

    def _correlations(self, pictures: Batch) -> Floats:
        # The discriminant takes differences of near-equal correlations, so they need every digit.
        return whole_pictures(pictures, self.mask).astype(np.float64) @ self._templates_.T

    def _scores(self, pictures: Batch) -> Floats:
        return self._correlations(pictures) @ self.coef_.T + self.intercept_

    def _evidence(self, picture: Batch, output: int) -> tuple[Floats, float]:
        weights = self.coef_[output] @ self._templates_
        evidence = np.zeros(self.shape_)
        shown = unmasked(self.mask, self.shape_)
        evidence[shown] = weights * whole_pictures(picture, self.mask)[0]
        return evidence, float(self.intercept_[output])

"""The classifier: prototypes, their regions, and a discriminant on the similarities."""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray

from patchlens.core.arrays import Floats, Ints, batches
from patchlens.core.base.augmenting import AugmentingClassifier
from patchlens.core.base.batch import Batch, Images, one_picture
from patchlens.core.base.classifier import learned
from patchlens.core.base.rare_classes import rarity_offsets
from patchlens.core.base.symmetry import SYMMETRY
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.errors import InputError
from patchlens.core.features.registry import FEATURES, Features
from patchlens.core.progress import track
from patchlens.core.settings import SEED, Setting, words
from patchlens.core.similarity.discriminant import fit_discriminant
from patchlens.core.similarity.matcher import Matcher, read_templates
from patchlens.core.similarity.prototypes import (
    PROTOTYPE_CHOICE,
    PROTOTYPE_COUNT,
    choose_prototypes,
    given_prototypes,
)
from patchlens.core.similarity.regions import (
    RegionGrid,
    draw_pool,
    mean_embedding,
    paint,
    usual_size,
)
from patchlens.core.similarity.search import SEARCHES
from patchlens.core.similarity.training import PooledPictures

REGION_SIZE = Setting(
    "Region size",
    "The side of a square region, in pixels. Auto is 6 up to the paper's 32×32, and grows with "
    "larger pictures. On a network's features a region is one square of its grid.",
    int,
    2,
    words={"auto": None},
)
POOL_SIZE = Setting(
    "Pool size", "How many random positions the search chooses from.", int, 1, words={"all": None}
)
MAX_SHIFT = Setting(
    "Largest shift",
    "How many pixels a region may move to find its best match. Auto keeps regions in place, as the "
    "paper does, and on a network's features lets them match anywhere.",
    int,
    words={"auto": "auto", "anywhere": None},
)
SEARCH = Setting(
    "Search",
    "Forward adds the region that helps most, backward drops the one that harms most, and "
    "individual ranks each by itself.",
    words=words(*SEARCHES),
)


@dataclass(eq=False)
class TrainableSimilarity(AugmentingClassifier):
    """Compares a picture with prototypes, each in the regions that best tell its class apart.

    prototypes : training rows to use instead of `n_prototypes` chosen ones, any number per class

    Learned, with one entry for each prototype, class after class:

    prototype_indices_, prototype_codes_, prototypes_ : its row, index in `classes_` and picture
    regions_ : (regions, 4), each (row, col, height, width), in the order of selection
    criteria_ : Fisher's criterion after each region
    directions_ : 1 if its own class matches it more than the others do, else −1
    mean_matches_ : each region's mean match in training, with the classes weighted equally

    The scores are `transform(images) @ coef_.T + intercept_`.
    """

    n_prototypes: int = PROTOTYPE_COUNT.field(10)
    region_size: int | None = REGION_SIZE.field(None)
    pool_size: int | None = POOL_SIZE.field(300)
    features: Features = FEATURES.field("pixels")  # noqa: RUF009
    random_state: int = SEED.field(0)
    search: str = SEARCH.field("forward")
    prototype_choice: str = PROTOTYPE_CHOICE.field("k-centres")
    prototypes: Sequence[int] | Ints | None = None
    max_shift: int | str | None = MAX_SHIFT.field("auto")
    symmetry: str = SYMMETRY.field("none")

    prototype_indices_: Ints = learned()
    prototype_codes_: Ints = learned()
    prototypes_: Floats = learned()
    regions_: list[Ints] = learned()
    criteria_: list[Floats] = learned()
    directions_: Ints = learned()
    mean_matches_: list[Floats] = learned()
    coef_: Floats = learned()
    intercept_: Floats = learned()
    # Only on embeddings, which the prototypes' working copies could not give again.
    cells_: list[Ints] | None = learned(None)  # the regions, on the extractor's grid
    templates_: list[Floats] | None = learned(None)
    centre_: Floats | None = learned(None)

    @property
    def sees_brightness(self) -> bool:
        return self.extractor.is_embedding

    @property
    def grid(self) -> RegionGrid:
        """Where this estimator's regions may lie and move."""
        usual = None if self.extractor.is_embedding else 0
        shift = usual if isinstance(self.max_shift, str) else self.max_shift
        size = self.region_size or usual_size(self.shape_)
        return RegionGrid(self.extractor, self.shape_, self.mask, size, shift, self.centre_)

    def transform(self, images: Images) -> Floats:
        """(N, prototypes): S_mean to each prototype."""
        stack = self._checked(images)
        similarities = np.empty((len(stack), len(self.regions_)))
        for rows, matches in self._batches(self._matcher_, stack):
            similarities[rows] = self._matcher_.similarities(matches)
        return similarities

    def local_matches(self, images: Images, prototype: int) -> Floats:
        """(N, regions): the correlation in each region of the prototype with this index."""
        stack, matcher = self._checked(images), self._matcher([prototype])
        found = np.empty((len(stack), len(self.regions_[prototype])))
        for rows, matches in self._batches(matcher, stack):
            found[rows] = matches.T
        return found

    def matched_regions(self, image: Images, prototype: int) -> Ints:
        """(regions, 4): where each of a prototype's regions finds its match in one picture."""
        picture = self.scaled(self._checked(one_picture(image)))
        return self.grid.in_pixels(self._matcher([prototype]).matched_regions(picture))

    def match_maps(self, image: Images, prototype: int) -> list[Floats]:
        """For each of a prototype's regions, (H, W): how well every place of a picture matches."""
        if self.grid.max_shift == 0:
            raise InputError("These regions match only in their own place. Raise max_shift.")
        picture = self.scaled(self._checked(one_picture(image)))
        return self._matcher([prototype]).match_maps(picture)

    def shares(self, image: Images, label: Any) -> list[Floats]:
        """For each prototype, what each region adds to the score of `label`.

        All of them and `explain(image, label).base` sum to that score.
        """
        picture = self.scaled(self._checked(one_picture(image)))
        output, sign = self.output_for(label)
        gains = self._matcher_.matches(picture)[:, 0] - np.concatenate(self.mean_matches_)
        return np.split(sign * self._region_weights(output) * gains, self._matcher_.starts[1:])

    def region_counts(self, label: Any, pools: int = 0, images: Images | None = None) -> Ints:
        """(H, W): how many regions of the prototypes of `label` cover each pixel.

        The model's own regions count, and those that the search finds in `pools` fresh pools.

        images : what it was trained on. By default those given to `fit`, while they exist.
        """
        self.output_for(label)
        own = np.flatnonzero(self.prototype_codes_ == self.classes_.tolist().index(label))
        found = [self.regions_[index] for index in own]
        if pools and len(own):
            found += self._search_afresh(self.prototype_indices_[own], pools, images)
        regions = np.concatenate([np.empty((0, 4), np.intp), *found])
        return paint(regions, np.ones(len(regions)), self.shape_).astype(np.intp)

    def operations(self) -> int:
        """Additions and multiplications for one picture, once its channels are there."""
        return self._matcher_.operations() + 2 * self.coef_.size

    def fit(
        self,
        images: Images,
        labels: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        calibrate: bool = True,
    ) -> Self:
        super().fit(images, labels, groups, calibrate=calibrate)
        # A weak reference lets `region_counts` find the pictures without keeping them in memory.
        with suppress(TypeError):  # a list has none
            self._fitted_on_ = weakref.ref(images)
        return self

    def __getstate__(self) -> dict[str, Any]:
        transient = "_fitted_on_", "_matcher_"
        return {name: value for name, value in vars(self).items() if name not in transient}

    def _for_fold(self, rows: Ints) -> Self:
        if self.prototypes is None:
            return replace(self)
        return replace(self, prototypes=np.flatnonzero(np.isin(rows, self.prototypes)))

    def _fit(self, training: TrainingSet) -> None:
        self._codes_, self._checksum_ = training.codes, _checksum(training.pictures)
        chosen: Ints = np.arange(0)
        if self.prototypes is not None:
            chosen = given_prototypes(training, self.prototypes)
        if self.extractor.is_embedding:
            self.centre_ = mean_embedding(training.pictures, self.extractor, self.mask)
        grid = self.grid
        pool = draw_pool(grid.admissible, self.pool_size, np.random.default_rng(self.random_state))
        augmented, count = training.augmented(), len(training.codes)
        pooled = PooledPictures(augmented, pool, grid, including=chosen)
        if self.prototypes is None:
            real = pooled.eligible[pooled.eligible < count]  # a copy is never a prototype
            chosen = choose_prototypes(
                training, real, self.n_prototypes, self.prototype_choice, grid.whole
            )
        elif len(blank := np.setdiff1d(chosen, pooled.eligible)):
            raise InputError(
                f"Training picture {blank[0]} is blank in every region, so it cannot be a "
                "prototype. Choose another."
            )
        found = list(track(pooled.select(chosen, self.search), "Selecting regions", len(chosen)))
        self.prototype_indices_ = chosen
        self.prototype_codes_ = training.codes[chosen]
        self.prototypes_ = training.pictures.pixels[chosen]
        self.regions_ = [grid.in_pixels(each.regions) for each in found]
        if self.extractor.is_embedding:
            self.cells_ = [each.regions for each in found]
            self.templates_ = read_templates(training.pictures[chosen], self.cells_, grid)
        self.criteria_ = [each.criteria for each in found]
        self.directions_ = np.array([each.direction for each in found])
        self.mean_matches_ = [each.mean_matches for each in found]

        similarities = np.empty((len(augmented.codes), len(chosen)), self.prototypes_.dtype)
        unread = np.arange(len(similarities))
        if found[0].similarities is not None:
            similarities[pooled.rows] = np.array([each.similarities for each in found]).T
            unread = np.delete(unread, pooled.rows)
        for part in track(batches(len(unread), self.prototypes_[0].size), "Matching"):
            similarities[unread[part]] = self.transform(augmented.pictures[unread[part]])
        self.coef_, self.intercept_ = fit_discriminant(similarities, augmented.codes)
        self.intercept_ += rarity_offsets(
            training.codes, lambda: similarities[:count] @ self.coef_.T
        )

    def _search_afresh(self, prototypes: Ints, pools: int, images: Images | None) -> list[Ints]:
        if images is None and hasattr(self, "_fitted_on_"):
            images = self._fitted_on_()
        pictures = None if images is None else Batch.of(images)
        if pictures is None or _checksum(pictures) != getattr(self, "_checksum_", None):
            raise InputError(
                "Fresh pools need the training pictures, which the model does not keep. Give them "
                "unchanged as `images`, to the estimator that was fitted on them."
            )
        training = TrainingSet(pictures, self.classes_, self._codes_, None)
        training = training.with_copies(self.symmetry, self.mask).augmented()
        found, grid = [], self.grid
        for rng in track(np.random.default_rng(self.random_state).spawn(pools), "Trying pools"):
            pool = draw_pool(grid.admissible, self.pool_size, rng)
            pooled = PooledPictures(training, pool, grid, including=prototypes)
            usable = np.intersect1d(prototypes, pooled.eligible)
            found += [grid.in_pixels(each.regions) for each in pooled.select(usable, self.search)]
        return found

    @cached_property
    def _matcher_(self) -> Matcher:
        return self._matcher(list(range(len(self.regions_))))

    def _matcher(self, prototypes: list[int]) -> Matcher:
        regions, grid = [(self.cells_ or self.regions_)[each] for each in prototypes], self.grid
        if self.templates_:
            return Matcher([self.templates_[each] for each in prototypes], regions, grid)
        templates = read_templates(Batch(self.prototypes_[prototypes]), regions, grid)
        return Matcher(templates, regions, grid)

    def _batches(
        self, matcher: Matcher, stack: Batch | NDArray[Any]
    ) -> Iterator[tuple[slice, Floats]]:
        parts = matcher.batches(len(stack))
        for rows in track(parts, "Matching pictures"):
            yield rows, matcher.matches(self.scaled(stack[rows]))

    def _scores(self, pictures: Batch) -> Floats:
        return self.transform(pictures) @ self.coef_.T + self.intercept_

    def _region_weights(self, output: int) -> Floats:
        """What the score gains for each unit of each region's match."""
        counts = self._matcher_.counts
        return np.repeat(self.coef_[output] / counts, counts)

    def _evidence(self, picture: Batch, output: int) -> tuple[Floats, float]:
        weights, usual = self._region_weights(output), np.concatenate(self.mean_matches_)
        base = float(weights @ usual + self.intercept_[output])
        return self._matcher_.spread(picture, weights, usual), base


def _checksum(pictures: Batch) -> int:
    return crc32(np.ascontiguousarray(pictures.pixels).data)

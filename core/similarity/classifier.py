"""The classifier: prototypes, their regions, and a discriminant on the similarities."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from patchlens.core.arrays import Floats, Ints, batches
from patchlens.core.classifier import Classifier, learned
from patchlens.core.errors import InputError
from patchlens.core.features.registry import FEATURES, Features
from patchlens.core.pictures import as_stack, stack_of_one
from patchlens.core.progress import track
from patchlens.core.rare_classes import rarity_offsets
from patchlens.core.settings import SEED, Setting, words
from patchlens.core.similarity.discriminant import fit_discriminant
from patchlens.core.similarity.matcher import Matcher
from patchlens.core.similarity.prototypes import (
    PROTOTYPE_CHOICE,
    PROTOTYPE_COUNT,
    choose_prototypes,
    given_prototypes,
)
from patchlens.core.similarity.regions import admissible_regions, draw_pool, paint
from patchlens.core.similarity.search import SEARCHES
from patchlens.core.similarity.training import PooledPictures
from patchlens.core.training_set import TrainingSet

REGION_SIZE = Setting("Region size", "The side of a square region, in pixels.", int, 2)
POOL_SIZE = Setting(
    "Pool size", "How many random positions the search chooses from.", int, 1, words={"all": None}
)
SEARCH = Setting(
    "Search",
    "Forward adds the region that helps most, backward drops the one that harms most, and "
    "individual ranks each by itself.",
    words=words(*SEARCHES),
)


@dataclass(eq=False)
class TrainableSimilarity(Classifier):
    """Compares a picture with prototypes, each in the regions that best tell its class apart.

    prototypes : training rows to use instead of `n_prototypes` chosen ones, any number per class

    Learned, with one entry for each prototype, class after class:

    prototype_indices_, prototype_codes_, prototypes_ : its row, place in `classes_` and picture
    regions_ : (regions, 4), each (row, col, height, width), in the order of selection
    criteria_ : Fisher's criterion after each region
    directions_ : 1 if its own class matches it more than the others do, else −1
    mean_matches_ : each region's mean match in training, with the classes weighted equally

    The scores are `transform(images) @ coef_.T + intercept_`.
    """

    n_prototypes: int = PROTOTYPE_COUNT.field(10)
    region_size: int = REGION_SIZE.field(6)
    pool_size: int | None = POOL_SIZE.field(300)
    features: Features = FEATURES.field("pixels")  # noqa: RUF009
    random_state: int = SEED.field(0)
    search: str = SEARCH.field("forward")
    prototype_choice: str = PROTOTYPE_CHOICE.field("k-centres")
    prototypes: Sequence[int] | Ints | None = None

    prototype_indices_: Ints = learned()
    prototype_codes_: Ints = learned()
    prototypes_: Floats = learned()
    regions_: list[Ints] = learned()
    criteria_: list[Floats] = learned()
    directions_: Ints = learned()
    mean_matches_: list[Floats] = learned()
    coef_: Floats = learned()
    intercept_: Floats = learned()

    @property
    def sees_brightness(self) -> bool:
        return False

    def transform(self, images: ArrayLike) -> Floats:
        """(N, prototypes): S_mean to each prototype."""
        stack = self._checked(images)
        similarities = np.empty((len(stack), len(self.regions_)))
        for rows, matches in self._batches(self._matcher_, stack):
            similarities[rows] = self._matcher_.similarities(matches)
        return similarities

    def local_matches(self, images: ArrayLike, prototype: int) -> Floats:
        """(N, regions): the correlation in each region of the prototype at this place."""
        stack, regions = self._checked(images), self.regions_[prototype]
        matcher = Matcher(self.prototypes_[[prototype]], [regions], self.extractor, self.mask)
        found = np.empty((len(stack), len(regions)))
        for rows, matches in self._batches(matcher, stack):
            found[rows] = matches.T
        return found

    def shares(self, image: ArrayLike, label: Any) -> list[Floats]:
        """For each prototype, what each region adds to the score of `label`.

        All of them and `explain(image, label).base` sum to that score.
        """
        picture = self.scaled(self._checked(stack_of_one(image)))[0]
        output, sign = self.output_for(label)
        return np.split(sign * self._shares(picture, output)[0], self._matcher_.starts[1:])

    def region_counts(self, label: Any, pools: int = 0) -> Ints:
        """(H, W): how many regions of the prototypes of `label` cover each pixel.

        The model's own regions count, and those that the search finds in `pools` fresh pools.
        """
        self.output_for(label)
        places = np.flatnonzero(self.prototype_codes_ == self.classes_.tolist().index(label))
        found = [self.regions_[place] for place in places]
        if pools and len(places):
            found += self._search_afresh(self.prototype_indices_[places], pools)
        regions = np.concatenate([np.empty((0, 4), np.intp), *found])
        return paint(regions, np.ones(len(regions)), self.shape_).astype(np.intp)

    def operations(self) -> int:
        """Additions and multiplications for one picture, once its channels are there."""
        return self._matcher_.operations() + 2 * self.coef_.size

    def fit(self, images: ArrayLike, labels: ArrayLike, groups: ArrayLike | None = None) -> Self:
        super().fit(images, labels, groups)
        # Only `region_counts` reads them again. No copy, pickle or file of the estimator has them.
        self._searched_ = TrainingSet.of(as_stack(images).copy(), labels)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def _fit(self, training: TrainingSet) -> None:
        chosen: Ints = np.arange(0)
        if self.prototypes is not None:
            chosen = given_prototypes(training, self.prototypes)
        pool = self._draw_pool(np.random.default_rng(self.random_state))
        pooled = PooledPictures(training, pool, self.extractor, self.mask, including=chosen)
        if self.prototypes is None:
            chosen = choose_prototypes(
                training, pooled.eligible, self.n_prototypes, self.prototype_choice, self.mask
            )
        elif len(blank := np.setdiff1d(chosen, pooled.eligible)):
            raise InputError(
                f"Training picture {blank[0]} is blank in every region, so it cannot be a "
                "prototype. Choose another."
            )
        found = list(track(pooled.select(chosen, self.search), "Selecting regions", len(chosen)))
        self.prototype_indices_ = chosen
        self.prototype_codes_ = training.codes[chosen]
        self.prototypes_ = np.asarray(training.pictures)[chosen]
        self.regions_ = [each.regions for each in found]
        self.criteria_ = [each.criteria for each in found]
        self.directions_ = np.array([each.direction for each in found])
        self.mean_matches_ = [each.mean_matches for each in found]

        similarities = np.empty((len(training.codes), len(chosen)), training.pictures.dtype)
        similarities[pooled.rows] = np.array([each.similarities for each in found]).T
        unread = np.delete(np.arange(len(similarities)), pooled.rows)
        for part in track(list(batches(len(unread), training.pictures[0].size)), "Matching"):
            similarities[unread[part]] = self.transform(training.pictures[unread[part]])
        self.coef_, self.intercept_ = fit_discriminant(similarities, training.codes)
        self.intercept_ += rarity_offsets(training.codes, lambda: similarities @ self.coef_.T)

    def _search_afresh(self, prototypes: Ints, pools: int) -> list[Ints]:
        training = getattr(self, "_searched_", None)
        if training is None:
            raise InputError("Fresh pools need the training pictures. Train the model again.")
        found = []
        for rng in track(np.random.default_rng(self.random_state).spawn(pools), "Trying pools"):
            pool = self._draw_pool(rng)
            pooled = PooledPictures(training, pool, self.extractor, self.mask, including=prototypes)
            usable = np.intersect1d(prototypes, pooled.eligible)
            found += [each.regions for each in pooled.select(usable, self.search)]
        return found

    def _draw_pool(self, rng: np.random.Generator) -> Ints:
        step = self.extractor.region_step
        regions = admissible_regions(self.shape_, self.region_size, step, self.mask)
        return draw_pool(regions, self.pool_size, rng)

    @cached_property
    def _matcher_(self) -> Matcher:
        return Matcher(self.prototypes_, self.regions_, self.extractor, self.mask)

    def _batches(self, matcher: Matcher, stack: NDArray[Any]) -> Iterator[tuple[slice, Floats]]:
        parts = matcher.batches(len(stack), self.shape_[0] * self.shape_[1])
        for rows in track(parts, "Matching pictures"):
            yield rows, matcher.matches(self.scaled(stack[rows]))

    def _scores(self, pictures: Floats) -> Floats:
        return self.transform(pictures) @ self.coef_.T + self.intercept_

    def _shares(self, picture: Floats, output: int) -> tuple[Floats, float]:
        """Each region's share, which is zero at its mean match, and the rest of the score."""
        counts = self._matcher_.counts
        weights = np.repeat(self.coef_[output] / counts, counts)
        usual = np.concatenate(self.mean_matches_)
        matches = self._matcher_.matches(picture[None])[:, 0]
        return weights * (matches - usual), float(weights @ usual + self.intercept_[output])

    def _evidence(self, picture: Floats, output: int) -> tuple[Floats, float]:
        shares, base = self._shares(picture, output)
        regions = np.concatenate(self.regions_)
        return paint(regions, shares / regions[:, 2:].prod(axis=1), self.shape_), base

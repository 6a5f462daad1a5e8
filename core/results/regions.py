"""A trainable similarity and its matches: what the Regions page and its figures show."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.automatic.candidates import shrunk
from patchlens.core.base.batch import Batch
from patchlens.core.base.metrics import class_scores
from patchlens.core.errors import InputError
from patchlens.core.progress import track
from patchlens.core.results.assessment import Assessment, Example, Verdict, at_shape
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.study.project import Project
from patchlens.core.study.study import Study

FRESH_POOLS = 10
RANKED = 40  # pictures at each end of a region's ranking that can be shown


@dataclass(frozen=True, eq=False)
class Regions:
    """estimator : the model's own, or the similarity among its members"""

    assessment: Assessment
    estimator: TrainableSimilarity

    @classmethod
    def of(cls, assessment: Assessment) -> Self:
        for estimator, _ in assessment.members:
            if isinstance(estimator, TrainableSimilarity):
                return cls(assessment, estimator)
        raise InputError(f"{assessment.name} has no prototypes. Choose a trainable similarity.")

    @cached_property
    def study(self) -> Study:
        """For the views that need data, with pictures as the estimator sees them."""
        if self.assessment.study is None:
            raise InputError("This needs the training pictures. Give their source, not a model.")
        return at_shape(self.assessment.study, self.estimator.shape_)

    def as_seen(self, picture: Batch) -> Batch:
        """One of the model's pictures at the estimator's size, which for a member may be less."""
        return shrunk(picture, self.estimator.shape_)

    @cached_property
    def similarities(self) -> Floats:
        """(N, prototypes), for every row of the study."""
        return self.estimator.transform(self.study.data.batch)

    @property
    def prototype_rows(self) -> Ints:
        return self.study.split.train[self.estimator.prototype_indices_]

    def label_of(self, prototype: int) -> Any:
        return self.estimator.classes_.item(self.estimator.prototype_codes_[prototype])

    def picture_of(self, prototype: int) -> Batch:
        """The study's own where there is one, since that can reach its original."""
        if self.assessment.study is None:
            scale = self.estimator.scale_
            return Batch(
                self.estimator.prototypes_[[prototype]],
                scale.value_range if scale else None,
                has_full_detail=True,
            )
        return self.study.data.batch[self.prototype_rows[prototype]]

    def prototype_of(self, batch: Batch) -> int | None:
        """The prototype that is this picture."""
        pictures, picture = enumerate(self.estimator.prototypes_), batch.pixels[0]
        return next((index for index, each in pictures if np.array_equal(each, picture)), None)

    def best_prototype(self, label: Any = None) -> int:
        """The one that parts the classes best, of this class if that has any."""
        estimator = self.estimator
        is_own = [self.label_of(each) == label for each in range(len(estimator.criteria_))]
        return int(np.lexsort(([each[-1] for each in estimator.criteria_], is_own))[-1])

    def can_become_prototype(self, row: int | None) -> bool:
        return row is not None and row in self.study.split.train and row not in self.prototype_rows

    def typical_row(self, prototype: int) -> int:
        """Of a picture of the prototype's class, held out if possible."""
        study = self.study
        split, is_own = study.split, study.data.labels == self.label_of(prototype)
        rows = split.test if is_own[split.test].any() else split.train
        rows = rows[is_own[rows]]
        similarity = self.estimator.local_matches(study.data.batch[rows], prototype).mean(axis=1)
        return int(rows[similarity.argsort()[len(rows) // 2]])

    def example_of(self, prototype: int) -> Example:
        """A typical picture of the prototype's class, or without a study its next prototype."""
        if self.assessment.study:
            return Example.of(self.assessment.study, self.typical_row(prototype))
        codes = self.estimator.prototype_codes_
        own = np.flatnonzero(codes == codes[prototype]).tolist()
        other = (own.index(prototype) + 1) % len(own)
        name = f"its class's prototype {other + 1}"
        picture = shrunk(self.picture_of(own[other]), self.assessment.model.estimator.shape_)
        return Example(picture, name, self.label_of(prototype))

    @property
    def can_move(self) -> bool:
        """Whether a region may match elsewhere than it lies in its prototype."""
        return self.estimator.grid.max_shift != 0

    @property
    def tries_every_place(self) -> bool:
        """Whether the pool holds all positions, as a network's few cells, and so is no draw."""
        size = self.estimator.pool_size
        return size is None or size >= len(self.estimator.grid.admissible)

    def plane(self, label: str) -> tuple[Floats, Floats]:
        """(N,) twice: the case for `label` and against it. A picture gets it where x > y.

        This view of the similarity space keeps the decision boundary exact.
        """
        estimator, (output, sign) = self.estimator, self.estimator.output_for(label)
        code = estimator.classes_.tolist().index(label)
        if len(estimator.classes_) > 2:
            scores = class_scores(self.similarities @ estimator.coef_.T + estimator.intercept_)
            return scores[:, code], np.delete(scores, code, axis=1).max(axis=1)
        weights, own = sign * estimator.coef_[output], estimator.prototype_codes_ == code
        in_favour = self.similarities[:, own] @ weights[own] + sign * estimator.intercept_[output]
        return in_favour, -self.similarities[:, ~own] @ weights[~own]


@dataclass(frozen=True, eq=False)
class PrototypeMatches:
    """One prototype against the training pictures, region by region."""

    regions: Regions
    prototype: int
    rows: Ints  # (training pictures,): in the study
    is_own: Bools  # (training pictures,): of the prototype's class
    matches: Floats  # (training pictures, regions)
    running_means: Floats  # the same shape: S_mean over the regions up to each
    ranking: Ints  # (regions, training pictures): rows of the study, the best match first
    matched: dict[int, Ints]  # where moving regions lie, by row, for both ends of each ranking

    def region_in(self, row: int, step: int) -> Ints:
        """(4,): where a region matches one of the pictures at either end of its ranking."""
        return self.matched.get(row, self.regions.estimator.regions_[self.prototype])[step]


class Stability(NamedTuple):
    """Where the regions of one class's prototypes fall: (H, W) counts."""

    regions: Regions
    label: str
    in_model: Ints
    in_fresh_pools: Floats  # the mean over FRESH_POOLS pools


@dataclass(frozen=True, eq=False)
class PictureMatches:
    """One picture against one prototype, region by region, with the decision on it.

    contributions : by prototype and region, to the score of the predicted class over its rival's
    """

    regions: Regions
    prototype: int
    verdict: Verdict
    local: Floats  # (regions,)
    matched: Ints  # (regions, 4): where each lies in the picture
    contributions: list[Floats]
    maps: list[Floats]  # for each region that can move, (H, W): its match at every place

    @property
    def totals(self) -> Floats:
        """(prototypes,): each one's contribution."""
        return np.array([each.sum() for each in self.contributions])


def steps_at(boxes: Ints, row: float, col: float) -> list[int]:
    """Which of (regions, 4) cover a point, the one centred nearest to it first."""
    corners, sizes = np.hsplit(boxes, 2)
    inside = np.array([row, col]) - corners
    covers = ((inside >= 0) & (inside < sizes)).all(axis=1)
    order = np.hypot(*(inside - sizes / 2).T).argsort(kind="stable")
    return order[covers[order]].tolist()


def match_picture(regions: Regions, example: Example, prototype: int | None) -> PictureMatches:
    """prototype : with None, the one that contributes most to the decision"""
    estimator, picture = regions.estimator, regions.as_seen(example.batch)
    verdict = regions.assessment.judge(example)
    contributions = estimator.shares(picture, verdict.predicted)
    if len(estimator.classes_) > 2:  # of two, what speaks for one already speaks against the other
        against = estimator.shares(picture, verdict.rival)
        contributions = [own - other for own, other in zip(contributions, against, strict=True)]
    if prototype is None:
        prototype = int(np.argmax([each.sum() for each in contributions]))
    [local] = estimator.local_matches(picture, prototype)
    matched = estimator.matched_regions(picture, prototype)
    maps = estimator.match_maps(picture, prototype) if regions.can_move else []
    return PictureMatches(regions, prototype, verdict, local, matched, contributions, maps)


def match_prototype(
    regions: Regions, prototype: int, among: Ints | None = None, ranked: int = RANKED
) -> PrototypeMatches:
    """among : sorted rows of training pictures, by default all
    ranked : for how many at either end of a ranking moving regions are located
    """
    data, train = regions.study.data, regions.study.split.train if among is None else among
    matches = regions.estimator.local_matches(data.batch[train], prototype)
    running_means = matches.cumsum(axis=1) / np.arange(1, matches.shape[1] + 1)
    is_own = data.labels[train] == regions.label_of(prototype)
    ranking = np.argsort(-matches.T, axis=1, kind="stable")
    # The prototype matches itself perfectly, which shows nothing.
    rows = train[ranking]
    rows = rows[rows != regions.prototype_rows[prototype]].reshape(len(rows), -1)
    ends = np.union1d(rows[:, :ranked], rows[:, -ranked:]).tolist() if regions.can_move else []
    matched = {
        row: regions.estimator.matched_regions(data.batch[row], prototype)
        for row in track(ends, "Matching")
    }
    return PrototypeMatches(
        regions, prototype, train, is_own, matches, running_means, rows, matched
    )


def measure_stability(regions: Regions, label: str) -> Stability:
    in_model = regions.estimator.region_counts(label)
    if regions.tries_every_place:
        return Stability(regions, label, in_model, in_model.astype(float))
    data, rows = regions.study.data, regions.study.split.train
    in_all = regions.estimator.region_counts(label, FRESH_POOLS, data.batch[rows])
    return Stability(regions, label, in_model, (in_all - in_model) / FRESH_POOLS)


def with_prototype_toggled(project: Project, regions: Regions, row: int) -> Project:
    """The project in which this picture has joined the prototypes, or left them."""
    names = regions.study.data.names
    chosen, name = project.prototypes or names[regions.prototype_rows].tolist(), str(names[row])
    others = tuple(each for each in chosen if each != name)
    return replace(project, prototypes=others if row in regions.prototype_rows else (*others, name))

"""A trained similarity on a study's pictures: what the Regions page and its figures show."""

from dataclasses import dataclass, replace

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.classifier import class_scores
from patchlens.core.evaluation.measurement import Measurement
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.study.project import Project
from patchlens.core.study.study import Study

FRESH_POOLS = 10


@dataclass(frozen=True, eq=False)
class Regions:
    study: Study
    model: TrainableSimilarity
    similarities: Floats  # (N, prototypes), for every row of the study
    measurement: Measurement | None

    @property
    def prototype_rows(self) -> Ints:
        return self.study.split.train[self.model.prototype_indices_]

    def label_of(self, prototype: int) -> str:
        return str(self.model.classes_[self.model.prototype_codes_[prototype]])

    def prototype_at(self, row: int | None) -> int:
        """The prototype that is this picture, or else the one that parts the classes best."""
        is_it = self.prototype_rows == row
        return int(np.argmax(is_it if is_it.any() else [each[-1] for each in self.model.criteria_]))

    def can_become_prototype(self, row: int) -> bool:
        return row in self.study.split.train and row not in self.prototype_rows

    def example_of(self, prototype: int) -> int:
        """The row of a typical picture of the prototype's class, held out if possible."""
        split, is_own = self.study.split, self.study.data.labels == self.label_of(prototype)
        rows = split.test if is_own[split.test].any() else split.train
        rows = rows[is_own[rows]]
        return int(rows[self.similarities[rows, prototype].argsort()[len(rows) // 2]])

    def steps_at(self, prototype: int, row: float, col: float) -> list[int]:
        """The prototype's regions that cover a place, the one centred nearest to it first."""
        corners, sizes = np.hsplit(self.model.regions_[prototype], 2)
        inside = np.array([row, col]) - corners
        covers = ((inside >= 0) & (inside < sizes)).all(axis=1)
        order = np.hypot(*(inside - sizes / 2).T).argsort(kind="stable")
        return order[covers[order]].tolist()

    def plane(self, label: str) -> tuple[Floats, Floats]:
        """(N,) twice: the case for `label` and against it. A picture gets it where x > y.

        This view of the similarity space keeps the decision boundary exact.
        """
        model, (output, sign) = self.model, self.model.output_for(label)
        code = model.classes_.tolist().index(label)
        if len(model.classes_) > 2:
            scores = class_scores(self.similarities @ model.coef_.T + model.intercept_)
            return scores[:, code], np.delete(scores, code, axis=1).max(axis=1)
        weights, own = sign * model.coef_[output], model.prototype_codes_ == code
        in_favour = self.similarities[:, own] @ weights[own] + sign * model.intercept_[output]
        return in_favour, -self.similarities[:, ~own] @ weights[~own]


@dataclass(frozen=True, eq=False)
class PrototypeMatches:
    """One prototype against the training pictures, region by region."""

    regions: Regions
    prototype: int
    is_own: Bools  # (training pictures,): of the prototype's class
    matches: Floats  # (training pictures, regions)
    running_means: Floats  # the same shape: S_mean over the regions up to each
    ranking: Ints  # (regions, training pictures): rows of the study, the best match first


@dataclass(frozen=True, eq=False)
class Stability:
    """Where the regions of one class's prototypes fall: (H, W) counts."""

    regions: Regions
    label: str
    in_model: Ints
    in_fresh_pools: Floats  # the mean over FRESH_POOLS pools


def train_regions(study: Study) -> Regions:
    model = study.train("similarity")
    assert isinstance(model, TrainableSimilarity)
    return Regions(study, model, model.transform(study.data.images), study.measure(model))


def match_prototype(regions: Regions, prototype: int) -> PrototypeMatches:
    data, train = regions.study.data, regions.study.split.train
    matches = regions.model.local_matches(data.images[train], prototype)
    running_means = matches.cumsum(axis=1) / np.arange(1, matches.shape[1] + 1)
    is_own = data.labels[train] == regions.label_of(prototype)
    ranking = np.argsort(-matches.T, axis=1, kind="stable")
    # The prototype matches itself perfectly, which shows nothing.
    ranking = ranking[ranking != regions.model.prototype_indices_[prototype]].reshape(
        len(ranking), -1
    )
    rows = regions.study.split.train[ranking]
    return PrototypeMatches(regions, prototype, is_own, matches, running_means, rows)


def measure_stability(regions: Regions, label: str) -> Stability:
    in_model = regions.model.region_counts(label)
    in_all = regions.model.region_counts(label, FRESH_POOLS)
    return Stability(regions, label, in_model, (in_all - in_model) / FRESH_POOLS)


def with_prototype_toggled(project: Project, regions: Regions, row: int) -> Project:
    """The project in which this picture has joined the prototypes, or left them."""
    names = regions.study.data.names
    chosen, name = project.prototypes or names[regions.prototype_rows].tolist(), str(names[row])
    others = tuple(each for each in chosen if each != name)
    return replace(project, prototypes=others if row in regions.prototype_rows else (*others, name))

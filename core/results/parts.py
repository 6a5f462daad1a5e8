"""Parts as an inspector looks at them: the most suspicious first, each beside the good ones."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from patchlens.core.arrays import Bools, Ints, to_bytes, white_level
from patchlens.core.base.batch import Batch
from patchlens.core.errors import InputError
from patchlens.core.results.assessment import Assessment, Example
from patchlens.core.similarity.one_class.classifier import OneClassSimilarity
from patchlens.core.similarity.one_class.comparison import Comparison

Square = tuple[int, int]  # its row and column in the model's grid
LONGEST_SIDE, GALLERY_SIDE = 1280, 480  # of a picture that is shown


@dataclass(frozen=True, eq=False)
class Parts:
    """A model of good parts, with the study's pictures if it has a study."""

    assessment: Assessment
    estimator: OneClassSimilarity

    @classmethod
    def of(cls, assessment: Assessment) -> Self:
        estimator = assessment.model.estimator
        if not isinstance(estimator, OneClassSimilarity):
            raise InputError("Only a model of the method anomaly compares parts with good ones.")
        return cls(assessment, estimator)

    def measured(self) -> Self:
        return self if self.assessment.is_measured else self.of(self.assessment.measured())

    @cached_property
    def scores(self) -> dict[int, float]:
        """By row, for the pictures that a model has judged without training on them."""
        if (held_out := self.assessment.held_out) is None or self.assessment.study is None:
            return {}
        tested = set(self.assessment.study.split.tested.tolist())
        pairs = zip(held_out.rows.tolist(), held_out.scores.tolist(), strict=True)
        return {row: score for row, score in pairs if row in tested}

    @cached_property
    def ranked(self) -> Ints:
        """Every row of the study: the highest score first, and at the end those without one."""
        scores = np.full(len(study.data) if (study := self.assessment.study) else 0, -np.inf)
        scores[list(self.scores)] = list(self.scores.values())
        return np.argsort(-scores, kind="stable")

    @cached_property
    def mistakes(self) -> tuple[list[int], list[int]]:
        """The rows of the false alarms and those of the misses, the highest score first."""
        measurement = self.assessment.measurement
        rows = self.ranked[
            np.isin(self.ranked, measurement.mistakes if measurement else [])
        ].tolist()
        alarms = [row for row in rows if self.is_flagged(self.scores[row])]
        return alarms, [row for row in rows if not self.is_flagged(self.scores[row])]

    @cached_property
    def prototype_rows(self) -> list[int | None]:
        """Each prototype's row in the study, if it is known."""
        if (study := self.assessment.study) is None:
            return [None] * len(self.estimator.prototypes_)
        rows = study.split.train
        found = self.estimator.prototypes_among(study.data.batch[rows])
        return [None if each is None else int(rows[each]) for each in found]

    @cached_property
    def prototype_picture(self) -> Callable[[int], NDArray[np.uint8]]:
        """A prototype from its original, or else the smaller copy that the model holds."""

        def read(prototype: int) -> NDArray[np.uint8]:
            study, row = self.assessment.study, self.prototype_rows[prototype]
            if study and row is not None:
                with suppress(InputError):
                    return self.picture_of(study.data.batch[row])
            stored: NDArray[np.uint8] = self.estimator.prototypes_[prototype]
            return stored

        return lru_cache(16)(read)

    def is_flagged(self, score: float) -> bool:
        return score > self.estimator.threshold_

    def label_of(self, row: int) -> str:
        """As the source or a person gave it, so that a defect keeps the name of its kind."""
        study = self.assessment.study
        assert study
        return str((study.whole or study).labels[row])

    def look_at(self, example: Example, side: int = LONGEST_SIDE) -> "Part":
        """A prototype would match itself perfectly, so it is compared with the others."""
        rows = self.prototype_rows
        is_prototype = example.row is not None and example.row in rows and len(rows) > 1
        prototype = rows.index(example.row) if is_prototype else None
        comparison = self.estimator.compare(example.batch, without=prototype)
        picture, originals = self.picture_of(example.batch, side), example.batch.originals
        truth = None if originals is None else originals[0].true_mask(picture.shape[:2])
        return Part(self, example, comparison, picture, truth, prototype)

    def look_at_row(self, row: int) -> "Part":
        """With a small picture, for a gallery."""
        assert self.assessment.study
        return self.look_at(Example.of(self.assessment.study, row), GALLERY_SIDE)

    def picture_of(self, batch: Batch, side: int = LONGEST_SIDE) -> NDArray[np.uint8]:
        """In its original's detail and proportions. All pictures get the same levels."""
        size = np.array(batch.original_size(0))
        height, width = np.ceil(size * min(side / size.max(), 1)).astype(int).tolist()
        pixels = batch.most_detailed(0, (height, width))
        white = white_level(np.array([max(self.estimator.mean_picture_.max(), pixels.max())]))
        return np.asarray(Image.fromarray(to_bytes(pixels, white)).resize((width, height)))


class BestMatch(NamedTuple):
    prototype: int
    square: Square  # in that prototype
    heat: float  # how far it falls short


@dataclass(frozen=True, eq=False)
class Part:
    """One picture, compared with the good prototypes.

    picture : (H, W) or (H, W, 3)
    truth : (H, W), if its source marks where the defect is
    prototype : which one it is itself. That one is then left out of `comparison`.
    """

    parts: Parts
    example: Example
    comparison: Comparison
    picture: NDArray[np.uint8]
    truth: Bools | None
    prototype: int | None

    @property
    def held_out_score(self) -> float | None:
        return None if self.example.row is None else self.parts.scores.get(self.example.row)

    @property
    def score(self) -> float:
        """The held-out one where there is one, since that is what the error counts."""
        return self.comparison.score if self.held_out_score is None else self.held_out_score

    @property
    def is_flagged(self) -> bool:
        return self.parts.is_flagged(self.score)

    @property
    def has_hot_spot(self) -> bool:
        """A part that is flagged only while it is held out may be calm all over."""
        return self.is_flagged and self.parts.is_flagged(float(self.comparison.heat.max()) - 1)

    @property
    def is_in_training(self) -> bool:
        study = self.parts.assessment.study
        return bool(
            study and self.example.row is not None and self.example.row in study.split.train
        )

    @property
    def peak(self) -> Square:
        heat = self.comparison.heat
        return divmod(int(heat.argmax()), heat.shape[1])

    def square_at(self, y: float, x: float) -> Square:
        """The square that holds a point of `picture`, or else the nearest."""
        grid = np.array(self.comparison.heat.shape)
        row, col = (
            np.clip(grid * (y, x) // self.picture.shape[:2], 0, grid - 1).astype(int).tolist()
        )
        return row, col

    def best_match(self, square: Square) -> BestMatch | None:
        """None where the square is painted out."""
        if not self.parts.estimator.reference_.seen[square]:
            return None
        found = self.comparison
        place = int(found.rows[square]), int(found.columns[square])
        return BestMatch(int(found.prototypes[square]), place, float(found.heat[square]))

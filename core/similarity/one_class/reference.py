"""What the squares of good parts are like, and how far a new square departs from them.

A square's departure is the geometric mean of two squared distances: to its best match among the
prototypes, and Mahalanobis's to all good squares. The first knows where things belong, and the
second which ways of differing are harmless. Known defects multiply it by a factor of 1 or more,
so they never hide a defect of another kind.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.progress import checkpoint
from patchlens.core.similarity.correlation import standardise
from patchlens.core.similarity.one_class.matching import Matches, best_matches
from patchlens.core.similarity.prototypes import k_medoids

WORST_SHARE = 0.01  # of a picture's squares decide its score
SHRINKAGE = 0.1  # of the covariance, as a fraction of its mean eigenvalue
# A square's departure grows by this fraction for each standard deviation towards a known defect.
DEFECT_GAIN = 0.1
NEAR = 2  # squares that a match may lie from its own place, if the parts are aligned
# Parts count as aligned if matching only nearby makes their worst matches no worse than this.
ALIGNED_RATIO = 1.15
AT_ONCE = 8  # pictures

# (n, h, w, C) in float32 for some rows of the training pictures.
Squares = Callable[[Ints], Floats]


@dataclass(frozen=True, eq=False)
class Reference:
    """seen : (h, w), false at the squares that are painted out
    mean : (C,) of the good squares
    spread : their root mean squared distance from it. All vectors below are in this unit.
    whitening : (C, C), which gives the good squares about the same variance in every direction
    templates : (prototypes, h, w, C) in float16
    directions : (C, any), towards each known defect, in standard deviations of the good squares
    """

    seen: Bools
    mean: Floats
    spread: float
    whitening: Floats
    templates: Floats
    max_shift: int | None
    directions: Floats

    @classmethod
    def of(
        cls,
        squares: Squares,
        good: Ints,
        prototypes: Ints,
        seen: Bools,
        max_shift: int | Literal["auto"] | None,
    ) -> Self:
        """From the rows of the good pictures, and those of them that are prototypes."""
        templates = squares(prototypes)
        mean, covariance = _moments(squares, good, seen, templates[:, seen].mean(axis=(0, 1)))
        # Identical blank pictures have no spread, and must not make every departure infinite.
        spread = max(float(np.trace(covariance)) ** 0.5, 1e-4 * float(abs(mean).max()), 1e-9)
        variances, axes = np.linalg.eigh(covariance / spread**2)
        whitening = axes / np.sqrt(len(mean) * variances.clip(0) + SHRINKAGE)
        templates = (templates - mean) / np.float32(spread)
        if max_shift == "auto":
            max_shift = NEAR if _are_aligned(templates, seen) else None
        whitening, templates = whitening.astype(np.float32), templates.astype(np.float16)
        return cls(seen, mean, spread, whitening, templates, max_shift, whitening[:, :0])

    def with_defects(self, squares: Squares, defective: Ints) -> Self:
        """Learn a Fisher discriminant for each defective picture's worst squares, and one for all.

        Each also steers clear of the prototypes' own worst squares, which raise false alarms.
        """
        count, size = deciding(self.seen), len(self.mean)
        worst = [self._worst(self._centred(squares(rows)), count) for rows in in_parts(defective)]
        defects = np.concatenate(worst).mean(axis=1)
        defects = np.vstack([defects, defects.mean(axis=0)]) @ self.whitening
        good = self.templates.astype(np.float32)
        harmless = np.empty((len(good), 2 * count, size))
        for index in range(len(good)):
            others = np.delete(good, index, axis=0) if len(good) > 1 else good
            harmless[index] = replace(self, templates=others)._worst(good[[index]], 2 * count)
        harmless = harmless.reshape(-1, size) @ self.whitening
        scatter = np.eye(size) / size + harmless.T @ harmless / len(harmless)
        directions = (self.whitening @ np.linalg.solve(scatter, defects.T)).astype(np.float32)
        deviations = np.dot(good[:, self.seen].reshape(-1, size), directions).std(axis=0)
        return replace(self, directions=directions / np.where(deviations > 0, deviations, np.inf))

    def compare(self, squares: Floats) -> tuple[Floats, Matches]:
        """(N, h, w): each square's departure, which is 0 where it is painted out; and its match."""
        return self._departures(self._centred(squares))

    def scores(self, departures: Floats) -> Floats:
        """(N,): the mean of each picture's worst squares."""
        return _worst_mean(departures, self.seen)

    def _centred(self, squares: Floats) -> Floats:
        return (squares - self.mean) / np.float32(self.spread)

    def _departures(self, centred: Floats) -> tuple[Floats, Matches]:
        matches = best_matches(centred, self.templates, self.seen, self.max_shift)
        flat = centred.reshape(-1, len(self.mean))
        whitened = np.dot(flat, self.whitening)
        towards_defects = np.dot(flat, self.directions).max(axis=1, initial=0).clip(max=100)
        factors = np.sqrt(np.vecdot(whitened, whitened)) * np.exp(DEFECT_GAIN * towards_defects)
        return self.seen * np.sqrt(matches.distances) * factors.reshape(centred.shape[:3]), matches

    def _worst(self, centred: Floats, count: int) -> Floats:
        """(N, count, C): each picture's worst squares."""
        order = np.argsort(-self._departures(centred)[0][:, self.seen], axis=1)[:, :count]
        return np.take_along_axis(centred[:, self.seen], order[..., None], axis=1)


def deciding(seen: Bools) -> int:
    """How many squares decide a picture's score."""
    return max(round(WORST_SHARE * int(seen.sum())), 1)


def typical(squares: Squares, good: Ints, count: int, seen: Bools) -> Ints:
    """The rows of `count` good pictures that lie close to all the others.

    Odd ones would cover more, but one defect among the good parts would then pass for good.
    """
    if len(good) <= count:
        return good
    # A sample of the squares is enough to compare whole pictures by.
    step = max(int(seen.sum()) // 100, 1)
    parts = [squares(rows)[:, seen][:, ::step].reshape(len(rows), -1) for rows in in_parts(good)]
    vectors = np.concatenate(parts)
    return np.sort(good[k_medoids(standardise(vectors - vectors.mean(axis=0)), count)])


def in_parts(rows: Ints) -> Iterator[Ints]:
    for start in range(0, len(rows), AT_ONCE):
        checkpoint()
        yield rows[start : start + AT_ONCE]


def _moments(squares: Squares, rows: Ints, seen: Bools, guess: Floats) -> tuple[Floats, Floats]:
    """The squares' mean and covariance. Sums around a `guess` at the mean keep their digits."""
    total, products = np.zeros(len(guess)), np.zeros((len(guess), len(guess)))
    for part in in_parts(rows):
        values = squares(part)[:, seen].reshape(-1, len(guess)) - guess
        total += values.sum(axis=0, dtype=np.float64)
        products += np.dot(values.T, values)
    count = len(rows) * int(seen.sum())
    offset = total / count
    return (guess + offset).astype(np.float32), products / count - np.outer(offset, offset)


def _are_aligned(templates: Floats, seen: Bools) -> bool:
    """Whether a few prototypes match the others nearly as well in place as anywhere."""
    tried = max(min(len(templates) // 3, 3), 1)
    if len(templates) == tried:
        return False
    near, anywhere = (
        _worst_mean(best_matches(templates[:tried], templates[tried:], seen, shift).distances, seen)
        for shift in (NEAR, None)
    )
    return bool(near.sum() <= ALIGNED_RATIO * anywhere.sum())


def _worst_mean(values: Floats, seen: Bools) -> Floats:
    return np.sort(values[:, seen], axis=1)[:, -deciding(seen) :].mean(axis=1, dtype=np.float64)

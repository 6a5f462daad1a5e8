"""What the squares of good parts are like, and how far a new square departs from them.

A square's departure is the geometric mean of two squared distances: to its best match among the
prototypes, and Mahalanobis's to all good squares. The first knows where things belong, and the
second which ways of differing are harmless. Known and synthetic defects multiply it by a factor
of 1 or more, so they never hide a defect of another kind.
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
SYNTHETIC_WEIGHT = 0.5  # of a synthetic defect, against a real one
NEAR = 2  # squares that a match may lie from its own place, if the parts are aligned
# Parts count as aligned if matching only nearby makes their worst matches no worse than this.
ALIGNED_RATIO = 1.15
SEARCHED_AXES = 96  # find nearly the same matches as all axes do, several times sooner
AT_ONCE = 8  # pictures

# (n, h, w, C) in float32 for some rows of the training pictures.
Squares = Callable[[Ints], Floats]
MaxShift = int | Literal["auto"] | None


@dataclass(frozen=True, eq=False)
class Reference:
    """Squares are compared on the principal axes of the good ones, where their total variance is 1.

    seen : (h, w), false at the squares that are painted out
    mean, axes : (C,) and (C, C), which take a square there
    precisions : (C,) one over the good squares' variance on each axis, after shrinkage
    templates : (prototypes, h, w, C) in float16
    directions : (C, any), towards each known defect, in standard deviations of the good squares
    """

    seen: Bools
    mean: Floats
    axes: Floats
    precisions: Floats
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
        max_shift: MaxShift,
    ) -> Self:
        """From the rows of the good pictures, and those of them that are prototypes."""
        templates = squares(prototypes)
        mean, covariance = _moments(squares, good, seen, templates[:, seen].mean(axis=(0, 1)))
        # Identical blank pictures have no spread, and must not make every departure infinite.
        spread = max(float(np.trace(covariance)), 0) ** 0.5 + 1e-4 * float(abs(mean).max()) + 1e-9
        variances, axes = np.linalg.eigh(covariance / spread**2)
        axes = (axes[:, ::-1] / spread).astype(np.float32)
        precisions = 1 / (len(mean) * variances[::-1].clip(0) + SHRINKAGE).astype(np.float32)
        templates = _on_axes(templates, mean, axes)
        if max_shift == "auto":
            max_shift = NEAR if _are_aligned(templates, seen) else None
        stored = templates.astype(np.float16)
        return cls(seen, mean, axes, precisions, stored, max_shift, axes[:, :0])

    def with_synthetic(self, change: Floats) -> Self:
        """Learn from the (C,) change that synthetic defects make in a square."""
        return self._with_directions(change[None] @ self.axes, SYNTHETIC_WEIGHT)

    def with_defects(self, squares: Squares, defective: Ints) -> Self:
        """Learn from each defective picture's worst squares, and from all of them together."""
        count, means = deciding(self.seen), []
        for rows in in_parts(defective):
            values = _on_axes(squares(rows), self.mean, self.axes)
            departures = self._departures(values)[0]
            means += [*_largest(values[:, self.seen], departures[:, self.seen], count).mean(axis=1)]
        return self._with_directions(np.array([*means, np.mean(means, axis=0)]), 1)

    def _with_directions(self, defects: Floats, weight: float) -> Self:
        """Add a Fisher discriminant for each row of `defects`, (any, C).

        Each also steers clear of the prototypes' own oddest squares, which raise false alarms.
        """
        count, size = deciding(self.seen), len(self.mean)
        good = self.templates[:, self.seen].astype(np.float32)
        harmless = _largest(good, good**2 @ self.precisions, 2 * count).reshape(-1, size)
        scatter = np.diag(1 / (size * self.precisions)) + harmless.T @ harmless / len(harmless)
        directions = np.linalg.solve(scatter, defects.T).astype(np.float32)
        deviations = np.dot(good.reshape(-1, size), directions).std(axis=0)
        directions *= weight / np.where(deviations > 0, deviations, np.inf)
        return replace(self, directions=np.hstack([self.directions, directions]))

    def compare(self, squares: Floats) -> tuple[Floats, Matches]:
        """(N, h, w): each square's departure, which is 0 where it is painted out; and its match."""
        return self._departures(_on_axes(squares, self.mean, self.axes))

    def scores(self, departures: Floats) -> Floats:
        """(N,): the mean of each picture's worst squares."""
        return _worst_mean(departures, self.seen)

    def _departures(self, values: Floats) -> tuple[Floats, Matches]:
        matches = best_matches(values, self.templates, self.seen, self.max_shift, SEARCHED_AXES)
        towards_defects = (values @ self.directions).max(axis=3, initial=0).clip(max=100)
        unlikeness = np.sqrt(matches.distances) * np.sqrt(values**2 @ self.precisions)
        return self.seen * unlikeness * np.exp(DEFECT_GAIN * towards_defects), matches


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
    new, known = templates[:tried], templates[tried:]
    near, anywhere = (
        _worst_mean(best_matches(new, known, seen, shift, SEARCHED_AXES).distances, seen)
        for shift in (NEAR, None)
    )
    return bool(near.sum() <= ALIGNED_RATIO * anywhere.sum())


def _on_axes(squares: Floats, mean: Floats, axes: Floats) -> Floats:
    return np.dot((squares - mean).reshape(-1, len(mean)), axes).reshape(squares.shape)


def _largest(values: Floats, merits: Floats, count: int) -> Floats:
    """(N, count, C): the rows of `values`, (N, n, C), that have the largest `merits`, (N, n)."""
    return np.take_along_axis(values, np.argsort(-merits, axis=1)[:, :count, None], axis=1)


def _worst_mean(values: Floats, seen: Bools) -> Floats:
    return np.sort(values[:, seen], axis=1)[:, -deciding(seen) :].mean(axis=1, dtype=np.float64)

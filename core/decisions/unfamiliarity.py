"""Whether a picture resembles nothing in training. It is the same for every method.

Outlines are compared about the mean of the classes, after shrinking the directions in which the
pictures of one class differ anyway (light, pose, blur). A picture can then be strange in two ways:
it points away from every training picture, or it lies far out. Its distance is the worse of the
two, in standard deviations of known pictures that were held out.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from patchlens.core.arrays import Bools, Floats, Ints, Labels, as_stack, batches
from patchlens.core.classifier import Classifier, with_members
from patchlens.core.data.copies import near_copy_groups
from patchlens.core.decisions.outlines import Outliner, unit
from patchlens.core.errors import InputError
from patchlens.core.folds import TooFewGroupsError, folds
from patchlens.core.progress import track
from patchlens.core.settings import Setting
from patchlens.core.training_set import TrainingSet

SHARE = Setting(
    "Unfamiliar share", "The share of known pictures that is flagged as unfamiliar.", float, 0, 1
)
DEFAULT_SHARE = 0.05

# These bound the time to prepare, the time for each picture and the file, whatever the set's size.
MOST_EXEMPLARS = 1024
MOST_HELD_OUT = 4096
AXES = 128
FOLDS = 10
# Added to the spread within classes in every direction, as a multiple of its mean.
SHRINKAGE = 2.0
# In standard deviations. Known pictures lie far out more often than they point the wrong way.
LENIENCY = (0.0, 1.0)
LEAST_SPREAD = 0.01


@dataclass(frozen=True, eq=False)
class Gallery:
    """Training outlines, in the space where they are compared."""

    centre: Floats  # (features,)
    axes: Floats  # (features, axes), orthonormal
    scales: Floats  # (axes,), up to 1; all other directions have a scale of 1
    exemplars: Floats  # (pictures, axes), of length 1

    @classmethod
    def of(cls, outlines: Floats, codes: Ints) -> Self:
        rows = _evenly_by_class(codes)
        outlines, codes = outlines[rows], codes[rows]
        means = np.stack([outlines[codes == code].mean(axis=0) for code in range(codes.max() + 1)])
        centre = means.mean(axis=0)
        centred, within = outlines - centre, outlines - means[codes]
        axes = _main_axes(centred)
        along = within @ axes
        variances, turn = np.linalg.eigh(along.T @ along)
        floor = SHRINKAGE * float(np.square(within).sum()) / len(centre) + 1e-9
        axes, scales = axes @ turn, np.sqrt(floor / (floor + np.maximum(variances, 0)))
        return cls(centre, axes, scales, unit(centred @ axes * scales))

    def strangeness(self, outlines: Floats) -> Floats:
        """(N, 2): one minus the cosine to the nearest exemplar, and the length."""
        centred = outlines - self.centre
        along = centred @ self.axes
        scaled = along * self.scales
        lengths = np.sqrt(np.maximum(_squares(centred) - _squares(along), 0) + _squares(scaled))
        # The floor makes a picture at the very centre resemble nothing, whatever the rounding.
        cosines = (scaled @ self.exemplars.T).max(axis=1) / np.maximum(lengths, 1e-4)
        return np.stack([1 - cosines, lengths], axis=1)


@dataclass(frozen=True, eq=False)
class Detector:
    outliner: Outliner
    gallery: Gallery
    held_out: Floats  # (n, 2): the strangeness of known pictures that the gallery had not seen
    basis: str  # how those were held out

    def __post_init__(self) -> None:
        # Outlines have length 1, so nothing that `of` makes from them comes near this bound.
        arrays = self.held_out, *vars(self.gallery).values()
        is_sound = all(each.size and abs(each).max() < 10 for each in arrays)
        if not is_sound or self.held_out.shape[1:] != (2,):
            raise InputError("the arrays are empty or out of range.")

    @classmethod
    def of(cls, training: TrainingSet, mask: Bools | None = None, colour: bool = False) -> Self:
        count = len(training.codes)
        rows = np.union1d(
            _evenly(np.arange(count), MOST_HELD_OUT), _evenly_by_class(training.codes)
        )
        outliner, codes = Outliner(training.shape, mask, colour), training.codes[rows]
        parts = [rows[part] for part in batches(len(rows), training.pictures[0].size)]
        outlines = np.concatenate([outliner.outlines(training.pictures[part]) for part in parts])
        gallery = Gallery.of(outlines, codes)
        try:
            splits = folds(training.labels[rows], _groups(training, rows, mask), FOLDS)
        except TooFewGroupsError:
            moved = outliner.outlines(_shifted(training.pictures[rows[:MOST_EXEMPLARS]], mask))
            basis = "shifted copies; optimistic, because too few pictures can be held out"
            return cls(outliner, gallery, gallery.strangeness(moved), basis)
        held_out = [
            Gallery.of(outlines[each.train], codes[each.train]).strangeness(outlines[each.test])
            for each in track(splits, "Learning what is familiar")
        ]
        return cls(outliner, gallery, np.concatenate(held_out), splits[0].basis)

    def distances(self, images: ArrayLike) -> Floats:
        """(N,): the larger, the less a picture resembles those in training."""
        stack, shape = as_stack(images), self.outliner.shape
        if stack.shape[1:3] != shape:
            raise InputError(f"Give pictures of shape {shape}, not {stack.shape[1:3]}.")
        strangeness = np.empty((len(stack), 2))
        for rows in batches(len(stack), MOST_EXEMPLARS):
            strangeness[rows] = self.gallery.strangeness(self.outliner.outlines(stack[rows]))
        return self._worse(strangeness)

    def threshold(self, share: float = DEFAULT_SHARE) -> float:
        """The distance that `share` of new pictures of the known classes should exceed."""
        if not SHARE.accepts(share):
            raise InputError(f"{SHARE.label} must be {SHARE.describe()}, not {share!r}.")
        if share in (0, 1):
            return -np.inf if share else np.inf
        # Weibull's rule counts the new picture as one more draw, which is right for small sets too.
        # The margin keeps rounding from deciding among copies.
        return float(np.quantile(self._worse(self.held_out), 1 - share, method="weibull")) + 1e-3

    def unfamiliar(self, images: ArrayLike, share: float = DEFAULT_SHARE) -> Bools:
        return self.distances(images) > self.threshold(share)

    def _worse(self, strangeness: Floats) -> Floats:
        spread = np.maximum(self.held_out.std(axis=0), LEAST_SPREAD)
        return ((strangeness - self.held_out.mean(axis=0)) / spread - LENIENCY).max(axis=1)


def detector_of(model: Classifier) -> Detector:
    """The model's detector. It is made on first use, so that `fit` does not pay for it."""
    model.check_trained()
    if "detector_" not in vars(model):
        colour = any(getattr(each, "features", "") == "color" for each in with_members(model))
        mask = None if model.mask is None else model.mask.copy()
        vars(model)["detector_"] = Detector.of(model.training_, mask, colour)
    return vars(model)["detector_"]


def _groups(training: TrainingSet, rows: Ints, mask: Bools | None) -> Labels:
    if training.groups is not None:
        return training.groups[rows]
    pictures = training.pictures[rows]
    if mask is not None:
        pictures[:, mask] = 0
    return near_copy_groups(pictures)


def _shifted(pictures: Floats, mask: Bools | None) -> Floats:
    """Each picture moved by a sixteenth in four directions, as a stand-in for others like it."""
    if mask is not None:
        pictures[:, mask] = pictures[:, ~mask].mean(axis=1, keepdims=True)
    moved = []
    for axis in (1, 2):
        places = np.arange(size := pictures.shape[axis])
        step = -(-size // 16)
        moved += [pictures.take(places + by, axis, mode="clip") for by in (-step, step)]
    return np.concatenate(moved)


def _main_axes(centred: Floats) -> Floats:
    """(features, axes) near the principal ones, by subspace iteration: far cheaper than an SVD."""
    axes = np.linalg.qr(_evenly(centred, AXES).T)[0]
    for _ in range(2 if len(centred) > AXES else 0):
        axes = np.linalg.qr(centred.T @ (centred @ axes))[0]
    return axes


def _evenly(values: NDArray[Any], most: int) -> NDArray[Any]:
    count = min(most, len(values))
    return values[np.arange(count) * len(values) // count]


def _evenly_by_class(codes: Ints) -> Ints:
    """About MOST_EXEMPLARS rows. Small classes keep all theirs, and large ones share the rest."""
    sizes, chosen, room = np.bincount(codes), [], MOST_EXEMPLARS
    for done, code in enumerate(np.argsort(sizes, kind="stable")):
        chosen.append(_evenly(np.flatnonzero(codes == code), max(2, room // (len(sizes) - done))))
        room -= len(chosen[-1])
    return np.sort(np.concatenate(chosen))


def _squares(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)

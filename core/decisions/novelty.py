"""Novelty detection: whether a picture resembles nothing in training. Any method can use it.

Descriptors are compared about the mean of the classes, after shrinking the directions in which the
pictures of one class differ anyway (light, pose, blur). Two distances are measured: the cosine
distance to the nearest training picture, and the distance from the mean. The novelty score is the
larger of the two, in standard deviations of known pictures that were held out.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints, batches, evenly
from patchlens.core.base.batch import Images, unscaled
from patchlens.core.base.folds import TooFewGroupsError, folds
from patchlens.core.data.groups.partitions import connected
from patchlens.core.errors import InputError
from patchlens.core.features.descriptors import (
    Describer,
    DescriptorSample,
    evenly_by_class,
    unit_length,
)
from patchlens.core.progress import track
from patchlens.core.settings import Setting

SHARE = Setting(
    "Unfamiliar share", "The share of known pictures that is flagged as unfamiliar.", float, 0, 1
)
DEFAULT_SHARE = 0.05

# These bound the time to prepare, the time for each picture and the file, whatever the set's size.
MOST_EXEMPLARS = 1024
MOST_HELD_OUT = 4096
AXES = 128
FOLDS = 10
# Added to the variance within classes in every direction, as a multiple of its mean.
SHRINKAGE = 2.0
# Subtracted from each distance, in standard deviations. The second has a longer tail.
LENIENCY = (0.0, 1.0)
LEAST_DEVIATION = 0.01
NEAR_COPY = 0.9  # the correlation of two descriptors, about their set's mean


@dataclass(frozen=True, eq=False)
class KnownPictures:
    """Training descriptors, in the space where they are compared."""

    centre: Floats  # (features,)
    axes: Floats  # (features, axes), orthonormal
    scales: Floats  # (axes,), up to 1; all other directions have a scale of 1
    exemplars: Floats  # (pictures, axes), of length 1

    @classmethod
    def of(cls, descriptors: Floats, codes: Ints) -> Self:
        rows = evenly_by_class(codes, MOST_EXEMPLARS)
        descriptors, codes = descriptors[rows], codes[rows]
        means = np.stack(
            [descriptors[codes == code].mean(axis=0) for code in range(codes.max() + 1)]
        )
        centre = means.mean(axis=0)
        centred, within = descriptors - centre, descriptors - means[codes]
        axes = _main_axes(centred)
        along = within @ axes
        variances, turn = np.linalg.eigh(along.T @ along)
        floor = SHRINKAGE * float(np.square(within).sum()) / len(centre) + 1e-9
        axes, scales = axes @ turn, np.sqrt(floor / (floor + np.maximum(variances, 0)))
        return cls(centre, axes, scales, unit_length(centred @ axes * scales))

    def deviations(self, descriptors: Floats) -> Floats:
        """(N, 2): one minus the cosine to the nearest exemplar, and the length."""
        centred = descriptors - self.centre
        along = centred @ self.axes
        scaled = along * self.scales
        lengths = np.sqrt(np.maximum(_squares(centred) - _squares(along), 0) + _squares(scaled))
        # The floor gives a picture at the centre a cosine of 0, and not one of rounding errors.
        cosines = (scaled @ self.exemplars.T).max(axis=1) / np.maximum(lengths, 1e-4)
        return np.stack([1 - cosines, lengths], axis=1)


@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    describer: Describer
    known: KnownPictures
    held_out: Floats  # (n, 2): the deviations of known pictures that `known` had not seen
    basis: str  # how those were held out

    def __post_init__(self) -> None:
        # Descriptors have length 1, so nothing that `of` makes from them comes near this bound.
        arrays = self.held_out, *vars(self.known).values()
        is_sound = all(each.size and abs(each).max() < 10 for each in arrays)
        if not is_sound or self.held_out.shape[1:] != (2,):
            raise InputError("the arrays are empty or out of range.")

    @classmethod
    def of(cls, sample: DescriptorSample) -> Self:
        descriptors, codes = sample.descriptors, sample.codes
        known = KnownPictures.of(descriptors, codes)
        if sample.shifted is not None:
            basis = "shifted copies; optimistic, because too few pictures can be held out"
            return cls(sample.describer, known, known.deviations(sample.shifted), basis)
        groups = _near_copies(descriptors) if sample.groups is None else sample.groups
        fewest = min(len(np.unique(codes)), 2)  # a model of good parts may know one class
        try:
            splits = folds(codes, groups, FOLDS, fewest=fewest)
        except TooFewGroupsError:
            splits = folds(codes, None, FOLDS, fewest=fewest)
        held_out = [
            KnownPictures.of(descriptors[each.train], codes[each.train]).deviations(
                descriptors[each.test]
            )
            for each in track(splits, "Learning what is familiar")
        ]
        return cls(sample.describer, known, np.concatenate(held_out), splits[0].basis)

    def scores(self, images: Images) -> Floats:
        """(N,): the larger, the less a picture resembles those in training."""
        stack, shape = unscaled(images), self.describer.shape
        if stack.shape[1:3] != shape:
            raise InputError(f"Give pictures of shape {shape}, not {stack.shape[1:3]}.")
        deviations = np.empty((len(stack), 2))
        for rows in batches(len(stack), MOST_EXEMPLARS):
            deviations[rows] = self.known.deviations(self.describer.describe(stack[rows]))
        return self._worse(deviations)

    def threshold(self, share: float = DEFAULT_SHARE) -> float:
        """The novelty score that `share` of new pictures of the known classes should exceed."""
        SHARE.check(SHARE.label, share)
        if share in (0, 1):
            return -np.inf if share else np.inf
        # Weibull's rule counts the new picture as one more draw, which is right for small sets too.
        # The margin keeps rounding from deciding among copies.
        return float(np.quantile(self._worse(self.held_out), 1 - share, method="weibull")) + 1e-3

    def unfamiliar(self, images: Images, share: float = DEFAULT_SHARE) -> Bools:
        return self.scores(images) > self.threshold(share)

    def _worse(self, deviations: Floats) -> Floats:
        deviation = np.maximum(self.held_out.std(axis=0), LEAST_DEVIATION)
        return ((deviations - self.held_out.mean(axis=0)) / deviation - LENIENCY).max(axis=1)


def _main_axes(centred: Floats) -> Floats:
    """(features, axes) near the principal ones, by subspace iteration: far cheaper than an SVD."""
    axes = np.linalg.qr(evenly(centred, AXES).T)[0]
    for _ in range(2 if len(centred) > AXES else 0):
        axes = np.linalg.qr(centred.T @ (centred @ axes))[0]
    return axes


def _squares(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)


def _near_copies(descriptors: Floats) -> Ints:
    """(n,): groups for pictures that have none, so that copies stay in one fold."""
    centred = unit_length(descriptors - descriptors.mean(axis=0))
    return connected(len(centred), np.argwhere(centred @ centred.T > NEAR_COPY))

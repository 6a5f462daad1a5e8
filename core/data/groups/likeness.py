"""How alike two pictures are, whatever their brightness and however they are mirrored or turned.

Raw pixels correlate wherever light and background agree, so distinct parts under a fixed camera
pass for copies. What tells a copy is its fine detail, less the detail that the whole set shares.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from patchlens.core.arrays import Floats, Ints, batches, dct_matrix, to_grey
from patchlens.core.base.pictures import as_pictures
from patchlens.core.progress import checkpoint

SIDE = 32  # every picture is compared as a square, so that a turned copy has the same shape
FREQUENCIES = 20  # those above hold mostly noise and JPEG's artefacts
COARSE_FREQUENCIES = 12
BACKGROUND_SIGMA, CONTRAST_SIGMA = 2.5, 3.0  # in pixels of that square
REFERENCES = 200  # pictures of a class, to learn how alike its unrelated pictures are


@dataclass(frozen=True, eq=False)
class Likeness:
    """Descriptors of a set's pictures, as DCT coefficients, in which mirroring only changes signs.

    detail : (N, F, F) unit length, or zero: local contrast, less what the set has in common
    coarse : (N, C, C) the grey picture itself
    codes : (N,) the classes, numbered from 0
    """

    detail: Floats
    coarse: Floats
    codes: Ints

    @classmethod
    def of(cls, images: Floats, codes: Ints | None = None) -> Self:
        detail, coarse = _describe(np.asarray(images))
        _remove_common(detail)
        return cls(detail, coarse, np.zeros(len(images), int) if codes is None else codes)

    def __len__(self) -> int:
        return len(self.codes)

    def within(self, conditions: Ints) -> Self:
        """The same pictures, less what those of each condition (N,) have in common."""
        detail = self.detail.copy()
        for rows in rows_by(conditions):
            detail[rows] = unit_rows(detail[rows] - detail[rows].mean(axis=0))
        return replace(self, detail=detail)

    def compare(self, pairs: Ints, any_way: bool = True) -> tuple[Floats, Floats]:
        """The correlations of detail and of grey values, (P,) each, for `pairs` (P, 2).

        any_way : in whichever of the eight orientations the detail agrees best
        """
        detail, grey = np.empty((2, len(pairs)), np.float32)
        for part in batches(len(pairs), 8 * self.detail[0].size):
            checkpoint()
            both = (each.take(pairs[part].T, axis=0) for each in (self.detail, self._centred))
            fine, coarse = (_products(first, second, any_way) for first, second in both)
            best = np.arange(len(fine)), (fine + coarse / 2).argmax(axis=1)
            detail[part], grey[part] = fine[best], coarse[best]
        return detail, grey

    def distance(self, pairs: Ints) -> Floats:
        """(P,) between the coarse pictures as they are, so that brightness counts too."""
        return np.linalg.norm(self.coarse[pairs[:, 0]] - self.coarse[pairs[:, 1]], axis=(1, 2))

    def z_scores(self, pairs: Ints, detail: Floats) -> Floats:
        """(P,) how far each correlation is above those of both pictures with their own class."""
        median, deviation = self._usual
        return ((_fisher(detail)[:, None] - median[pairs]) / deviation[pairs]).min(axis=1)

    def correlation_at(self, z_score: float) -> Floats:
        """(N,) the correlation of detail that has this z-score, for each picture."""
        median, deviation = self._usual
        return np.tanh(median + z_score * deviation)

    @cached_property
    def signature(self) -> Floats:
        """(N, D) unit rows that are the same for a picture in all eight orientations."""
        rows, columns = np.triu_indices(self.detail.shape[1])
        folded = np.empty((len(self), len(rows)), np.float32)
        for part in batches(len(self), 8 * self.detail[0].size):
            size = np.abs(self.detail[part])
            folded[part] = size[:, rows, columns] + size[:, columns, rows]
        folded -= folded.mean(axis=0, dtype=np.float64).astype(np.float32)
        return unit_rows(folded)

    @cached_property
    def _centred(self) -> Floats:
        centred = self.coarse.copy()
        centred[:, 0, 0] = 0
        return unit_rows(centred)

    @cached_property
    def _usual(self) -> tuple[Floats, Floats]:
        """(N,) each: the median and robust deviation of a picture's correlations in its class."""
        vectors = self.detail.reshape(len(self), -1)
        median, deviation = np.empty((2, len(self)), np.float32)
        rng = np.random.default_rng(0)
        for rows in rows_by(self.codes):
            references = vectors[rng.permutation(rows)[:REFERENCES]].T
            # The highest may be the picture itself.
            quartiles = np.rint(max(references.shape[1] - 2, 0) * np.array([0.25, 0.5, 0.75]))
            for part in batches(len(rows), 4 * REFERENCES):
                checkpoint()
                ranked = np.sort(vectors[rows[part]] @ references, axis=1)
                low, middle, high = _fisher(ranked[:, quartiles.astype(int)]).T
                median[rows[part]], deviation[rows[part]] = middle, (high - low) / 1.35
        # A few references can lie close together by chance.
        floor = max(float(np.median(deviation)), vectors.shape[1] ** -0.5)
        return median, np.maximum(deviation, floor)


def detail_maps(images: Floats) -> Floats:
    """(N, SIDE, SIDE) the local contrast of each picture, with what the set has in common."""
    detail, _ = _describe(images)
    basis = dct_matrix(SIDE)[: detail.shape[1]].astype(np.float32)
    return basis.T @ detail @ basis


def rows_by(codes: Ints) -> list[Ints]:
    """The rows of each code."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def _describe(images: Floats) -> tuple[Floats, Floats]:
    count, height, width = images.shape[:3]
    side = min(SIDE, max(height, width))
    down, across = _resampling(height, side), _resampling(width, side).T
    background, contrast = _blur(side, BACKGROUND_SIGMA), _blur(side, CONTRAST_SIGMA)
    basis = dct_matrix(side).astype(np.float32)
    fine, rough = basis[:FREQUENCIES], basis[:COARSE_FREQUENCIES]
    detail, coarse = (np.empty((count, len(m), len(m)), np.float32) for m in (fine, rough))
    # Scaled first, so that huge or tiny values neither overflow nor vanish in single precision.
    scale = max(abs(float(images.max())), abs(float(images.min()))) or 1
    for rows in batches(count, 8 * max(height * width, side**2)):
        checkpoint()
        grey: Floats = to_grey(as_pictures(images[rows] / scale)).astype(np.float32, copy=False)
        grey = down @ grey @ across
        coarse[rows] = rough @ grey @ rough.T
        grey -= grey.min(axis=(1, 2), keepdims=True)
        peak = grey.max(axis=(1, 2), keepdims=True)
        # In logarithms, a change of exposure is an offset. Blank pictures keep only rounding.
        grey = np.log(grey / np.maximum(peak, 1e-5) + 0.2) * (peak > 1e-5)
        grey -= background @ grey @ background.T
        energy = contrast @ grey**2 @ contrast.T
        grey /= np.sqrt(energy + 0.05 * energy.mean(axis=(1, 2), keepdims=True) + 1e-12)
        detail[rows] = unit_rows(fine @ grey @ fine.T)
    return detail, coarse


def _remove_common(detail: Floats) -> None:
    """Project the set's mean out in every orientation, so that turned copies stay copies."""
    vectors = detail.reshape(len(detail), -1)
    means = np.stack([*_orientations(detail.mean(axis=0))]).reshape(8, -1)
    _, strengths, directions = np.linalg.svd(means, full_matrices=False)
    # Weak directions are the luck of the sample.
    common = directions[strengths > max(0.2 * strengths[0], 1e-3)]
    for rows in batches(len(vectors), 4 * vectors.shape[1]):
        rest = vectors[rows] - vectors[rows] @ common.T @ common
        vectors[rows] = unit_rows(rest, floor=1e-3)


def _orientations(coefficients: Floats) -> Iterator[Floats]:
    signs = 1 - 2 * (np.arange(len(coefficients), dtype=np.float32) % 2)
    for each in coefficients, coefficients.T:
        yield from (each, each * signs, each * signs[:, None], each * signs * signs[:, None])


def _products(first: Floats, second: Floats, any_way: bool) -> Floats:
    """(P, 8) or (P, 1): dot products with `second` in each orientation, or only as it is."""
    if not any_way:
        return np.einsum("pij,pij->p", first, second)[:, None]
    signs = np.stack([*_orientations(np.ones_like(first[0]))][:4]).reshape(4, -1).T
    both = first * second, first * second.transpose(0, 2, 1)
    return np.hstack([each.reshape(len(first), -1) @ signs for each in both])


def unit_rows(values: Floats, floor: float = 1e-5) -> Floats:
    """Each row at length 1, or at 0 if it is shorter than `floor`."""
    flat = values.reshape(len(values), -1)
    length = np.sqrt(np.einsum("ij,ij->i", flat, flat))[:, None]
    return (flat * ((length > floor) / np.maximum(length, floor))).reshape(values.shape)


def _fisher(correlation: Floats) -> Floats:
    return np.arctanh(np.clip(correlation, -0.9999, 0.9999))


def _resampling(length: int, side: int) -> Floats:
    """(side, length): each new pixel is the mean over the stretch that it covers."""
    edges, pixels = np.linspace(0, length, side + 1)[:, None], np.arange(length)
    overlap = (np.minimum(edges[1:], pixels + 1) - np.maximum(edges[:-1], pixels)).clip(0)
    return (overlap * side / length).astype(np.float32)


def _blur(side: int, sigma: float) -> Floats:
    steps = np.arange(side)
    weights = np.exp(-(((steps[:, None] - steps) / sigma) ** 2) / 2)
    weights[weights < 1e-6] = 0  # subnormal numbers are slow
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)

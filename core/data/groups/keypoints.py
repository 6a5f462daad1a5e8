"""Propose which pictures may show the same thing, and roughly how one lies on the other.

Each picture is described on rings around a few keypoints. Turning a picture only shifts the phases
of the rings' Fourier coefficients, so one search finds partners at any angle, mirrored or not.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Bools, Floats, Ints, batches, evenly
from patchlens.core.data.groups.detail import MIDDLE, SIDE, sampled, unit_rows
from patchlens.core.progress import checkpoint

KEYPOINTS = 4  # of a picture: its middle and its strongest blobs
RADII = np.arange(2, 15, 2, dtype=np.float32)
HARMONICS = 8
COMPONENTS = 64  # principal components of the invariants, by which keypoints are searched
RING_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False, dtype=np.float32)
TURNS = np.linspace(0, 2 * np.pi, 48, endpoint=False, dtype=np.float32)
TREES, LEAF_SIZE = 4, 512  # among many keypoints, only those that share a leaf are compared
NEIGHBOURS = 8  # of each keypoint, over all trees

Complex = NDArray[np.complex64]


class Proposals(NamedTuple):
    pairs: Ints  # (P, 2) pictures
    warps: Floats  # (P, 2, 3) affine maps from places in the first to places in the second
    correlation: Floats  # (P,) as far as it is known: at first, that of the rings

    def take(self, kept: Ints | Bools) -> "Proposals":
        return Proposals(self.pairs[kept], self.warps[kept], self.correlation[kept])


class Keypoints:
    """Keypoint k belongs to picture k // count. A match is two keypoints of different pictures."""

    def __init__(self, places: Floats, rings: Complex) -> None:
        """places, rings : as `strongest_places` and `describe` give them"""
        self.count, self.places, self.rings = places.shape[1], places.reshape(-1, 2), rings
        sample = _invariants(evenly(rings, 2000))
        mean = sample.mean(axis=0)
        axes = np.linalg.eigh((sample - mean).T @ (sample - mean))[1][:, -COMPONENTS:]
        parts = batches(len(rings), 4 * len(mean))
        projected = np.vstack([(_invariants(rings[part]) - mean) @ axes for part in parts])
        self.invariants = unit_rows(projected)

    def nearest(self, pictures: Ints, groups: Ints) -> Ints:
        """Matches of each keypoint of `pictures` with the most similar in other `groups` (N,)."""
        found, keypoints = [], (pictures[:, None] * self.count + np.arange(self.count)).ravel()
        is_small = len(keypoints) <= TREES * LEAF_SIZE
        trees, size = (1, len(keypoints)) if is_small else (TREES, LEAF_SIZE)
        rng = np.random.default_rng(0)
        for _ in range(trees):
            for leaf in _leaves(self.invariants, keypoints, size, rng):
                checkpoint()
                vectors, owners = self.invariants[leaf], groups[leaf // self.count].astype("i4")
                similarity = vectors @ vectors.T.copy()
                similarity[owners[:, None] == owners] = -2
                for _ in range(NEIGHBOURS // trees):
                    best = similarity.argmax(axis=1)
                    similarity[np.arange(len(leaf)), best] = -2
                    found.append(leaf * len(self.places) + leaf[best])
        # Several trees often find the same match.
        distinct = np.unique_counts(np.concatenate(found)).values
        return np.column_stack(np.divmod(distinct, len(self.places)))

    def between(self, pairs: Ints) -> Ints:
        """Two matches for each pair of pictures: their middles, and their closest keypoints."""
        best = np.empty(len(pairs), int)
        for part in batches(len(pairs), 2 * self.count * COMPONENTS):
            first, second = self.invariants.reshape(-1, self.count, COMPONENTS)[pairs[part].T]
            best[part] = (first @ second.mT).reshape(len(first), -1).argmax(axis=1)
        middles = pairs * self.count
        return np.vstack([middles, middles + np.column_stack(np.divmod(best, self.count))])

    def ranked(self, matches: Ints, *ranks: int) -> list[Proposals]:
        """For each rank, every first picture with its partner of that rank, or with its last."""
        correlation, poses = self._aligned(matches)
        order = np.argsort(-correlation)
        first, second = matches[order].T // self.count
        _, best = np.unique(first * len(self.places) + second, return_index=True)
        best = np.sort(first[best] * len(order) + best) % len(order)  # by picture, then by rank
        _, starts, counts = np.unique(first[best], return_index=True, return_counts=True)
        chosen = (order[best[starts + np.minimum(rank, counts - 1)]] for rank in ranks)
        return [self._proposals(matches[k], poses[k], correlation[k]) for k in chosen]

    def _aligned(self, matches: Ints) -> tuple[Floats, Ints]:
        """The correlation of each match's rings in their best pose, and that pose.

        A pose is an index into TURNS, plus their number if the second picture is mirrored.
        """
        phases = np.outer(np.arange(HARMONICS), TURNS).astype(np.float32)
        waves = np.stack([np.cos(phases), np.sin(phases)], axis=1).reshape(-1, len(TURNS))
        over_radii = np.tile(np.eye(len(waves), dtype=np.float32), (len(RADII), 1))
        correlation, poses = np.empty(len(matches), np.float32), np.empty(len(matches), int)
        for part in batches(len(matches), 1024):
            checkpoint()
            first, second = self.rings.take(matches[part].T, axis=0)
            products = np.stack([first * second.conj(), first * second], axis=1).view(np.float32)
            spectra = products.reshape(-1, len(over_radii)) @ over_radii
            by_pose = (spectra @ waves).reshape(len(first), -1)
            poses[part] = by_pose.argmax(axis=1)
            correlation[part] = by_pose[np.arange(len(first)), poses[part]]
        return correlation, poses

    def _proposals(self, matches: Ints, poses: Ints, correlation: Floats) -> Proposals:
        is_mirrored, turn = np.divmod(poses, len(TURNS))
        cos, sin, sign = np.cos(TURNS[turn]), np.sin(TURNS[turn]), np.where(is_mirrored, -1, 1)
        linear = np.array([[cos, -sin], [sign * sin, sign * cos]], np.float32).transpose(2, 0, 1)
        first, second = self.places[matches.T][..., None]
        warps = np.concatenate([linear, second - linear @ first], axis=2)
        return Proposals(matches // self.count, warps, correlation)


def describe(maps: Floats, places: Floats) -> Complex:
    """(N K, radii, HARMONICS) the rings of (N, SIDE, SIDE) `maps` around (N, K, 2) `places`."""
    inside = np.pad(maps[:, 1:-1, 1:-1], ((0, 0), (1, 1), (1, 1)))  # rings are empty outside
    circle = np.array([np.cos(RING_ANGLES), np.sin(RING_ANGLES)])
    points = places.transpose(0, 2, 1)[..., None, None] + RADII[:, None] * circle[:, None, None]
    values = sampled(inside, points.reshape(len(maps), 2, -1)).reshape(-1, len(RING_ANGLES))
    waves = np.exp(-1j * np.outer(RING_ANGLES, np.arange(HARMONICS))).astype(np.complex64)
    waves[:, 0] /= 2  # the mean of a ring says little
    rings = (values @ waves.view(np.float32)).view(np.complex64).reshape(-1, len(RADII), HARMONICS)
    return unit_rows(rings * RADII[:, None] ** 0.25)


def _invariants(rings: Complex) -> Floats:
    """The product of two rings' coefficients keeps the angle between them, but not their own."""
    inner, outer = np.triu_indices(len(RADII))
    scaled = rings / (np.linalg.norm(rings, axis=1, keepdims=True) + 1e-6) ** 0.5
    products = (scaled[:, inner] * scaled[:, outer].conj()).real
    return products.reshape(len(rings), -1)


def strongest_places(strength: Floats) -> Floats:
    """(N, KEYPOINTS, 2) the middle of each (SIDE, SIDE) map, and its highest peaks near there."""
    rows = np.maximum(np.maximum(strength[:, :-2], strength[:, 2:]), strength[:, 1:-1])
    around = np.maximum(np.maximum(rows[..., :-2], rows[..., 2:]), rows[..., 1:-1])
    offsets = np.mgrid[1 : SIDE - 1, 1 : SIDE - 1].reshape(2, -1).T.astype(np.float32) - MIDDLE
    peaks = np.where(strength[:, 1:-1, 1:-1] == around, around, 0).reshape(len(strength), -1)
    peaks *= np.exp(-(offsets**2).sum(axis=1) / (2 * 7**2))
    highest = offsets[np.argpartition(-peaks, KEYPOINTS - 2, axis=1)[:, : KEYPOINTS - 1]]
    return np.pad(highest, ((0, 0), (1, 0), (0, 0)))


def _leaves(vectors: Floats, rows: Ints, size: int, rng: np.random.Generator) -> list[Ints]:
    """`rows` in sets of at most `size` similar vectors: the leaves of a random tree."""
    if len(rows) <= size:
        return [rows]
    # A cut across a direction of great spread separates few neighbours.
    sample = vectors[rng.choice(rows, 32)]
    sample -= sample.mean(axis=0)
    direction = sample.T @ (sample @ (sample.T @ (sample @ sample[0])))
    halves = np.array_split(rows[np.argsort(vectors.take(rows, axis=0) @ direction)], 2)
    return [leaf for half in halves for leaf in _leaves(vectors, half, size, rng)]

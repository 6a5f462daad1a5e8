"""Find copies that are shifted, zoomed or turned by a few degrees, as augmentation leaves them.

A coarse search over a grid of warps proposes partners within a class. Each pair is then registered
(Lucas and Kanade, affine), and is a copy if its fine detail agrees far better than that of the
picture's other close partners: parts of one kind all agree once they are registered.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from patchlens.core.arrays import Floats, Ints, dct_matrix
from patchlens.core.data.groups.likeness import SIDE, detail_maps, rows_by, unit_rows
from patchlens.core.progress import track

WINDOW = 24  # the middle of the square, which a moved copy still shows
SHIFTS = np.arange(-4, 5, 2)  # pixels; a step that the coarse frequencies still bridge
COARSE_FREQUENCIES = 10
WARPS = np.array(
    [
        zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * [1, by]
        for by, zoom, angle in product((1, -1), (0.88, 1, 1.14), np.radians([-20, -10, 0, 10, 20]))
    ],
    np.float32,
)
GRID = np.mgrid[:WINDOW, :WINDOW].reshape(2, -1).astype(np.float32) - (WINDOW - 1) / 2
TAPER = np.sin(np.pi * (np.arange(WINDOW, dtype=np.float32) + 0.5) / WINDOW) ** 0.5
PARTNER_RANKS = (0, 1, 3, 7)  # the nearest alone would leave many copies in clumps
CONTROL_RANKS = (11, 30)  # a quarter of the class, within these: past a picture's own copies
STEPS = 3
ONE_DESIGN = 0.9  # the correlation of strangers
AGREEMENT = 0.8  # the least correlation of a copy
# What a copy leaves unexplained, as a fraction of what a control does. Up to a tenth of a clean set
# of digits, faces or parts has a sure copy by chance, and augmentation gives most pictures one.
SURE, LIKELY = 0.15, 0.35
PROBES, FEWEST_SURE = 24, 7
SMALLEST_CLASS = 8
LARGEST_CLASS = 2000  # all pairs of a class are compared, which takes seconds at this size
AT_ONCE = 8


def moved_copies(images: Floats, codes: Ints, groups: Ints) -> Iterator[tuple[Ints, Floats]]:
    """Pairs of rows (P, 2) and their residuals, if a sample has many, some across `groups`."""
    if not (probed := _probed(images, codes)):
        return
    found = (each for search, probes in probed for each in search.copies(probes))
    sure = np.vstack([pairs[residuals < SURE] for pairs, residuals in found])
    if len(np.unique(sure[:, 0])) >= FEWEST_SURE and np.diff(groups[sure]).any():
        for search, _ in probed:
            yield from search.copies(np.arange(len(search.rows)))


def are_of_one_design(images: Floats, codes: Ints) -> bool:
    """Whether the pictures of a class all agree once registered, as manufactured parts do."""
    controls = [
        search.agreement(probes[:AT_ONCE])[1][:, -1]
        for search, probes in _probed(images, codes)
        if len(probes)
    ]
    return bool(controls and np.median(np.concatenate(controls)) > ONE_DESIGN)


def _probed(images: Floats, codes: Ints) -> list[tuple["_Search", Ints]]:
    """Each class that can be searched, with the indices in it of a sample of the whole set."""
    classes = [rows for rows in rows_by(codes) if SMALLEST_CLASS <= len(rows) <= LARGEST_CLASS]
    if not classes or max(images.shape[1:3]) < WINDOW:
        return []
    probes = np.random.default_rng(0).permutation(np.concatenate(classes))[:PROBES]
    return [(_Search(images, rows), np.flatnonzero(np.isin(rows, probes))) for rows in classes]


@dataclass(frozen=True, eq=False)
class _Search:
    """Among the `rows` of one class."""

    images: Floats
    rows: Ints

    def copies(self, wanted: Ints) -> Iterator[tuple[Ints, Floats]]:
        """The likely copies of some pictures, which are given by their index in the class."""
        for start in track(range(0, len(wanted), AT_ONCE), "Finding moved copies"):
            own = wanted[start : start + AT_ONCE]
            partners, agreement = self.agreement(own)
            rest = np.maximum(1 - agreement, 1e-3)
            residuals = rest / rest[:, len(PARTNER_RANKS) :].min(axis=1, keepdims=True)
            first, rank = np.nonzero((agreement > AGREEMENT) & (residuals < LIKELY))
            pairs = np.column_stack([own[first], partners[first, rank]])
            yield self.rows[pairs], residuals[first, rank]

    def agreement(self, own: Ints) -> tuple[Ints, Floats]:
        """(n, K) each: n pictures' partners and controls, and their registered correlation."""
        partners, warps = self._partners(own)
        moving, fixed = self._maps[own.repeat(partners.shape[1])], self._maps[partners.ravel()]
        return partners, _registered(moving, fixed, warps).reshape(partners.shape)

    @cached_property
    def _maps(self) -> Floats:
        return detail_maps(np.asarray(self.images)[self.rows])

    @cached_property
    def _shifted(self) -> Floats:
        """(shifts × pictures, D) the coarse descriptor of each window."""
        starts = product(SHIFTS + (SIDE - WINDOW) // 2, repeat=2)
        return np.vstack(
            [_coarse(self._maps[:, y : y + WINDOW, x : x + WINDOW]) for y, x in starts]
        )

    def _partners(self, own: Ints) -> tuple[Ints, Floats]:
        """(n, K) the closest and the controls, and (n K, 2, 3) the warps onto their middles."""
        points = np.hstack([*(WARPS @ GRID)])[None]
        warped = _coarse(_sample(self._maps[own], points).reshape(-1, WINDOW, WINDOW))
        products = (warped @ self._shifted.T).reshape(len(own), -1, len(self.rows))
        best, each = products.max(axis=1), np.arange(len(own))
        best[each, own] = -np.inf
        count = len(self.rows)
        control = min(np.clip(count // 4, *CONTROL_RANKS), count // 2)
        ranks = np.minimum([*PARTNER_RANKS, control, control + 4], count - 2)
        partners = np.argsort(-best, axis=1)[:, ranks]
        chosen = products[each[:, None], :, partners].argmax(axis=2).ravel()
        warp, *shift = np.unravel_index(chosen, (len(WARPS), len(SHIFTS), len(SHIFTS)))
        offsets = -WARPS[warp] @ SHIFTS[np.transpose(shift)][..., None]
        return partners, np.concatenate([WARPS[warp], offsets], axis=2, dtype=np.float32)


def _coarse(windows: Floats) -> Floats:
    basis = dct_matrix(WINDOW)[:COARSE_FREQUENCIES].astype(np.float32) * TAPER
    return unit_rows((basis @ windows @ basis.T).reshape(len(windows), -1))


def _registered(moving: Floats, fixed: Floats, warps: Floats) -> Floats:
    """(P,) the correlation of the middles of (P, SIDE, SIDE) maps, once `warps` are refined."""
    margin, count = (SIDE - WINDOW) // 2, len(fixed)
    middles = fixed[:, margin:-margin, margin:-margin]
    weights, grid = np.outer(TAPER, TAPER).ravel(), np.vstack([GRID, np.ones_like(GRID[0])])
    slopes = np.stack([*np.gradient(middles, axis=(1, 2))], axis=1).reshape(count, 2, 1, -1)
    jacobian = (slopes * (grid * weights)).reshape(count, 6, -1)
    normal = jacobian @ jacobian.transpose(0, 2, 1) + 1e-6 * np.eye(6, dtype=np.float32)
    solver, target = np.linalg.inv(normal) @ jacobian, middles.reshape(count, -1) * weights
    for _ in range(STEPS):
        residual = target - _sample(moving, warps @ grid) * weights
        warps = warps + warps[..., :2] @ (solver @ residual[..., None]).reshape(count, 2, 3)
    return (unit_rows(target) * unit_rows(_sample(moving, warps @ grid) * weights)).sum(axis=1)


def _sample(maps: Floats, points: Floats) -> Floats:
    """(P, M) bilinear values of (P, SIDE, SIDE) maps at centred points, (P or 1, 2, M)."""
    points = (points + (SIDE - 1) / 2).clip(0, SIDE - 1.001)
    corners = np.floor(points)
    down, across = (points - corners).transpose(1, 0, 2)
    index = (corners[:, 0] * SIDE + corners[:, 1]).astype(int)
    index = index + np.arange(len(maps))[:, None] * SIDE**2
    a, b, c, d = (maps.take(index + step) for step in (0, 1, SIDE, SIDE + 1))
    top = a + across * (b - a)
    return top + down * (c + across * (d - c) - top)

"""Score a place part by part, so that a change of expression or of view costs little."""

from math import sqrt

import numpy as np

from patchlens.core.arrays import Floats
from patchlens.core.prepare.align_edges import Field, Photo, Pose, grid
from patchlens.core.prepare.align_template import Found, Template
from patchlens.core.progress import checkpoint

SPACING = 5  # samples between parts, each of which fades out at its neighbours' centres
PLAY = 1 / 12  # how far a part may move, as a share of the box
STRAIN = 0.25  # the correlation that a part loses by moving that far
FAINT = 0.05  # a part with less than this share of the usual edge energy is mostly noise


class Parts:
    """A template cut into overlapping parts, each free to move a little on its own."""

    def __init__(self, template: Template) -> None:
        self._template = template
        height, width = template.shape
        self._rows, self._columns = _windows(height), _windows(width).T
        edges = template.edges
        # Squaring doubles an angle, so that opposite edges add up and crossed ones cancel.
        self._grain = (edges**2).sum() / max((abs(edges) ** 2).sum(), 1)
        self._edges = self._balanced(edges)
        self._energy = self._pooled(abs(self._edges) ** 2)
        shares = self._pooled(abs(self._edges * template.weights) ** 2)
        self._shares = shares / max(shares.sum(), 1)
        self._play = max(1, round(PLAY * sqrt(height * width)))
        distances = abs(grid((2 * self._play + 1,) * 2))
        self._moves = np.argwhere(distances <= self._play + 0.5)
        self._costs = STRAIN * (distances / self._play) ** 2

    def score(self, photo: Photo, poses: list[Pose]) -> list[Found]:
        """At each pose, the mean over the parts of the best correlation that each can reach."""
        own, (height, width) = self._edges.conj(), self._template.shape
        grids = [Pose(centre, step * self._template.pitch) for centre, step in poses]
        seen = photo.edges_at(grids, (height + 2 * self._play, width + 2 * self._play))
        seen = self._balanced(seen)
        energy, faint = abs(seen) ** 2, max(FAINT * self._energy.mean(), FAINT)
        best = np.zeros((len(poses), *self._energy.shape), np.float32)
        for top, left in self._moves:
            checkpoint()
            window = np.s_[:, top : top + height, left : left + width]
            agreement = self._pooled((seen[window] * own).real.copy())
            lengths = np.sqrt(self._pooled(energy[window]).clip(faint) * self._energy.clip(faint))
            np.maximum(best, agreement / lengths - self._costs[top, left], out=best)
        scores = (best * self._shares).sum(axis=(1, 2)).clip(max=1)
        return [Found(score, pose) for score, pose in zip(scores.tolist(), poses, strict=True)]

    def _balanced(self, field: Field) -> Field:
        """With the template's main direction played down: any pole or door frame shares that."""
        balanced: Field = field - self._grain / 2 * field.conj()
        return balanced

    def _pooled(self, values: Floats) -> Floats:
        """(..., parts down, parts across): each part's weighted sum of (..., H, W) values."""
        return self._rows @ values @ self._columns


def _windows(length: int) -> Floats:
    """(parts, length): overlapping triangles that sum to 1 at every sample."""
    count = max(1, round(length / SPACING) - 1)
    centres = np.linspace(0, length - 1, count + 2)[1:-1]
    return np.array([np.interp(range(length), centres, one) for one in np.eye(count)], np.float32)

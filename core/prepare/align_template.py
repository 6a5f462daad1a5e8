"""Match a box's edges near a start: rigidly, to a fraction of a pixel, and as deformable parts."""

from math import hypot, sqrt
from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Floats
from patchlens.core.prepare.align_edges import Field, Pose, Pyramid, grid
from patchlens.core.progress import checkpoint

MIN_PITCH = 0.75  # denser samples would only repeat a small box's pixels
CORNER_WEIGHT = 0.2  # against 1 at the centre: a box's rim tends to hold background, which changes
SPACING = 5  # samples between parts, each of which fades out at its neighbours' centres
MAX_SHIFT = 1 / 12  # how far a part may move, as a fraction of the box
DEFORMATION_COST = 0.25  # the correlation that a part loses by moving that far
ENERGY_FLOOR = 0.05  # a part with less than this fraction of the usual edge energy is mostly noise


class Location(NamedTuple):
    """A location in a photo. `pose.step` is one pixel of the template's own picture."""

    score: float
    pose: Pose


def pitch_for(size: complex, samples: float) -> float:
    """Pixels between samples, for about `samples`² in a box, and 2 × `samples` along it at most."""
    return max(sqrt(size.real * size.imag), size.real / 2, size.imag / 2) / samples


class Template:
    """A box's edges at one resolution, and how they change when the box moves."""

    def __init__(self, photo: Pyramid, pose: Pose, size: complex, samples: int) -> None:
        self.pitch = max(pitch_for(size, samples), MIN_PITCH)
        self.shape = max(3, round(size.imag / self.pitch)), max(3, round(size.real / self.pitch))
        self.radius = hypot(*self.shape) / 2
        x, y = grid(self.shape).real, grid(self.shape).imag
        outwards = 2 * ((x / self.shape[1]) ** 2 + (y / self.shape[0]) ** 2)
        self.weights = 1 - (1 - CORNER_WEIGHT) * outwards
        self.edges = self._seen(photo, [pose])[0]
        field = self.edges * self.weights
        field /= max(float(np.linalg.norm(field)), 1)
        self._vector = field.view(np.float32).ravel()
        down, right = np.gradient(field)
        # Shift right, shift down, grow and turn. A turn also turns the gradients themselves.
        motions = right, down, x * right + y * down, x * down - y * right - 1j * field
        jacobian = np.array(motions, np.complex64).view(np.float32).reshape(4, -1)
        # The correlation ignores any change that only makes the edges stronger.
        jacobian -= np.outer(jacobian @ self._vector, self._vector)
        self._solver = np.linalg.pinv(jacobian.T, rcond=1e-3)

    def fit(self, photo: Pyramid, starts: list[Location], steps: int) -> list[Location]:
        """Climb from each start to the nearest peak of the correlation, by Gauss-Newton steps."""
        poses = [start.pose for start in starts]
        best = [Location(0.0, pose) for pose in poses]
        for _ in range(steps + 1):
            checkpoint()
            fields = self._seen(photo, poses) * self.weights
            seen = fields.view(np.float32).reshape(len(poses), -1)
            agreement = seen @ self._vector
            # One edge is about 1 long, so rounding noise in a blank area scores next to 0.
            scores = agreement / np.maximum(np.linalg.norm(seen, axis=1), 1)
            moves = -(seen @ self._solver.T) / np.maximum(agreement, 1)[:, None]
            for row, (shift, warp) in enumerate(moves.view(np.complex64).tolist()):
                if scores[row] > best[row].score:
                    best[row] = Location(min(float(scores[row]), 1.0), poses[row])
                poses[row] = self._moved(poses[row], shift, warp)
        return best

    def _moved(self, pose: Pose, shift: complex, warp: complex) -> Pose:
        # The linear model holds for about one sample.
        trust = 1 / max(1, abs(shift), abs(warp) * self.radius / 1.5)
        centre = pose.centre + pose.step * self.pitch * shift * trust
        return Pose(centre, pose.step * (1 + warp * trust))

    def _seen(self, photo: Pyramid, poses: list[Pose]) -> Field:
        grids = [Pose(centre, step * self.pitch) for centre, step in poses]
        return photo.edges_at(grids, self.shape)


class DeformableParts:
    """A template cut into overlapping parts, each free to move a little on its own."""

    def __init__(self, template: Template) -> None:
        self._template = template
        height, width = template.shape
        self._rows, self._columns = _windows(height), _windows(width).T
        edges = template.edges
        # Squaring doubles an angle, so that opposite edges add up and crossed ones cancel.
        self._dominant = (edges**2).sum() / max((abs(edges) ** 2).sum(), 1)
        self._edges = self._balanced(edges)
        self._energy = self._pooled(abs(self._edges) ** 2)
        weights = self._pooled(abs(self._edges * template.weights) ** 2)
        self._fractions = weights / max(weights.sum(), 1)
        self._max_shift = max(1, round(MAX_SHIFT * sqrt(height * width)))
        distances = abs(grid((2 * self._max_shift + 1,) * 2))
        self._moves = np.argwhere(distances <= self._max_shift + 0.5)
        self._costs = DEFORMATION_COST * (distances / self._max_shift) ** 2

    def score(self, photo: Pyramid, poses: list[Pose]) -> list[Location]:
        """At each pose, the mean over the parts of the best correlation that each can reach."""
        own, (height, width) = self._edges.conj(), self._template.shape
        grids = [Pose(centre, step * self._template.pitch) for centre, step in poses]
        seen = photo.edges_at(grids, (height + 2 * self._max_shift, width + 2 * self._max_shift))
        seen = self._balanced(seen)
        energy, floor = abs(seen) ** 2, max(ENERGY_FLOOR * self._energy.mean(), ENERGY_FLOOR)
        best = np.zeros((len(poses), *self._energy.shape), np.float32)
        for top, left in self._moves:
            checkpoint()
            window = np.s_[:, top : top + height, left : left + width]
            agreement = self._pooled((seen[window] * own).real.copy())
            lengths = np.sqrt(self._pooled(energy[window]).clip(floor) * self._energy.clip(floor))
            np.maximum(best, agreement / lengths - self._costs[top, left], out=best)
        scores = (best * self._fractions).sum(axis=(1, 2)).clip(max=1)
        return [Location(score, pose) for score, pose in zip(scores.tolist(), poses, strict=True)]

    def _balanced(self, field: Field) -> Field:
        """With the template's main direction played down: any pole or door frame has that."""
        balanced: Field = field - self._dominant / 2 * field.conj()
        return balanced

    def _pooled(self, values: Floats) -> Floats:
        """(..., parts down, parts across): each part's weighted sum of (..., H, W) values."""
        return self._rows @ values @ self._columns


def _windows(length: int) -> Floats:
    """(parts, length): overlapping triangles that sum to 1 at every sample."""
    count = max(1, round(length / SPACING) - 1)
    centres = np.linspace(0, length - 1, count + 2)[1:-1]
    return np.array([np.interp(range(length), centres, one) for one in np.eye(count)], np.float32)

"""Fit a box's edges to a photo from a nearby start, to a fraction of a pixel."""

from math import hypot, sqrt
from typing import NamedTuple

import numpy as np

from patchlens.core.prepare.align_edges import Field, Photo, Pose, grid
from patchlens.core.progress import checkpoint

LEAST_PITCH = 0.75  # denser samples would only repeat a small box's pixels
CORNER_WEIGHT = 0.2  # against 1 at the centre: a box's rim tends to hold background, which changes


class Found(NamedTuple):
    """A place in a photo. `pose.step` is one pixel of the template's own picture."""

    score: float
    pose: Pose


def pitch_for(size: complex, samples: float) -> float:
    """Pixels between samples, for about `samples`² in a box, and 2 × `samples` along it at most."""
    return max(sqrt(size.real * size.imag), size.real / 2, size.imag / 2) / samples


class Template:
    """A box's edges at one resolution, and how they change when the box moves."""

    def __init__(self, photo: Photo, pose: Pose, size: complex, samples: int) -> None:
        self.pitch = max(pitch_for(size, samples), LEAST_PITCH)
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

    def fit(self, photo: Photo, starts: list[Found], steps: int) -> list[Found]:
        """Climb from each start to the nearest peak of the correlation, by Gauss-Newton steps."""
        poses = [start.pose for start in starts]
        best = [Found(0.0, pose) for pose in poses]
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
                    best[row] = Found(min(float(scores[row]), 1.0), poses[row])
                poses[row] = self._moved(poses[row], shift, warp)
        return best

    def _moved(self, pose: Pose, shift: complex, warp: complex) -> Pose:
        # The linear model holds for about one sample.
        trust = 1 / max(1, abs(shift), abs(warp) * self.radius / 1.5)
        centre = pose.centre + pose.step * self.pitch * shift * trust
        return Pose(centre, pose.step * (1 + warp * trust))

    def _seen(self, photo: Photo, poses: list[Pose]) -> Field:
        grids = [Pose(centre, step * self.pitch) for centre, step in poses]
        return photo.edges_at(grids, self.shape)

"""Find a pattern in a photo: everywhere at a coarse scale, then precisely from the best places."""

from cmath import rect
from collections.abc import Iterable
from math import ceil, hypot, log, radians, sqrt
from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Floats
from patchlens.core.prepare.align_edges import Field, Photo, Pose, edges, grid
from patchlens.core.progress import checkpoint

SCALES = 0.7, 1.5
TURN = radians(15)
OVERSHOOT = 1.15  # how far beyond the scales a fit may go; it may turn twice as far
COARSE, FINE = 20, 40  # samples along the side of a square box
STRIDE = 1.7  # samples that a box's corner moves between neighbouring scales or turns
PLACES, FINALISTS = 10, 4
COARSE_STEPS, FINE_STEPS = 3, 5


class Found(NamedTuple):
    """A place in a photo. `pose.step` is one pixel of the pattern's own picture."""

    score: float
    pose: Pose


def pitch_for(size: complex, samples: int) -> float:
    """Pixels between samples, so that a box of `size` has about `samples`² of them."""
    return max(sqrt(size.real * size.imag), size.real / 2, size.imag / 2) / samples


class Template:
    """A box's edges at one resolution, and how they change when the box moves."""

    def __init__(self, photo: Photo, pose: Pose, size: complex, samples: int) -> None:
        self.pitch = max(pitch_for(size, samples), 0.75)
        self.shape = max(3, round(size.imag / self.pitch)), max(3, round(size.real / self.pitch))
        field = self._seen(photo, [pose])[0]
        self.field = field / max(float(np.linalg.norm(field)), 1e-9)
        down, right = np.gradient(self.field)
        x, y = grid(self.shape).real, grid(self.shape).imag
        motions = right, down, x * right + y * down, x * down - y * right - 1j * self.field
        self._vector = self.field.view(np.float32).ravel()
        jacobian = np.array(motions, np.complex64).view(np.float32).reshape(4, -1)
        jacobian -= np.outer(jacobian @ self._vector, self._vector)
        self._solver = np.linalg.pinv(jacobian.T, rcond=1e-3)

    def fit(self, photo: Photo, poses: list[Pose], steps: int) -> list[Found]:
        """Climb from each pose to the nearest peak of the correlation, by Gauss-Newton steps."""
        best = [Found(0.0, pose) for pose in poses]
        radius = hypot(*self.shape) / 2
        for _ in range(steps + 1):
            checkpoint()
            seen = self._seen(photo, poses).view(np.float32).reshape(len(poses), -1)
            agreement = seen @ self._vector
            # Edges are about 1 long, so next to no edges at all is a score of next to 0.
            scores = agreement / np.maximum(np.linalg.norm(seen, axis=1), 1)
            for row, (score, pose) in enumerate(zip(scores.tolist(), poses, strict=True)):
                if score > best[row].score:
                    best[row] = Found(min(score, 1.0), pose)
            moves = -(seen @ self._solver.T) / np.maximum(agreement, 1)[:, None]
            shift, warp = moves.view(np.complex64).T
            # The linear model holds for about a sample.
            trust = 1 / np.maximum(1, np.maximum(abs(shift), abs(warp) * radius / 1.5))
            poses = [
                Pose(centre + step * self.pitch * complex(by), step * (1 + complex(change)))
                for (centre, step), by, change in zip(
                    poses, shift * trust, warp * trust, strict=True
                )
            ]
        return sorted(best, key=lambda found: -found.score)

    def _seen(self, photo: Photo, poses: list[Pose]) -> Field:
        grids = [Pose(centre, step * self.pitch) for centre, step in poses]
        return np.ascontiguousarray(photo.edges_at(grids, self.shape))


class Pattern:
    """All that is worked out once about a box of `size` (width + i height) at `pose`."""

    def __init__(self, photo: Photo, pose: Pose, size: complex) -> None:
        self.size = size
        self.coarse = Template(photo, pose, size, COARSE)
        self.fine = Template(photo, pose, size, FINE)
        self._stride = STRIDE / (hypot(*self.coarse.shape) / 2)
        count = ceil(2 * TURN / self._stride) | 1
        turns = (np.arange(count) - count // 2) * 2 * TURN / count
        self._headings = [pose.step * rect(1, turn) for turn in turns]
        self._turned = self._turned_edges(photo, pose)

    def search(self, photo: Photo, zooms: Iterable[float]) -> list[Found]:
        """The best distinct places, best first, at `SCALES` times any of `zooms`."""
        rungs = {
            rung
            for zoom in zooms
            for rung in range(
                *(round(log(zoom * end) / self._stride) + extra for extra, end in enumerate(SCALES))
            )
        }
        peaks = [
            peak
            for rung in sorted(rungs)
            for peak in self._peaks(photo, float(np.exp(rung * self._stride)))
        ]
        places = self._distinct(peaks, PLACES)
        if not places:
            return []
        rough = self.coarse.fit(photo, [place.pose for place in places], COARSE_STEPS)
        finalists = [place.pose for place in self._distinct(rough, FINALISTS)]
        return self._distinct(self.fine.fit(photo, finalists, FINE_STEPS), FINALISTS)

    def apart(self, one: Pose, other: Pose) -> bool:
        """Whether two poses are different answers, rather than one answer found twice."""
        shift = (other.centre - one.centre) / one.step
        moved = hypot(shift.real / self.size.real, shift.imag / self.size.imag)
        return moved + abs(other.step / one.step - 1) / 2 > 0.15

    def _distinct(self, places: list[Found], count: int) -> list[Found]:
        kept: list[Found] = []
        for place in sorted(places, key=lambda found: -found.score):
            if len(kept) < count and all(self.apart(other.pose, place.pose) for other in kept):
                kept.append(place)
        return kept

    def _turned_edges(self, photo: Photo, pose: Pose) -> Field:
        """(headings, H, W): the box as it would look at each heading, on an upright grid."""
        height, width = self.coarse.shape
        cos, sin = abs(pose.step.real), abs(pose.step.imag)
        shape = round(height * cos + width * sin), round(width * cos + height * sin)
        grids = [Pose(pose.centre, self.coarse.pitch * pose.step / to) for to in self._headings]
        within = np.array([grid(shape) / heading for heading in self._headings])
        inside = (abs(within.real) <= width / 2) & (abs(within.imag) <= height / 2)
        fields = photo.edges_at(grids, shape) * inside
        return fields / np.maximum(np.linalg.norm(fields, axis=(1, 2), keepdims=True), 1e-9)

    def _peaks(self, photo: Photo, scale: float) -> list[Found]:
        """The best few places for the box at one scale, with its centre anywhere in the photo."""
        from scipy import fft, ndimage

        checkpoint()
        pitch = self.coarse.pitch * scale
        _, height, width = self._turned.shape
        if photo.height < pitch * height / 2 or photo.width < pitch * width / 2:
            return []
        field = edges(photo.shrunk(pitch)[None])[0]
        rows, columns = field.shape
        padded = fft.next_fast_len(rows + height), fft.next_fast_len(columns + width)
        spectrum = fft.fft2(field, padded)
        top, left = (height - 1) // 2, (width - 1) // 2
        agreement = np.empty((len(self._turned), rows, columns), np.float32)
        for turned, out in zip(self._turned, agreement, strict=True):
            checkpoint()
            kernel = fft.fft(fft.fft(turned[::-1, ::-1].conj(), padded[0], axis=0), padded[1])
            kernel *= spectrum
            out[:] = fft.ifft2(kernel, overwrite_x=True).real[top:, left:][:rows, :columns]
        energy = ndimage.uniform_filter(abs(field) ** 2, (height, width), mode="constant")
        scores: Floats = agreement.max(axis=0) / np.sqrt(np.maximum(energy * height * width, 1))
        peaks = []
        for _ in range(PLACES // 2):
            row, column = divmod(int(scores.argmax()), columns)
            if scores[row, column] <= 0:
                break
            centre = complex(column + width % 2 / 2, row + height % 2 / 2) * pitch
            heading = self._headings[agreement[:, row, column].argmax()]
            peaks.append(Found(float(scores[row, column]), Pose(centre, heading * scale)))
            scores[max(0, row - 2) : row + 3, max(0, column - 2) : column + 3] = 0
        return peaks

"""Find a pattern in a photo: everywhere at a coarse scale, then precisely from the best peaks.

The box's edges are correlated with the whole photo by FFT, over a range of scales and rotations.
The best peaks are refined by Gauss-Newton steps in shift, scale and rotation, coarsely and then
finely. Each is scored as deformable parts, so that a change of expression or view loses little.
"""

from cmath import rect
from collections.abc import Iterable
from itertools import product
from math import ceil, exp, hypot, log, radians

import numpy as np

from patchlens.core.arrays import Floats, Ints
from patchlens.core.prepare.align_edges import Field, Pose, Pyramid, edges, grid
from patchlens.core.prepare.align_template import DeformableParts, Location, Template
from patchlens.core.progress import checkpoint

MIN_SCALE, MAX_SCALE = 0.7, 1.5
MAX_ROTATION = radians(15)
COARSE, FINE = 22, 48  # samples along the side of a square box
STRIDE = 1.7  # coarse samples that a box's corner moves between neighbouring scales or turns
# Kept from each scale, from all scales, and for the fine fit.
PEAKS, CANDIDATES, FINALISTS = 6, 16, 12
COARSE_STEPS, FINE_STEPS = 3, 3
# Two candidates closer than this fraction of the box are duplicates.
DUPLICATE_DISTANCE = 0.15
# A candidate nearer than this to the best lies on the same object, and is no runner-up.
OVERLAP_DISTANCE = 0.45
FINEST_PITCH = 0.4  # pixels between coarse samples, below which the object is too small to find
TILE = 256


class Pattern:
    """The templates and kernels of a box of `size` (width + i height) at `pose`."""

    def __init__(self, photo: Pyramid, pose: Pose, size: complex) -> None:
        self.size = size
        self._coarse = Template(photo, pose, size, COARSE)
        self._fine = Template(photo, pose, size, FINE)
        self._parts = DeformableParts(self._fine)
        self._stride = STRIDE / self._coarse.radius
        count = ceil(2 * MAX_ROTATION / self._stride) // 2 * 2 + 1  # odd, to include no rotation
        turns = (np.arange(count) - count // 2) * 2 * MAX_ROTATION / count
        self._rotations = [pose.step * rect(1, turn) for turn in turns]
        self._kernels = self._turned_edges(photo, pose)

    def search(self, photo: Pyramid, zooms: Iterable[float]) -> list[Location]:
        """The best candidate, then the runners-up by score, at scales around each zoom."""
        levels: set[int] = set()
        for zoom in zooms:
            first, last = (round(log(zoom * end) / self._stride) for end in (MIN_SCALE, MAX_SCALE))
            levels.update(range(first, last + 1))
        scales = [exp(level * self._stride) for level in sorted(levels)]
        peaks = [peak for scale in scales for peak in self._peaks(photo, scale)]
        if not peaks:
            return []
        rough = self._coarse.fit(photo, self._distinct(peaks, CANDIDATES), COARSE_STEPS)
        exact = self._fine.fit(photo, self._distinct(rough, FINALISTS), FINE_STEPS)
        scored = self._parts.score(photo, [found.pose for found in exact])
        best, *others = self._distinct(scored, FINALISTS)
        best = best._replace(pose=self._fine.fit(photo, [best], FINE_STEPS)[0].pose)
        return [best, *(each for each in others if self._distance(best, each) > OVERLAP_DISTANCE)]

    def _distinct(self, candidates: list[Location], count: int) -> list[Location]:
        kept: list[Location] = []
        for candidate in sorted(candidates, key=lambda found: -found.score):
            if len(kept) < count and all(
                self._distance(other, candidate) > DUPLICATE_DISTANCE for other in kept
            ):
                kept.append(candidate)
        return kept

    def _distance(self, one: Location, other: Location) -> float:
        """How far two candidates differ in position and size, as a fraction of the box."""
        # Rotation is ignored, because a round object matches at every angle.
        shift = (other.pose.centre - one.pose.centre) / one.pose.step
        moved = hypot(shift.real / self.size.real, shift.imag / self.size.imag)
        return moved + abs(log(abs(other.pose.step / one.pose.step))) / 2

    def _turned_edges(self, photo: Pyramid, pose: Pose) -> Field:
        """(rotations, H, W): the box as it would look at each rotation, on an upright grid."""
        height, width = self._coarse.shape
        cos, sin = abs(pose.step.real), abs(pose.step.imag)
        shape = round(height * cos + width * sin), round(width * cos + height * sin)
        grids = [Pose(pose.centre, self._coarse.pitch * pose.step / to) for to in self._rotations]
        within = np.array([grid(shape) / rotation for rotation in self._rotations])
        inside = (abs(within.real) <= width / 2) & (abs(within.imag) <= height / 2)
        fields = photo.edges_at(grids, shape) * inside
        return fields / np.maximum(np.linalg.norm(fields, axis=(1, 2), keepdims=True), 1)

    def _peaks(self, photo: Pyramid, scale: float) -> list[Location]:
        """The best few locations for the box at one scale, centred anywhere in the photo."""
        checkpoint()
        pitch = self._coarse.pitch * scale
        _, height, width = self._kernels.shape
        has_room = photo.height >= pitch * height / 2 and photo.width >= pitch * width / 2
        if pitch < FINEST_PITCH or not has_room:
            return []
        scores, rotations = correlate(edges(photo.shrunk(pitch)[None])[0], self._kernels)
        peaks = []
        for _ in range(PEAKS):
            row, column = divmod(int(scores.argmax()), scores.shape[1])
            if scores[row, column] <= 0:
                break
            centre = complex(column + width % 2 / 2, row + height % 2 / 2) * pitch
            step = self._rotations[rotations[row, column]] * scale
            peaks.append(Location(float(scores[row, column]), Pose(centre, step)))
            scores[max(0, row - 2) : row + 3, max(0, column - 2) : column + 3] = 0
        return peaks


def correlate(field: Field, kernels: Field) -> tuple[Floats, Ints]:
    """At each sample, the best normalised correlation with a kernel centred there, and which one.

    field : (H, W), taken as zero beyond its border
    kernels : (K, h, w), each of length 1, centred at (h // 2, w // 2)
    """
    from scipy import fft, ndimage

    _, height, width = kernels.shape
    padded = np.pad(field, [(side // 2, (side - 1) // 2) for side in (height, width)])
    # Overlapping tiles stay in the cache, and reuse the kernels' spectra.
    tile = [fft.next_fast_len(min(side, TILE)) for side in padded.shape]
    spectra = fft.fft(fft.fft(kernels, tile[0], axis=1), tile[1]).conj()
    rows, columns = tile[0] - height + 1, tile[1] - width + 1
    best, which = np.zeros(field.shape, np.float32), np.zeros(field.shape, np.uint8)
    for top, left in product(range(0, len(field), rows), range(0, field.shape[1], columns)):
        checkpoint()
        spectrum = fft.fft2(padded[top : top + tile[0], left : left + tile[1]], tile)
        part = np.s_[top : top + rows, left : left + columns]
        for index, agreement in enumerate(fft.ifft2(spectra * spectrum, overwrite_x=True).real):
            agreement = agreement[: best[part].shape[0], : best[part].shape[1]]
            np.copyto(which[part], index, where=agreement > best[part])
            np.maximum(best[part], agreement, out=best[part])
    energy = ndimage.uniform_filter(abs(field) ** 2, (height, width), mode="constant")
    return best / np.sqrt(np.maximum(energy * (height * width), 1)), which

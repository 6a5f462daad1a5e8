"""Harder conditions to try a method under: few training pictures, noise and misalignment."""

from dataclasses import dataclass

import numpy as np

from patchlens.core.arrays import Floats, Ints, Labels, batches
from patchlens.core.base.scheme import Caveat
from patchlens.core.progress import track
from patchlens.core.settings import Setting, check_settings
from patchlens.core.text import counted


@dataclass(frozen=True)
class Conditions:
    per_class: int | None = Setting(
        "Pictures per class", "Train on this many of each class.", int, 1, words={"all": None}
    ).field(None)
    draw: int = Setting(
        "Draw", "Which random choice of training pictures to take.", int, 0, 2**31 - 1
    ).field(0)
    noise: float = Setting(
        "Noise", "Standard deviation of the noise added to each pixel; white is 1.", float, 0, 1
    ).field(0.0)
    shift: int = Setting(
        "Misalignment", "Move each picture at random by up to this many pixels.", int, 0, 32
    ).field(0)

    def __post_init__(self) -> None:
        check_settings(self)

    @property
    def caveats(self) -> list[Caveat]:
        """Those that a figure measured under these conditions carries."""
        every = Caveat("per_class", self.per_class or 0), Caveat("noise", value=self.noise)
        return [each for each in (*every, Caveat("shifts", self.shift)) if each.count or each.value]

    @property
    def caption(self) -> str:
        """What `degrade` does to the pictures, or "" if nothing."""
        parts = [f"noise of σ = {self.noise:g}"] if self.noise else []
        if self.shift:
            parts.append(f"shifts of up to {counted(self.shift, 'pixel')}")
        return " and ".join(parts)


def draw_rows(labels: Labels, rows: Ints, conditions: Conditions) -> Ints:
    """`per_class` of `rows` from each class (all of a smaller class), ascending.

    labels : (N,), of the whole set that `rows` index
    """
    if conditions.per_class is None or not len(rows):
        return rows
    rng, own = np.random.default_rng(conditions.draw), labels[rows]
    drawn = [rng.permutation(rows[own == each])[: conditions.per_class] for each in np.unique(own)]
    return np.sort(np.concatenate(drawn))


def degrade(images: Floats, conditions: Conditions, seed: int = 0, white: float = 1.0) -> Floats:
    """The pictures, each moved and then given noise, within 0..`white`. `draw` has no effect."""
    if not conditions.noise and not conditions.shift:
        return images
    rng = np.random.default_rng(seed)
    count, height, width = images.shape[:3]
    moves = rng.integers(-conditions.shift, conditions.shift, (2, count, 1), endpoint=True)
    degraded = np.empty_like(images)
    for part in track(batches(count, 4 * height * width), "Adding noise and shifts"):
        # The border is repeated: a black edge would be a feature of its own.
        down = np.clip(np.arange(height) - moves[0, part], 0, height - 1)
        across = np.clip(np.arange(width) - moves[1, part], 0, width - 1)
        moved = images[np.arange(count)[part, None, None], down[:, :, None], across[:, None, :]]
        if conditions.noise:
            moved += conditions.noise * white * rng.standard_normal(moved.shape, dtype=np.float32)
            np.clip(moved, 0, white, out=moved)
        degraded[part] = moved
    return degraded

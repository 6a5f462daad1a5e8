"""Pictures as a screen needs them."""

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Floats

DIM = 0.25  # 14 bits stored in 16 never get brighter than this


def white_level(images: Floats) -> float:
    """1, or the brightest value of a set that uses only the dark end of its range."""
    if images[:1].max(initial=0) > DIM:  # nearly always, and then one picture is enough to tell
        return 1.0
    brightest = float(images.max(initial=0))
    return brightest if 0 < brightest <= DIM else 1.0


def to_bytes(images: Floats, white: float = 1.0) -> NDArray[np.uint8]:
    """Pictures of any shape as levels from 0 to 255, with `white` at 255."""
    return (np.clip(images / white, 0, 1) * 255 + 0.5).astype(np.uint8, order="C")

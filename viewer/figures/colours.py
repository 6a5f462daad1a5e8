"""The colours of screen and paper. They are Okabe and Ito's, safe for colour-blind readers."""

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Floats

Bytes = NDArray[np.uint8]

ORANGE, BLUE, GREEN, PINK = "#D55E00", "#0072B2", "#009E73", "#CC79A7"
SKY, AMBER, YELLOW, GREY = "#56B4E9", "#E69F00", "#F0E442", "#858585"
SERIES = (BLUE, ORANGE, GREEN, PINK, SKY, AMBER, GREY)

FOR, AGAINST = ORANGE, BLUE  # a class, wherever one is set against others
FOR_ON_PICTURE, AGAINST_ON_PICTURE = "#FF9D45", "#62C1FF"  # lighter, to stand out on a photo
HALO = "#000000"  # behind lines and numbers on a photo
NEUTRAL = "#A3A3A3"

TINT_OPACITY = 180  # of 255
USUAL_TINT = 0.25  # the most that the median of some evidence gets, of the full tint
OVERLAY_OPACITY = 80  # per cent: on paper, and in the window until it is changed there

_HALF = 127


def rgb(colour: str) -> Bytes:
    return np.frombuffer(bytes.fromhex(colour[1:]), np.uint8)


def _ramp(colours: tuple[str, ...]) -> Bytes:
    """An odd number of shades, so that one of them lies exactly in the middle."""
    stops = np.array([rgb(colour) for colour in colours])
    places = np.linspace(-_HALF, _HALF, len(colours))
    shades = [np.interp(np.arange(-_HALF, _HALF + 1), places, part) for part in stops.T]
    return np.stack(shades, axis=1).round().astype(np.uint8)


# It grows lighter from end to end, so that a weight's sign can still be read in grey.
DIVERGING = _ramp(("#071D49", "#174C96", "#4A80BC", NEUTRAL, "#EBAE68", "#FFD685", "#FFFBE0"))
SEQUENTIAL = _ramp(("#FFFFFF", "#9CCBE8", BLUE, "#053061"))
# These are about equally light, so that a picture under them keeps its own light and shade.
_TINTS = _ramp(("#1E9BFF", "#B4B4B4", "#FF6E28"))
# The colour bar of `tint`, in RGBA. It is drawn over NEUTRAL, as the tint is over a picture.
TINT_RAMP = np.insert(_TINTS, 3, TINT_OPACITY, axis=1)


def shades(values: Floats, limit: float, ramp: Bytes = DIVERGING) -> Bytes:
    """(..., 3) colours for values from -limit to limit. Zero is NEUTRAL."""
    steps = np.rint(values / (limit or 1.0) * _HALF).clip(-_HALF, _HALF)
    return ramp.take(steps.astype(np.intp) + _HALF, axis=0)


def tint(values: Floats, limit: float) -> Bytes:
    """(..., 4) RGBA to lay over a grey picture. The hue is the value's, whatever lies beneath."""
    return shades(values, limit, TINT_RAMP)


def steepened(values: Floats, limit: float) -> Bytes:
    """TINT_RAMP, paler in its middle if most values are strong, so that their peak stands out.

    A network's evidence is often spread over the whole picture.
    """
    usual = np.clip(np.median(np.abs(values)) / (limit or 1.0), USUAL_TINT, 0.9)
    places = np.linspace(-1, 1, len(TINT_RAMP))
    return tint(np.sign(places) * np.abs(places) ** (np.log(USUAL_TINT) / np.log(usual)), 1)


def shade(value: float, limit: float) -> str:
    return "#" + shades(np.array([value]), limit).tobytes().hex()

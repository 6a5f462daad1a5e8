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

USUAL_OPACITY, STEEPEST = 0.25, 4  # of a tint at its median, and the largest power to reach that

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


def shades(values: Floats, limit: float) -> Bytes:
    """(..., 3) colours for values from -limit to limit. Zero is NEUTRAL."""
    steps = np.rint(values / (limit or 1.0) * _HALF).clip(-_HALF, _HALF)
    return DIVERGING.take(steps.astype(np.intp) + _HALF, axis=0)


def tint(values: Floats, limit: float) -> Bytes:
    """(..., 4) RGBA to lay over a picture: clear at zero, and nearly opaque at ±limit."""
    fractions = values / (limit or 1.0)
    return _tint(fractions, _steepness(fractions))


def tint_ramp(values: Floats | None = None, limit: float = 1.0) -> Bytes:
    """The colour bar of `tint(values, limit)`, as it looks on a grey picture."""
    steepness = 1.0 if values is None else _steepness(values / (limit or 1.0))
    [tinted] = _tint(np.linspace(-1, 1, len(DIVERGING))[None], steepness)
    opacity = tinted[:, 3:] / 255
    return (opacity * tinted[:, :3] + (1 - opacity) * rgb(NEUTRAL)).astype(np.uint8)


def _tint(fractions: Floats, steepness: float) -> Bytes:
    strength = np.minimum(np.abs(fractions), 1)
    colour = shades(np.sign(fractions) * (0.4 + 0.35 * strength), 1)
    return np.dstack([colour, (225 * strength**steepness).astype(np.uint8)])


def _steepness(fractions: Floats) -> float:
    # A network's evidence is spread over all cells. It must not hide the picture, nor its own peak.
    usual = np.clip(np.median(np.abs(fractions)), 1e-6, 0.99)
    return float(np.clip(np.log(USUAL_OPACITY) / np.log(usual), 0.75, STEEPEST))


def shade(value: float, limit: float) -> str:
    return "#" + shades(np.array([value]), limit).tobytes().hex()

"""The fine detail of pictures, by which they are compared.

Raw pixels correlate wherever light and background agree. Local contrast does not depend on the
exposure, and gives faint texture nearly the same weight as a strong outline.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Floats, area_means, batches, gaussian, to_grey
from patchlens.core.base.pictures import as_pictures
from patchlens.core.progress import checkpoint

SIDE = 32  # every picture is compared as a square, so that a turned copy has the same shape
MIDDLE = (SIDE - 1) / 2
# Standard deviations of Gaussian blurs, in pixels of that square.
NOISE_SIGMA, TEXTURE_SIGMA, BACKGROUND_SIGMA, CONTRAST_SIGMA = 0.6, 0.9, 1.5, 2.0
CONTRAST_FLOOR = 0.03  # of a picture's mean energy: flatter places are not amplified further
# (SIDE, SIDE) a blur along one axis, and its first and second derivatives.
SMOOTH = gaussian(SIDE, SIDE, TEXTURE_SIGMA)
_PADDED = np.pad(SMOOTH, ((1, 1), (0, 0)), "edge")
SLOPE, CURVE = (_PADDED[2:] - _PADDED[:-2]) / 2, np.diff(_PADDED, 2, axis=0)


def thumbnails(images: Floats) -> Floats:
    """(N, SIDE, SIDE) grey squares, each stretched to 0..1. A blank picture is all 0."""
    count, height, width = images.shape[:3]
    squares = np.empty((count, SIDE, SIDE), np.float32)
    for rows in batches(count, 8 * max(height * width, SIDE**2)):
        checkpoint()
        # Scaled first, so that huge or tiny values neither overflow nor vanish in single precision.
        scale = float(np.abs(images[rows]).max()) or 1
        grey = to_grey(as_pictures(images[rows] / scale)).astype(np.float32)
        grey -= grey.min(axis=(1, 2), keepdims=True)
        grey /= np.maximum(grey.max(axis=(1, 2), keepdims=True), 1e-12)
        squares[rows] = area_means(grey, (SIDE, SIDE))
    return squares


def local_contrast(squares: Floats) -> Floats:
    """(N, SIDE, SIDE) edges, lines and spots, by which pictures are registered."""
    return _equalised(blurred(squares, NOISE_SIGMA) - blurred(squares, BACKGROUND_SIGMA))


def texture(squares: Floats) -> Floats:
    """(N, SIDE, SIDE) spots, corners and grain, by which registered pictures are compared.

    This is the determinant of the Hessian, which is zero along a straight edge or line. Any two
    outlines can be made to agree, so they say little about whether two pictures show one object.
    """
    rows = squares.reshape(-1, SIDE)
    yy, xy, xx = (
        down @ (rows @ across.T).reshape(squares.shape)
        for down, across in ((CURVE, SMOOTH), (SLOPE, SLOPE), (SMOOTH, CURVE))
    )
    # Dividing by the Hessian's norm makes the result proportional to the contrast.
    return _equalised((xx * yy - xy**2) / np.sqrt(xx**2 + yy**2 + 2 * xy**2 + 1e-12))


def _equalised(detail: Floats) -> Floats:
    """At about unit strength wherever there is any detail, and zero where the picture is flat."""
    energy = blurred(detail**2, CONTRAST_SIGMA)
    floor = CONTRAST_FLOOR * energy.mean(axis=(1, 2), keepdims=True) + 1e-9
    return detail / np.sqrt(energy + floor)


def blurred(maps: Floats, sigma: float) -> Floats:
    blur = gaussian(SIDE, SIDE, sigma)
    return blur @ (maps.reshape(-1, SIDE) @ blur.T).reshape(maps.shape)


def sampled(maps: Floats, points: Floats) -> Floats:
    """(P, M) bilinear values of (P, SIDE, SIDE) maps at (P, 2, M) offsets from their middle."""
    points = (points + MIDDLE).clip(0, SIDE - 1.001)
    corners = np.floor(points)
    down, across = (points - corners).transpose(1, 0, 2)
    starts = np.arange(len(maps))[:, None] * SIDE**2
    index = starts + (corners[:, 0] * SIDE + corners[:, 1]).astype(np.int32)
    a, b, c, d = (maps.ravel()[step:].take(index) for step in (0, 1, SIDE, SIDE + 1))
    top = a + across * (b - a)
    return top + down * (c + across * (d - c) - top)


def unit_rows(values: NDArray[Any]) -> NDArray[Any]:
    """Each row at length 1. A row of zeros stays so."""
    flat = values.reshape(len(values), -1)
    length = np.sqrt(np.vecdot(flat, flat).real)[:, None]
    return (flat / np.maximum(length, 1e-6)).reshape(values.shape)

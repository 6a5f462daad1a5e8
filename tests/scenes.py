"""Photos with a known answer, made from scikit-image's sample pictures."""

from cmath import rect
from functools import cache
from math import radians

import numpy as np
import skimage.data
from scipy import ndimage
from skimage.color import rgb2gray

from patchlens.core.prepare.box import Box

# A sample picture, and the box around something in it.
THINGS = {
    "face": ("astronaut", Box(175, 70, 100, 110)),
    "badge": ("astronaut", Box(130, 315, 80, 80)),
    "camera": ("camera", Box(235, 125, 95, 65)),
    "man": ("camera", Box(110, 60, 240, 330)),
    "eye": ("chelsea", Box(135, 85, 75, 60)),
    "spoon": ("coffee", Box(315, 225, 95, 110)),
    "rocket": ("rocket", Box(300, 125, 45, 200)),
    "words": ("page", Box(5, 10, 170, 28)),
}


@cache
def sample(name):
    picture = getattr(skimage.data, name)()
    return (rgb2gray(picture) if picture.ndim == 3 else picture / 255).astype(np.float32)


def centre(box):
    return complex(box.x + box.width / 2, box.y + box.height / 2)


def corners(box):
    offsets = np.array([complex(x * box.width, y * box.height) for x in (-1, 1) for y in (-1, 1)])
    return centre(box) + offsets / 2 * rect(1, radians(box.angle))


def miss(found, true):
    """The distance between the worst pair of corners, as a share of the true box's diagonal."""
    return abs(corners(found) - corners(true)).max() / np.hypot(true.width, true.height)


def moved(picture, box, to, scale=1.0, turn=0.0, shape=None):
    """(photo, true box): the picture scaled and turned, with the box centred at `to`."""
    rows, columns = np.indices(shape or picture.shape) + 0.5
    source = (columns + 1j * rows - to) / rect(scale, radians(turn)) + centre(box)
    photo = ndimage.map_coordinates(
        picture, [source.imag - 0.5, source.real - 0.5], order=1, cval=picture.mean()
    )
    width, height = box.width * scale, box.height * scale
    return photo, Box(to.real - width / 2, to.imag - height / 2, width, height, box.angle + turn)


def relit(photo, rng, noise=0.02):
    """The photo with another tone curve, light from one side, and noise."""
    side = np.linspace(*rng.permutation([0.3, 1.0]), photo.shape[1])
    lit = photo ** rng.uniform(0.5, 2) * side
    return (lit + rng.normal(0, noise, photo.shape)).clip(0, 1).astype(np.float32)


def scene(thing, rng):
    """(photo, true box): a thing at a random place, scale and turn, in other light."""
    name, box = THINGS[thing]
    height, width = sample(name).shape
    to = complex(rng.uniform(0.35, 0.65) * width, rng.uniform(0.35, 0.65) * height)
    scale = np.exp(rng.uniform(np.log(0.7), np.log(1.5)))
    photo, true = moved(sample(name), box, to, scale, rng.uniform(-15, 15))
    return relit(photo, rng), true

"""Photos in which the patterns of `tests.pictures` lie at known places."""

import numpy as np

from patchlens.core.prepare.box import Box
from tests.pictures import patterned, write_folder

BOX = Box(30, 30, 24, 32)  # in the first photo of each class: 0.png and 3.png


def photo_of(picture, x, y):
    photo = np.full((96, 96), 0.5)
    photo[y : y + 32, x : x + 24] = picture.repeat(2, axis=0).repeat(2, axis=1)
    return photo


def write_photos(folder):
    images, labels = patterned(2, 3, noise=0.03)
    places = [(30, 30), (10, 50), (60, 8)] * 2
    photos = [photo_of(image, *place) for image, place in zip(images, places, strict=True)]
    return write_folder(folder, photos, labels)

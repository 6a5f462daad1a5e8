"""The pictures' own values as features: grey, as in both papers, or red, green and blue."""

import numpy as np

from patchlens.core.arrays import Bools, Floats, to_grey
from patchlens.core.base.batch import Batch
from patchlens.core.features.extractor import Channel, Extractor


class Pixels(Extractor):
    title = "grey pixels"
    label = "Grey pixels"
    help = "Train on grey pixels, as the papers do."
    channels = (Channel("grey"),)

    def extract(self, pictures: Batch, mask: Bools | None) -> Floats:
        return _blanked(to_grey(pictures.pixels)[:, None], mask)


class Colour(Extractor):
    title = "colour"
    label = "Colour"
    help = "Train on red, green and blue."
    channels = Channel("red"), Channel("green"), Channel("blue")
    uses_colour = True

    def extract(self, pictures: Batch, mask: Bools | None) -> Floats:
        pixels = pictures.pixels
        if pixels.ndim == 3:
            return _blanked(np.repeat(pixels[:, None], 3, axis=1), mask)
        return _blanked(np.ascontiguousarray(np.moveaxis(pixels, 3, 1)), mask)


def _blanked(maps: Floats, mask: Bools | None) -> Floats:
    return maps if mask is None else np.where(mask, 0, maps)


PIXELS = Pixels()

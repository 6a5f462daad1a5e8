"""The pictures' own values as features: grey, as in both papers, or red, green and blue."""

import numpy as np

from patchlens.core.arrays import Bools, Floats, to_grey
from patchlens.core.features.extractor import Channel, Extractor


class Pixels(Extractor):
    title = "grey pixels"
    label = "Pixels"
    help = "Train on grey pixels, as the papers do."
    channels = (Channel("grey"),)

    def extract(self, pictures: Floats, mask: Bools | None) -> Floats:
        return _blanked(to_grey(np.asarray(pictures))[:, None], mask)


class Colour(Extractor):
    title = "colour"
    label = "Colour"
    help = "Train on red, green and blue."
    channels = Channel("red"), Channel("green"), Channel("blue")
    uses_colour = True

    def extract(self, pictures: Floats, mask: Bools | None) -> Floats:
        if pictures.ndim == 3:
            return _blanked(np.repeat(pictures[:, None], 3, axis=1), mask)
        return _blanked(np.ascontiguousarray(np.moveaxis(pictures, 3, 1)), mask)


def _blanked(maps: Floats, mask: Bools | None) -> Floats:
    return maps if mask is None else np.where(mask, 0, maps)


PIXELS = Pixels()

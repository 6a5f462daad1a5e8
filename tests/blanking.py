"""Whether evidence lies where the decision is made: what blanking parts of a picture costs."""

import numpy as np

from patchlens.core.features.network.encoder import CELLS
from patchlens.core.features.network.extractor import BLANK
from patchlens.core.features.network.specification import GRID, PATCH
from patchlens.core.features.network.tokens import stretched

SIDE = GRID * PATCH


def as_the_network_sees(images):
    """uint8 `images` at the network's size, where a cell is a square of whole patches.

    Blanked at a smaller size, a cell would bleed into its neighbours when the picture is enlarged.
    """
    enlarged = np.array([stretched(image / 255, (SIDE, SIDE)) for image in images])
    return enlarged.reshape(len(images), SIDE, SIDE, *images.shape[3:])


def blanking_costs(model, pictures, labels):
    """The mean fall of the true class's score when a quarter of the cells gets a mask's grey:
    the strongest, that shape moved at random, random cells.
    """
    side, falls = SIDE // CELLS, []
    for seed, (picture, label) in enumerate(zip(pictures, labels, strict=True)):
        why, rng = model.explain(picture, label), np.random.default_rng(seed)
        random = rng.permutation(CELLS**2)
        evidence = why.evidence.reshape(CELLS, side, CELLS, side).sum(axis=(1, 3)).ravel()
        strongest = _first_quarter(random[np.argsort(-evidence[random], kind="stable")])
        moved = np.roll(strongest, rng.integers(0, CELLS, 2), (0, 1))
        for quarter in strongest, moved, _first_quarter(random):
            blanked = picture.copy()
            blanked[quarter.repeat(side, 0).repeat(side, 1)] = BLANK
            falls.append(why.score - model.explain(blanked, label).score)
    return np.reshape(falls, (-1, 3)).mean(axis=0)


def _first_quarter(order):
    return (np.argsort(order) < CELLS**2 // 4).reshape(CELLS, CELLS)

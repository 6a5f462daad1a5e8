"""Whether evidence lies where the decision is made: what blanking parts of a picture costs."""

import numpy as np

CELLS = 8


def blanking_costs(model, images, labels):
    """The mean fall of the true class's score in uint8 `images`, when a quarter of the cells is
    replaced by the mean training picture: the strongest, that shape moved at random, random cells.

    Random cells cut more edges into a picture than a compact shape does, which costs by itself.
    """
    rows, cols = (np.arange(length) * CELLS // length for length in model.shape_)
    cells, falls = CELLS * rows[:, None] + cols, []
    for seed, (image, label) in enumerate(zip(images, labels, strict=True)):
        why, rng = model.explain(image, label), np.random.default_rng(seed)
        random = rng.permutation(CELLS**2)
        evidence = np.bincount(cells.ravel(), why.evidence.ravel())
        strongest = _first_quarter(random[np.argsort(-evidence[random], kind="stable")])
        moved = np.roll(strongest, rng.integers(0, CELLS, 2), (0, 1))
        for quarter in strongest, moved, _first_quarter(random):
            blanked, is_blank = image.copy(), quarter.ravel()[cells]
            blanked[is_blank] = 255 * model.mean_picture_[is_blank]
            falls.append(why.score - model.explain(blanked, label).score)
    return np.reshape(falls, (-1, 3)).mean(axis=0)


def _first_quarter(order):
    return (np.argsort(order) < CELLS**2 // 4).reshape(CELLS, CELLS)

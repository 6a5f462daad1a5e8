"""Whether evidence lies where the decision is made: what blanking parts of a picture costs."""

import numpy as np

CELLS = 8
QUARTER = CELLS**2 // 4


def cell_numbers(shape):
    """(H, W): the cell of each pixel."""
    rows, cols = (np.arange(length) * CELLS // length for length in shape)
    return CELLS * rows[:, None] + cols


def blanking_costs(model, images, labels):
    """The mean fall of the true class's score when the strongest quarter of a picture's cells is
    blanked with the picture's mean colour, and the same for a random quarter.
    """
    cells, falls = cell_numbers(model.shape_), []
    for seed, (image, label) in enumerate(zip(images, labels, strict=True)):
        why = model.explain(image, label)
        strongest = np.argsort(-np.bincount(cells.ravel(), why.evidence.ravel()))
        scores = []
        for order in strongest, np.random.default_rng(seed).permutation(CELLS**2):
            blanked = np.array(image)
            blanked[np.isin(cells, order[:QUARTER])] = image.mean(axis=(0, 1))
            scores.append(model.explain(blanked, label).score)
        falls.append(why.score - np.array(scores))
    return np.mean(falls, axis=0)

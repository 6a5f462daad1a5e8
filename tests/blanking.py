"""Whether evidence lies where the decision is made: what blanking parts of a picture costs."""

import numpy as np

CELLS = 8
QUARTER = CELLS**2 // 4


def blanking_costs(model, images, labels):
    """The mean fall of the true class's score in uint8 `images`, when the strongest quarter of the
    cells is replaced by the mean training picture, and when a random quarter is.
    """
    rows, cols = (np.arange(length) * CELLS // length for length in model.shape_)
    cells, falls = CELLS * rows[:, None] + cols, []
    for seed, (image, label) in enumerate(zip(images, labels, strict=True)):
        why, scores = model.explain(image, label), []
        random = np.random.default_rng(seed).permutation(CELLS**2)
        evidence = np.bincount(cells.ravel(), why.evidence.ravel())
        for order in random[np.argsort(-evidence[random], kind="stable")], random:
            blanked, is_blank = image.copy(), np.isin(cells, order[:QUARTER])
            blanked[is_blank] = 255 * model.mean_picture_[is_blank]
            scores.append(model.explain(blanked, label).score)
        falls.append(why.score - np.array(scores))
    return np.mean(falls, axis=0)

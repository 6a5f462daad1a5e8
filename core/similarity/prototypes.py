"""Which training pictures become prototypes. Distance is one minus the pictures' correlation."""

from collections.abc import Callable

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints, evenly
from patchlens.core.base.batch import Batch
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.errors import InputError
from patchlens.core.features.pixels import PIXELS
from patchlens.core.progress import checkpoint, track
from patchlens.core.settings import Setting, words
from patchlens.core.similarity.correlation import magnitudes, rounding, standardise

# A class is sampled down to this many pixels in all, and to this many pictures for k-medoids,
# which compares every pair.
SAMPLE_VALUES = 1 << 24
MEDOID_SAMPLE = 600


def whole_pictures(pictures: Batch | Floats, mask: Bools | None) -> Floats:
    """(N, unmasked pixels): standardised grey pictures, whose products are their correlations."""
    rows = PIXELS.maps(pictures, mask).reshape(len(pictures), -1)
    if mask is not None:
        rows = rows.compress(~np.ravel(mask), axis=1)
    return standardise(rows / magnitudes(rows)[:, None])


def k_centres(pictures: Floats, count: int) -> Ints:
    """The most central picture, then again and again the one farthest from those chosen."""
    chosen = [_most_central(pictures)]
    nearest = np.full(len(pictures), -np.inf)
    while len(chosen) < count:
        checkpoint()
        nearest = np.maximum(nearest, pictures @ pictures[chosen[-1]])
        nearest[chosen[-1]] = np.inf
        chosen.append(int(nearest.argmin()))
    return np.array(chosen)


def k_medoids(pictures: Floats, count: int) -> Ints:
    """Pictures that lie close to the rest: chosen greedily, then exchanged while that helps."""
    sample = evenly(np.arange(len(pictures)), max(MEDOID_SAMPLE, count))
    pictures = pictures[sample]
    alike = pictures @ pictures.T

    def totals_with(others: list[int]) -> Floats:
        """For each picture as a further medoid, the sum of all correlations to the nearest one."""
        checkpoint()
        totals = np.maximum(alike, alike[others].max(axis=0, initial=-1)).sum(axis=1, dtype=float)
        totals[others] = -np.inf
        return totals

    chosen: list[int] = []
    while len(chosen) < count:
        chosen.append(int(totals_with(chosen).argmax()))
    improved = True
    while improved:
        improved = False
        for index in range(count):
            totals = totals_with(chosen[:index] + chosen[index + 1 :])
            if totals.max() > totals[chosen[index]] + len(alike) * rounding(alike):
                chosen[index], improved = int(totals.argmax()), True
    return sample[chosen]


def _most_central(pictures: Floats) -> int:
    """The first picture with the highest mean correlation to all; two pictures always tie."""
    closeness = pictures @ pictures.mean(axis=0)
    return int((closeness >= closeness.max() - rounding(pictures)).argmax())


CHOICES: dict[str, Callable[[Floats, int], Ints]] = {"k-centres": k_centres, "k-medoids": k_medoids}

PROTOTYPE_COUNT = Setting(
    "Prototypes per class", "How many pictures of each class the others are compared with.", int, 1
)
TRAINING_ROW = Setting("Prototype", "A row of the training set.", int)
PROTOTYPE_CHOICE = Setting(
    "Prototype choice",
    "k-centres covers a class, including its unusual pictures; k-medoids takes typical ones.",
    words=words(*CHOICES),
)


def choose_prototypes(
    training: TrainingSet,
    eligible: Ints,
    count: int,
    choice: str,
    vectors: Callable[[Batch], Floats],
) -> Ints:
    """Of the `eligible` training rows, `count` for each class in turn, or as many as it has.

    vectors : turns pictures into rows whose products are their correlations
    """
    limit = max(count, SAMPLE_VALUES // training.pictures.pixels[0].size)
    chosen = []
    for code, label in enumerate(track(training.classes.tolist(), "Choosing prototypes")):
        rows = evenly(eligible[training.codes[eligible] == code], limit)
        if not len(rows):
            raise InputError(
                f"The pictures of class {label!r} are blank wherever they are compared, so none "
                "can be a prototype. Add pictures that show something, or leave the class out."
            )
        pictures = vectors(training.pictures[rows])
        chosen.append(rows[CHOICES[choice](pictures, min(count, len(rows)))])
    return np.concatenate(chosen)


def given_prototypes(training: TrainingSet, prototypes: object) -> Ints:
    """The training rows that a person named, by class, and within a class in the order given."""
    rows, count = np.asarray(prototypes, dtype=object), len(training.codes)
    is_list = rows.ndim == 1 and len(rows) and all(map(TRAINING_ROW.accepts, rows))
    if not is_list or rows.max() >= count or len(set(rows)) < len(rows):
        raise InputError(
            f"prototypes must list one or more different training rows from 0 to {count - 1}."
        )
    rows = rows.astype(np.intp)
    return rows[np.argsort(training.codes[rows], kind="stable")]

"""A set as an inspector sees it: one class is good, and all the others are defective."""

from dataclasses import replace

import numpy as np

from patchlens.core.arrays import Floats
from patchlens.core.data.dataset import Dataset
from patchlens.core.data.vocabulary import GOOD, is_defect_name, is_good_name
from patchlens.core.errors import InputError
from patchlens.core.evaluation.measurement import Measurement
from patchlens.core.evaluation.rates import Rate
from patchlens.core.progress import track
from patchlens.core.similarity.one_class.classes import good_and_defective
from patchlens.core.text import listed

TOLERANCE = 0.04  # of the longer side: a peak this near a true mask lies on the defect
MASK_SIDE = 400  # masks are compared at this size at most


def lone_good_class(data: Dataset) -> str:
    """The only class outside the source's test part, unless it may be one of defects; or ""."""
    rows = np.flatnonzero((data.split != "test") & (data.labels != ""))
    if len(names := np.unique(data.labels[rows])) != 1:
        return ""
    name = str(names[0])
    # Objects that were cut out by their annotations are as likely to be cracks as parts.
    is_doubtful = is_defect_name(name) or data.subset(rows).has_true_masks
    return name if is_good_name(name) or not is_doubtful else ""


def usual_good_class(data: Dataset) -> str:
    """The class that is good if nobody has said which, or "" if somebody has to."""
    if not len(data.classes):
        return GOOD
    named = [name for name in data.classes.tolist() if is_good_name(name)]
    return lone_good_class(data) or (named[0] if len(named) == 1 else "")


def inspected(data: Dataset, normal: str = "") -> Dataset:
    """The same rows with two classes: the good one, and one for every kind of defect."""
    if data.normal:
        return data
    if not (normal := normal or usual_good_class(data)):
        advice = "Say which class is good (--normal)."
        if any(each[:2] == ("labels_from", "defects") for each in data.alternatives):
            advice = "Read the photos as good and defective (--labels-from defects)."
        raise InputError(f"No class is known to be good, among {listed(data.classes)}. {advice}")
    # The defect has the name that a model would give it, which has not seen the test part.
    is_labelled = data.labels != ""
    trained = data.labels[is_labelled & (data.split != "test")]
    classes = good_and_defective(data.labels[is_labelled], normal)[0]
    if (trained == normal).all():
        classes = good_and_defective(np.array([normal]), normal)[0]
    good, defect = classes.tolist()
    labels = np.where(is_labelled & (data.labels != good), defect, data.labels)
    return replace(data.relabelled(labels), good_and_defect=(good, defect))


def with_peaks(measurement: Measurement, data: Dataset, peaks: Floats | None) -> Measurement:
    """With how many of the defective pictures with a true mask have their peak on it.

    peaks : (N, 2), each held-out picture's y and x as fractions of the height and the width
    """
    if peaks is None or not data.has_true_masks:
        return measurement
    rows, hits = measurement.held_out.rows, {}
    for index in track(
        np.flatnonzero(measurement.held_out.codes).tolist(), "Comparing peaks with masks"
    ):
        size = np.array(data.batch.original_size(rows[index]))
        shape = np.ceil(size * min(MASK_SIDE / size.max(), 1)).astype(int)
        mask = data.true_mask(rows[index], (int(shape[0]), int(shape[1])))
        if mask is not None and mask.any():
            distances = np.hypot(*(np.argwhere(mask) + 0.5 - peaks[index] * shape).T)
            hits[rows[index]] = distances.min() <= max(TOLERANCE * shape.max(), 1)
    found = Rate.of(np.array(list(hits.values()), bool), data.groups[list(hits)])
    return replace(measurement, peaks=found)

"""Any labels become two classes: the good one first, and then one for all defects."""

from typing import Any

import numpy as np

from patchlens.core.arrays import Ints, Labels
from patchlens.core.data.vocabulary import DEFECTIVE
from patchlens.core.errors import InputError

MOST_LISTED = 8


def good_and_defective(labels: Labels, normal: Any) -> tuple[Labels, Ints]:
    """The two classes, and (N,) codes that are 1 for a defect.

    A single other class keeps its name. Several, or none, are called DEFECTIVE.

    normal : the label of the good pictures; None if all have the same label
    """
    found, texts = np.unique(labels), labels.astype(str)
    listed = ", ".join(map(repr, found[:MOST_LISTED].tolist()))
    listed += " and more" if len(found) > MOST_LISTED else ""
    if not len(found):
        raise InputError("Training needs a few good pictures, and found none.")
    if normal is None and len(found) > 1:
        raise InputError(f"Say which class is good, with the setting 'normal'. There are {listed}.")
    good = texts[0] if normal is None else str(normal)
    if good not in texts:
        raise InputError(f"No picture has the good class {good!r}. There are {listed}.")
    codes = (texts != good).astype(np.intp)
    if len(found) == 2:
        return labels[[codes.argmin(), codes.argmax()]], codes
    return np.array([good, "other" if good == DEFECTIVE else DEFECTIVE]), codes

"""Whether a source that has just been opened can be trained on as it is."""

from patchlens.core.errors import InputError
from patchlens.core.study.study import Study
from patchlens.core.training_set import TrainingSet


def obstacle(study: Study) -> str:
    """What stands in the way of training, or "" if nothing is known to."""
    data, rows = study.data, study.split.train
    if not len(data.classes):
        return "Training needs at least two classes, and no picture has a label yet."
    try:
        TrainingSet.of(data.images[rows], data.labels[rows])
    except InputError as error:
        return str(error)
    size = study.settings("similarity")["region_size"]
    if min(data.shape) < size:
        return (
            f"The pictures have {data.shape[0]}×{data.shape[1]} pixels, which is smaller than a "
            f"region of {size}×{size}. Choose a smaller region size or a larger working size."
        )
    return ""

"""The nine few-example tasks, and the classic peers that they are measured against."""

import numpy as np
from skimage.feature import hog

TASKS = [
    ("bioid", 5),
    ("orl", 2),
    ("gtsrb", 5),
    ("gtsrb", 30),
    ("inria", 5),
    ("inria", 30),
    ("inria", 300),
    ("daimler", 5),
    ("daimler", 30),
]
PEER_C = 10


class Task:
    """A set's test rows, and seeded draws of `per_class` training rows from each class."""

    def __init__(self, data, name, per_class):
        with np.load(data / "sets" / f"{name}.npz") as arrays:
            self.images, self.groups = arrays["images"], arrays["groups"]
            self.codes = np.unique(arrays["labels"], return_inverse=True)[1]
            self._trains = arrays["split"] == "train"
        self.test = np.flatnonzero(~self._trains)
        self.title, self._per_class = f"{name}, {per_class} per class", per_class

    def draw(self, seed):
        rng = np.random.default_rng(seed)
        rows = [
            np.flatnonzero(self._trains & (self.codes == code)) for code in np.unique(self.codes)
        ]
        return np.concatenate([rng.permutation(own)[: self._per_class] for own in rows])


def hog_features(images):
    return np.array([hog(image / 255, 9, (4, 4), (2, 2)) for image in images])


def standardised(train, test):
    """Both sets of features, centred and scaled to a total training variance of 1."""
    mean, size = train.mean(axis=0), np.sqrt(train.var(axis=0).sum())
    return (train - mean) / size, (test - mean) / size

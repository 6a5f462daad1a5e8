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
ADDED = 0.5  # to each error in per cent, before a ratio is taken


class Task:
    """A set's test rows, and seeded draws of `per_class` training rows from each class.

    most_tested : test on an equal part of this many from each class, at most
    """

    def __init__(self, data, name, per_class, most_tested=10**9):
        with np.load(data / "sets" / f"{name}.npz") as arrays:
            self.images, self.groups = arrays["images"], arrays["groups"]
            self.codes = np.unique(arrays["labels"], return_inverse=True)[1]
            self._trains = arrays["split"] == "train"
        self.test = np.sort(self._drawn(~self._trains, most_tested // (self.codes.max() + 1), 0))
        self.title, self._per_class = f"{name}, {per_class} per class", per_class

    def draw(self, seed):
        return self._drawn(self._trains, self._per_class, seed)

    def block(self, number, size):
        """Successive blocks of `size` rows a class from the first draw, to share its features."""
        rows = self.draw(0)
        by_class = (rows[self.codes[rows] == code] for code in np.unique(self.codes))
        return np.concatenate([np.roll(own, -number * size)[:size] for own in by_class])

    def _drawn(self, among, per_class, seed):
        rng = np.random.default_rng(seed)
        rows = [np.flatnonzero(among & (self.codes == code)) for code in np.unique(self.codes)]
        return np.concatenate([rng.permutation(own)[:per_class] for own in rows])


def set_names(data):
    return sorted(path.stem for path in (data / "sets").glob("*.npz"))


def geometric_mean(errors):
    """Over the first axis."""
    return np.exp(np.log(np.add(errors, ADDED)).mean(axis=0))


def hog_features(images):
    axis = -1 if images.ndim == 4 else None
    return np.array([hog(image / 255, 9, (4, 4), (2, 2), channel_axis=axis) for image in images])


def standardised(train, test):
    """Both sets of features, centred and scaled to a total training variance of 1."""
    mean, size = train.mean(axis=0), np.sqrt(train.var(axis=0).sum())
    return (train - mean) / size, (test - mean) / size

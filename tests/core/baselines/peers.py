"""The baselines, made of scikit-learn and scikit-image."""

import numpy as np
from skimage.feature import haar_like_feature
from skimage.transform import integral_image
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

# Each kind's name in scikit-image, and its cells in the order that it expects.
HAAR_KINDS = [
    ("type-2-x", [(0, 0), (0, 1)]),
    ("type-2-y", [(0, 0), (1, 0)]),
    ("type-3-x", [(0, 0), (0, 1), (0, 2)]),
    ("type-4", [(0, 0), (0, 1), (1, 1), (1, 0)]),
]


def haar_values(images, features):
    """(N, features)."""
    values = np.empty((len(images), len(features)))
    integrals = [integral_image(image.astype(float)) for image in images]
    for kind, (name, cells) in enumerate(HAAR_KINDS):
        columns = np.flatnonzero(features[:, 0] == kind)
        boxes = np.empty(len(columns), dtype=object)
        for place, feature in enumerate(features[columns]):
            size = feature[3:] // (np.max(cells, axis=0) + 1)
            corners = feature[1:3] + size * cells
            boxes[place] = [[tuple(corner), tuple(corner + size - 1)] for corner in corners]
        names = np.full(len(columns), name, dtype=object)
        for row, integral in enumerate(integrals if len(columns) else []):
            values[row, columns] = haar_like_feature(
                integral, 0, 0, *integral.shape[::-1], feature_type=names, feature_coord=boxes
            )
    return values


def pca_fisher(pixels, labels):
    """A fitted pipeline, for classes of equal size."""
    classes, codes = np.unique(labels, return_inverse=True)
    means = np.array([pixels[labels == label].mean(axis=0) for label in classes])
    solver = "covariance_eigh" if len(pixels) > pixels.shape[1] else "full"
    pca = PCA(0.99, svd_solver=solver).fit(pixels - means[codes])
    fisher = LinearDiscriminantAnalysis("lsqr", priors=[1 / len(classes)] * len(classes))
    return make_pipeline(pca, fisher.fit(pca.transform(pixels), labels))

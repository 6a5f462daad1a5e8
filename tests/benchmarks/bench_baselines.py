"""The first paper's baselines beside scikit-learn and plain loops."""

from functools import partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier

from patchlens.core.baselines.adaboost import HaarAdaBoost
from patchlens.core.baselines.crosscorr import CrossCorrelation
from patchlens.core.baselines.haar import draw_features, feature_values
from patchlens.core.baselines.pca import PCAFisher
from tests.benchmarks.timing import Row, best_time
from tests.core.baselines import peers
from tests.core.similarity import plain_loops


def run(data):
    with np.load(data / "sets" / "inria.npz") as inria:
        rows = np.random.default_rng(0).permutation(np.flatnonzero(inria["split"] == "train"))
        images, labels = inria["images"][rows] / np.float32(255), inria["labels"][rows]
    for count in (40, 355, 3200):
        yield from fits(images[:count], labels[:count])


def fits(images, labels):
    def timed(model):
        return best_time(partial(model.fit, images, labels, calibrate=False))[0]

    pictures = f"{len(images):,} pictures"
    peer, _ = best_time(lambda: peers.pca_fisher(images.reshape(len(images), -1), labels))
    yield Row(f"PCA, {pictures}", timed(PCAFisher()), peer, "scikit-learn", target="1×")

    peer, _ = best_time(lambda: plain_cross_correlation(images, labels))
    yield Row(f"CrossCorr10, {pictures}", timed(CrossCorrelation()), peer, "plain numpy loops")

    # The peer is handed the features, and runs for as many rounds as we needed.
    capped = HaarAdaBoost(50)
    ours = timed(capped)
    features = draw_features(images.shape[1:], 800, np.random.default_rng(0))
    values = feature_values(images, features).T
    booster = AdaBoostClassifier(n_estimators=len(capped.votes_))
    peer, _ = best_time(lambda: booster.fit(values, labels), 1)
    yield Row(f"AdaBoost 50, {pictures}", ours, peer, "scikit-learn", target="1×")

    full = HaarAdaBoost()
    ours = timed(full)
    yield Row(f"AdaBoost to no error ({len(full.votes_)} rounds), {pictures}", ours)


def plain_cross_correlation(images, labels):
    rows = plain_loops.choose_prototypes(images, labels, 10)
    space = np.column_stack([plain_loops.correlate(images, images[row]) for row in rows])
    return LinearDiscriminantAnalysis().fit(space, labels)

"""The trainable similarity beside plain loops, OpenCV and HOG, and as the set grows."""

from functools import partial

import cv2
import numpy as np
from skimage.feature import hog
from sklearn.svm import LinearSVC

from patchlens.core.similarity.classifier import TrainableSimilarity
from tests.benchmarks.timing import Row, best_time, peak_megabytes
from tests.core.similarity import plain_loops
from tests.pictures import patterned


def run(data):
    with np.load(data / "sets" / "inria.npz") as inria:
        rows = np.random.default_rng(0).permutation(len(inria["labels"]))[:4500]
        images, labels = inria["images"][rows] / np.float32(255), inria["labels"][rows]
    yield from against_loops(images, labels)
    yield against_hog("inria", images[:600], labels[:600], images[600:2400])
    for name in ("gtsrb", "orl"):
        with np.load(data / "sets" / f"{name}.npz") as archive:
            images, labels = archive["images"] / np.float32(255), archive["labels"]
        rows = np.random.default_rng(0).permutation(len(labels))
        train, test = np.split(rows[:2000], [min(330, len(rows) // 2)])
        yield against_hog(name, images[train], labels[train], images[test])
    for classes, features in ((2, "pixels"), (40, "pixels"), (2, "edges")):
        yield from growth(classes, features)
    large = patterned(2, 175, (256, 256))
    for features in ("pixels", "edges"):
        seconds, megabytes = cost_of_fit(*large, features)
        yield Row(f"fit, 350 pictures of 256×256, {features}", seconds)
        yield Row("its memory, beyond the pictures", megabytes, unit="MB")


def against_loops(images, labels):
    ours, model = best_time(lambda: TrainableSimilarity().fit(images, labels, calibrate=False), 5)
    peer, plain = best_time(lambda: plain_loops.fit(images.astype(np.float64), labels), 1)
    assert all(map(np.array_equal, model.regions_, plain.regions))
    yield Row("TrSim10 fit, 4,500 pictures", ours, peer, "plain numpy loops", target="40×")

    ours, _ = best_time(lambda: model.predict(images), 5)
    peer, similarities = best_time(lambda: match_templates(model, images[:300]))
    assert np.median(np.abs(similarities - model.transform(images[:300]))) < 1e-3
    each = 1e6 * ours / len(images), 1e6 * peer / 300
    yield Row("TrSim10 predict, a picture", *each, "matchTemplate per region", "µs", "100×")


def match_templates(model, images):
    similarities = np.zeros((len(images), len(model.regions_)))
    for place, regions in enumerate(model.regions_):
        for region in regions:
            template = plain_loops.cut(model.prototypes_, region)[place].copy()
            similarities[:, place] += [
                cv2.matchTemplate(patch, template, cv2.TM_CCOEFF_NORMED)[0, 0]
                for patch in plain_loops.cut(images, region)
            ]
        similarities[:, place] /= len(regions)
    return similarities


def against_hog(name, images, labels, tested):
    def describe(pictures):
        return np.array([hog(picture, 9, (4, 4), (2, 2)) for picture in pictures])

    def with_hog():
        features = describe(images)
        scale = features.var(axis=0).sum() ** 0.5
        return LinearSVC(C=10).fit(features / scale, labels).predict(describe(tested) / scale)

    model = TrainableSimilarity(features="edges")
    ours, _ = best_time(lambda: model.fit(images, labels, calibrate=False).predict(tested))
    work = f"edges on {name}: fit {len(images)}, predict {len(tested):,}"
    return Row(work, ours, best_time(with_hog, 1)[0], "HOG with LinearSVC", target="4×")


def growth(classes, features):
    small, large = (
        cost_of_fit(*patterned(classes, count // classes, (36, 18), noise=0.5), features)
        for count in (4500, 45_000)
    )
    work = f"fit, 45,000 pictures, {classes} classes, {features}"
    row = partial(Row, against="4,500 pictures", target="at most 12× the peer's")
    yield row(work, large[0], small[0])
    yield row("its memory, beyond the pictures", large[1], small[1], unit="MB")


def cost_of_fit(images, labels, features):
    """Seconds, and the peak of megabytes."""
    fit = partial(TrainableSimilarity(features=features).fit, images, labels, calibrate=False)
    peak = peak_megabytes(fit)
    return best_time(fit, 1)[0], peak

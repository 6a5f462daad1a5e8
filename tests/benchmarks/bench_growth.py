"""Time and memory for 45,000 generated pictures beside a tenth of them, and for more classes.

The time for a tenth is the mean of all ten, so that both sides run about as long, and a busy host
slows both alike.
"""

import os
from functools import partial

import numpy as np

from patchlens.core import SmoothSVM, TrainableSimilarity
from patchlens.core.smoothing.gammas import STOPS
from tests.benchmarks.bench_wide import Case, generated
from tests.benchmarks.timing import Row, best_time, peak_megabytes

PARTS = 10
KINDS = "time with the system's share", "time", "memory"


def run(data):
    images, labels = generated(Case(45_000, (36, 18), 2))
    for features in ("pixels", "edges"):
        for name, work in works(features).items():
            yield from rows(f"{name}, {features}", work, images, labels)
    # What this machine asks for fresh memory alone, as much as the edges take.
    yield next(
        rows(
            "filling 48 bytes a pixel",
            lambda x, _: np.ones((12, *x.shape), "f").size,
            images,
            labels,
        )
    )
    for name, method in ("SVM", SmoothSVM()), ("similarity", TrainableSimilarity()):
        yield from more_classes(name, method)


def more_classes(name, method):
    costs = {}
    for classes in 4, 40, 400:
        fit = partial(method.fit, *generated(Case(4_500, (36, 18), classes)))
        costs[classes] = np.array([seconds(fit)[1], peak_megabytes(fit)])
    for classes in 40, 400:
        for kind, growth in zip(KINDS[1:], costs[classes] / costs[classes // 10], strict=True):
            work = f"{name} fit, 4,500 pictures, {classes} classes for {classes // 10}: {kind}"
            yield Row(work, growth, unit="times", target="at most 12 (aim 10)")


def works(features):
    svm, similarity = SmoothSVM(features=features), TrainableSimilarity(features=features)
    return {
        "SVM fit": svm.fit,
        "SVM predict": lambda images, _: svm.predict(images),
        "64 γ": lambda images, labels: svm.path(images, labels, STOPS),
        "similarity fit": partial(similarity.fit, calibrate=False),
        "similarity predict": lambda images, _: similarity.predict(images),
    }


def rows(title, work, images, labels):
    tenths = list(zip(images.reshape(PARTS, -1, 36, 18), labels.reshape(PARTS, -1), strict=True))
    few = seconds(lambda: [work(*each) for each in tenths])
    many = seconds(lambda: work(images, labels))
    memory = peak_megabytes(lambda: work(images, labels)) / peak_megabytes(lambda: work(*tenths[0]))
    for kind, growth in zip(KINDS, [*(many / few * PARTS), memory], strict=True):
        yield Row(f"{title}: {kind}", growth, unit="times", target="at most 12 (aim 10)")


def seconds(work):
    """Of the processor, with and without the system's share, which maps fresh memory."""
    start = os.times().user
    return np.array([best_time(work, 1)[0], max(os.times().user - start, 0.01)])

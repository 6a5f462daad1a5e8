"""Time and memory for 45,000 generated pictures, beside those for a tenth of them.

The time for a tenth is the mean of all ten, so that both sides run about as long, and a busy host
slows both alike.
"""

import tracemalloc

from patchlens.core import SmoothSVM, TrainableSimilarity
from patchlens.core.smoothing.gammas import STOPS
from tests.benchmarks.bench_wide import Case, generated
from tests.benchmarks.timing import Row, best_time

PARTS = 10


def run(data):
    images, labels = generated(Case(45_000, (36, 18), 2))
    for features in ("pixels", "edges"):
        for name, work in works(features).items():
            yield from rows(f"{name}, {features}", work, images, labels)


def works(features):
    svm, similarity = SmoothSVM(features=features), TrainableSimilarity(features=features)
    return {
        "SVM fit": svm.fit,
        "SVM predict": lambda images, _: svm.predict(images),
        "64 γ": lambda images, labels: svm.path(images, labels, STOPS),
        "similarity fit": similarity.fit,
        "similarity predict": lambda images, _: similarity.predict(images),
    }


def rows(title, work, images, labels):
    tenths = list(zip(images.reshape(PARTS, -1, 36, 18), labels.reshape(PARTS, -1), strict=True))
    few, _ = best_time(lambda: [work(*tenth) for tenth in tenths], 2)
    many, _ = best_time(lambda: work(images, labels), 2)
    yield Row(f"{title}: time", many / few * PARTS, unit="times", target="at most 12 (aim 10)")
    growth = peak(lambda: work(images, labels)) / peak(lambda: work(*tenths[0]))
    yield Row(f"{title}: memory", growth, unit="times", target="at most 12 (aim 10)")


def peak(work):
    tracemalloc.start()
    work()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most

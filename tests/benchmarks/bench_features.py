"""The time of an SVM on edge channels against HOG with LinearSVC, and of the automatic choice."""

from sklearn.svm import LinearSVC

from patchlens.core.automatic.classifier import AutoClassifier
from patchlens.core.smoothing.svm import SmoothSVM
from tests.benchmarks.few_examples import PEER_C, TASKS, Task, hog_features, standardised
from tests.benchmarks.timing import Row, best_time


def run(data):
    for name, per_class in [*TASKS, ("inria", 1600)]:
        yield from rows(Task(data, name, per_class))


def rows(task):
    train = task.draw(0)
    images, codes, groups = task.images[train], task.codes[train], task.groups[train]
    unseen = task.images[task.test]

    def peer():
        known, others = standardised(hog_features(images), hog_features(unseen))
        return LinearSVC(C=PEER_C).fit(known, codes).predict(others)

    def fit():
        return SmoothSVM(features="edges").fit(images, codes)

    ours, theirs = best_time(lambda: fit().predict(unseen))[0], best_time(peer, 2)[0]
    yield Row(f"{task.title}: edges, fit and predict", ours, theirs, "HOG, LinearSVC", target="4×")
    bare = SmoothSVM(features="edges")
    ours = best_time(lambda: bare.fit(images, codes, calibrate=False).predict(unseen))[0]
    yield Row("  the same without probabilities", ours, theirs, "HOG, LinearSVC, which gives none")
    automatic = best_time(lambda: AutoClassifier().fit(images, codes, groups))[0]
    budget = 30 * best_time(fit)[0]
    yield Row(f"{task.title}: automatic, fit", automatic, budget, "30 fits on edges", target="1×")

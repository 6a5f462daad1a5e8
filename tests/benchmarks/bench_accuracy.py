"""Balanced error from few examples, over ten draws, against SVMs on pixels and on HOG."""

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.metrics.pairwise import linear_kernel, rbf_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from patchlens.core.automatic.classifier import AutoClassifier
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.smoothing.svm import SmoothSVM
from tests.benchmarks.few_examples import PEER_C, TASKS, Task, hog_features, standardised
from tests.benchmarks.timing import Row

DRAWS = 10
OURS = {
    "automatic": AutoClassifier(),
    "SVM on edges": SmoothSVM(features="edges"),
    "similarity on edges": TrainableSimilarity(features="edges"),
}
PEERS = ("pixel SVM", "HOG, linear", "HOG, RBF")
BEST = "the best peer"
TARGETS = {"pixel SVM": "2.22×", "HOG, linear": "1.43×", BEST: "aim 2×"}


def run(data):
    table = []
    for name, per_class in TASKS:
        task = Task(data, name, per_class)
        errors = peer_errors(task) | our_errors(task)
        errors[BEST] = min(errors[peer] for peer in PEERS)
        table.append(errors)
        yield from rows(task.title, errors, {BEST: "0.83×"})
    means = {name: np.exp(np.mean([np.log(each[name]) for each in table])) for name in table[0]}
    yield from rows("geometric mean", means, TARGETS)


def rows(title, errors, targets):
    """The automatic choice against each peer, then each plain method against the best."""
    automatic, *plain = OURS
    pairs = [(automatic, peer) for peer in (*PEERS, BEST)] + [(method, BEST) for method in plain]
    for method, peer in pairs:
        target = targets.get(peer, "") if method == automatic else ""
        yield Row(f"{title}: {method}", errors[method], errors[peer], peer, "%", target)


def mean_error(task, predict):
    """predict : from training rows to the codes that it gives the test rows"""
    truth = task.codes[task.test]
    scores = [balanced_accuracy_score(truth, predict(task.draw(seed))) for seed in range(DRAWS)]
    return 100 * (1 - np.mean(scores))


def our_errors(task):
    def predictor(model):
        return lambda train: model.fit(
            task.images[train], task.codes[train], task.groups[train]
        ).predict(task.images[task.test])

    return {name: mean_error(task, predictor(model)) for name, model in OURS.items()}


def peer_errors(task):
    def predictor(features, kernel):
        def predict(train):
            known, unseen = standardised(features[train], features[task.test])
            svm = OneVsRestClassifier(SVC(C=PEER_C, kernel="precomputed"))
            return svm.fit(kernel(known, known), task.codes[train]).predict(kernel(unseen, known))

        return predict

    pixels, hogs = task.images.reshape(len(task.images), -1) / 255, hog_features(task.images)
    predictors = (
        predictor(pixels, linear_kernel),
        predictor(hogs, linear_kernel),
        predictor(hogs, lambda one, other: rbf_kernel(one, other, gamma=1)),
    )
    return {name: mean_error(task, each) for name, each in zip(PEERS, predictors, strict=True)}

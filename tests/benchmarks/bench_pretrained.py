"""`AutoClassifier(pretrained=True)` against the better of HOG and a linear probe, on every set.

The environment can shorten it. TESTED is the most test pictures of a set. With BLOCKS, the larger
training size has one draw, and the smaller has that many blocks of it, which share its features.
"""

import os
from collections import defaultdict
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from patchlens.core.automatic.classifier import AutoClassifier
from patchlens.core.base.batch import Batch
from patchlens.core.base.calibration import calibration_error
from patchlens.core.features.registry import EXTRACTORS, network
from tests.benchmarks.few_examples import (
    PEER_C,
    Task,
    geometric_mean,
    hog_features,
    set_names,
    standardised,
)
from tests.benchmarks.timing import Row

ALIGNED = {
    "bioid",
    "orl",
    "gtsrb",
    "inria",
    "daimler",
    "hands",
    "clothes",
    "yale",
    "expressions",
    "omniglot",
}
SIZES = defaultdict(lambda: (5, 30), orl=(2, 5), yale=(2, 5), omniglot=(2, 5))
TARGETS = {"aligned": "2×, aim 2.86×", "unaligned": "1.39×, aim 2×"}
SEEDS = 10
BLOCKS = int(os.environ.get("BLOCKS", 0))
TESTED = int(os.environ.get("TESTED", 10**9))
OURS = {
    "pretrained": AutoClassifier(pretrained=True),
    "pretrained, no copies": AutoClassifier(pretrained=True, symmetry="none"),
    "plain": AutoClassifier(),
    "plain, no copies": AutoClassifier(symmetry="none"),
}


def run(data):
    results = defaultdict(list)
    for name in set_names(data):
        for per_class in SIZES[name]:
            task = Task(data, name, per_class, TESTED)
            errors, calibration = measured(task, draws(data, name, per_class))
            peer = min(("HOG", "probe"), key=errors.get)
            for method, error in errors.items():
                yield Row(f"{task.title}: {method}", error, errors[peer], peer, "%")
            yield Row(f"{task.title}: calibration error", calibration, unit="%")
            kind = "aligned" if name in ALIGNED else "unaligned"
            for method in OURS:
                results[kind, method].append((errors[method], errors[peer]))
    for (kind, method), pairs in results.items():
        ours, peer = geometric_mean(pairs)
        target = TARGETS[kind] if method == "pretrained" else ""
        yield Row(f"{kind}, geometric mean: {method}", ours, peer, "the better peer", "%", target)


def draws(data, name, per_class):
    if not BLOCKS:
        return map(Task(data, name, per_class).draw, range(SEEDS))
    larger = max(SIZES[name])
    count = 1 if per_class == larger else BLOCKS
    return [Task(data, name, larger).block(number, per_class) for number in range(count)]


def measured(task, training_rows):
    """Each method's balanced error, and the pretrained one's calibration error, in per cent."""
    unseen, truth = task.images[task.test], task.codes[task.test]
    peers = {"HOG": hog_features, "probe": probe_features}
    tested = {name: features(unseen) for name, features in peers.items()}
    errors, probabilities = defaultdict(list), []
    for rows in training_rows:
        images, codes, predicted = task.images[rows], task.codes[rows], {}
        for name, features in peers.items():
            known, others = standardised(features(images), tested[name])
            svm = OneVsRestClassifier(SVC(C=PEER_C, kernel="precomputed"))
            predicted[name] = svm.fit(known @ known.T, codes).predict(others @ known.T)
        for name, model in OURS.items():
            predicted[name] = model.fit(images, codes, task.groups[rows]).predict(unseen)
        probabilities.append(OURS["pretrained"].predict_proba(unseen))
        for name, each in predicted.items():
            errors[name].append(100 * (1 - balanced_accuracy_score(truth, each)))
    calibration = 100 * np.mean([calibration_error(each, truth) for each in probabilities])
    return {name: np.mean(each) for name, each in errors.items()}, calibration


def in_float32():
    """Inside the block, the network is the published one: neither int8 nor merged tokens."""
    plain = replace(network().specified, precision="float32", merged=0)
    return patch.dict(EXTRACTORS, dinov2=replace(network(), specification=plain))


def probe_features(images):
    pictures = Batch.of(images)
    network().checkpoint.require()
    with in_float32():
        means = network().encoded(pictures, None, "cells").mean(axis=(2, 3))
        return np.hstack([network().encoded(pictures, None, "class_token"), normalize(means)])

"""Questions, suggestions and doubtful labels, against the usual methods on a linear probe."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict
from sklearn.svm import SVC

from patchlens.core import ActiveLearner
from patchlens.core.base.batch import Batch
from patchlens.core.base.metrics import balanced_error, lead
from patchlens.core.features.registry import network
from tests.benchmarks.few_examples import PEER_C, standardised
from tests.benchmarks.timing import Row, best_time, error_ratio, peak_megabytes
from tests.pictures import patterned

MOST_PICTURES, QUESTIONS, SEEDS = 400, 10, 5
PLANTED = 0.08
ANSWERS = 10, 25, 50, 100, 200


def run(data):
    wrong, missed = [], []
    for path in sorted((data / "sets").glob("*.npz")):
        with np.load(path) as arrays:
            rows = np.sort(
                np.random.default_rng(0).permutation(len(arrays["labels"]))[:MOST_PICTURES]
            )
            images, codes = arrays["images"][rows], np.unique(arrays["labels"][rows], True, True)[2]
        if len(codes) < 2 * QUESTIONS * (codes.max() + 1):
            continue  # the questions would label most of it
        probe = probe_features(images)
        gaps = [modesty(ActiveLearner(images, each), codes) for each in ("dinov2", "edges")]
        yield Row(f"{path.stem}: right suggestions less their probability", np.mean(gaps), unit="%")
        wrong.append(wrong_labels(images, probe, codes))
        missed.append(missed_errors(ActiveLearner(images, "dinov2"), probe, codes))
        ours, at_random, by_margin, plain = wrong[-1]
        yield Row(f"{path.stem}: wrong labels", ours, at_random, "random questions", "%")
        yield Row(f"{path.stem}: wrong labels", ours, by_margin, "margin sampling", "%")
        yield Row(f"{path.stem}: wrong labels on edges and colour", plain, unit="%")
        yield Row(f"{path.stem}: missed label errors", *missed[-1], "logistic probe", "%")
    ours, at_random, by_margin, _ = np.transpose(wrong)
    yield Row("wrong labels over random's", error_ratio(ours, at_random), unit="×", target="0.5×")
    yield Row("wrong labels over margin's", error_ratio(ours, by_margin), unit="×", target="0.9×")
    ratio = error_ratio(*np.transpose(missed))
    yield Row("missed errors over the probe's", ratio, unit="×", target="0.75×")
    yield from speed()


def probe_features(images):
    batch = network().prepared(Batch.of(images), None)
    means = network().maps(batch).mean(axis=(2, 3))
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    values = np.hstack([network().encoded(batch, None, "class_token"), means])
    return standardised(values, values)[0]


def probe_scores(probe, codes, asked):
    scores = np.full((len(codes), codes.max() + 1), -9.0)
    for code in np.unique(codes[asked]):
        is_own = codes[asked] == code
        svm = None if is_own.all() else SVC(C=PEER_C, kernel="linear").fit(probe[asked], is_own)
        scores[:, code] = probe @ svm.coef_[0] + svm.intercept_ if svm else 1
    return scores


def wrong_labels(images, probe, codes):
    """Balanced per cent after ten questions a class: ours, random, margin, ours without network.

    Our questions depend on the pictures alone, so each seed takes another nine tenths of them.
    """
    count, found = codes.max() + 1, []
    for seed in range(SEEDS):
        kept = np.random.default_rng(seed).permutation(len(codes))[: len(codes) * 9 // 10]
        truth, values = codes[kept], probe[kept]
        by_margin = np.arange(count)
        while len(by_margin) < QUESTIONS * count:
            leads = lead(probe_scores(values, truth, by_margin))
            leads[by_margin] = np.inf
            by_margin = np.append(by_margin, np.argsort(leads)[:count])
        results = [answered(ActiveLearner(images[kept], "dinov2"), truth)]
        for asked in np.arange(QUESTIONS * count), by_margin:
            results.append(probe_scores(values, truth, asked).argmax(axis=1))
            results[-1][asked] = truth[asked]
        results.append(answered(ActiveLearner(images[kept]), truth))
        found.append([100 * balanced_error(truth, each) for each in results])
    return np.mean(found, axis=0)


def answered(learner, truth):
    labels = np.full(len(truth), "", "U4")
    for _ in range(QUESTIONS):
        rows = learner.query(labels, int(truth.max()) + 1)
        labels[rows] = truth[rows]
    return learner.predict(labels).astype(int)


def modesty(learner, truth):
    """In points: the share of right suggestions less their mean probability, over ANSWERS."""
    labels, gaps = np.full(len(truth), "", "U4"), []
    for answers in range(5, max(ANSWERS) + 1, 5):
        rows = learner.query(labels, 5)
        labels[rows] = truth[rows]
        if answers in ANSWERS:
            is_right = learner.predict(labels).astype(int) == truth
            gaps.append((is_right - learner.predict_proba(labels).max(axis=1))[labels == ""].mean())
    return 100 * np.mean(gaps)


def missed_errors(learner, probe, codes):
    """100.5 less the average precision in per cent: ours, and five-fold probabilities'.

    Half of the planted errors are the nearest rival class, and half are any other.
    """

    def probabilities(labels):
        model = LogisticRegression(C=PEER_C, max_iter=1000)
        return cross_val_predict(model, probe, labels, cv=5, method="predict_proba")

    each, count, found = np.arange(len(codes)), codes.max() + 1, []
    rivals = (probabilities(codes) - 2 * np.eye(count)[codes]).argmax(axis=1)
    for seed in range(SEEDS):
        rng, given = np.random.default_rng(seed), codes.copy()
        near, far = np.array_split(rng.permutation(each)[: int(PLANTED * len(each))], 2)
        given[near], given[far] = (
            rivals[near],
            (codes[far] + rng.integers(1, count, len(far))) % count,
        )
        scores = learner.label_error_scores(given), -probabilities(given)[each, given]
        found.append([100.5 - 100 * average_precision_score(given != codes, s) for s in scores])
    return np.mean(found, axis=0)


def speed():
    images, truth = patterned(classes=10, each=5000, shape=(32, 32), noise=0.3)
    seconds, learner = best_time(lambda: ActiveLearner(images[::10]), 1)
    yield Row("describing 5,000 pictures by edges and colour", seconds)
    rng = np.random.default_rng(0)
    for count in 50, 500, 4000:

        def after_a_label(count=count):
            labels = np.where(rng.permutation(5000) < count, truth[::10], "")
            return learner.predict_proba(labels), learner.query(labels, 12)

        work = f"suggestions and 12 questions, 5,000 pictures with {count:,} labels"
        yield Row(work, 1000 * best_time(after_a_label)[0], unit="ms", target="200 ms")
    small, large = (peak_megabytes(lambda n=n: ActiveLearner(images[::n])) for n in (10, 1))
    yield Row("memory for 50,000 pictures over 5,000", large / small, unit="×", target="12×")

"""Both papers' studies, against the same studies made of plain loops and scikit-learn.

A peer runs a few repeats on one core, and its time is scaled to the whole study.
"""

from collections import deque
from itertools import product
from time import perf_counter, process_time

import numpy as np
import sklearn
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from patchlens.core.base.metrics import balanced_error
from patchlens.core.baselines import haar
from patchlens.core.data.dataset import Dataset
from patchlens.core.evaluation.conditions import Conditions, draw_rows
from patchlens.core.evaluation.gamma_study import STENCILS, gamma_study
from patchlens.core.evaluation.learning_curves import (
    group_counts,
    learning_curves,
    rows_of_random_groups,
)
from patchlens.core.evaluation.splits import hold_out
from patchlens.core.evaluation.trials import Samples
from patchlens.core.methods import paper_methods
from patchlens.core.smoothing.costs import DEFAULT_BOX
from patchlens.core.smoothing.gammas import STOPS
from patchlens.core.smoothing.validation import Folds
from tests.benchmarks.timing import Row
from tests.core.similarity import plain_loops
from tests.core.smoothing.oracle import dense_penalty

PICTURES = (40, 100, 355, 800, 1600, 3200)
PEER_DRAWS = 5


def run(data):
    yield from first_paper(load(data, "inria"))
    faces = load(data, "bioid")
    yield from second_paper(faces.subset(np.isin(faces.labels, ["subject_A", "subject_B"])))


def load(data, name):
    with np.load(data / "sets" / f"{name}.npz") as arrays:
        return Dataset.of(*(arrays[key] for key in ("images", "labels", "groups", "split")))


def clocks():
    return np.array([perf_counter(), process_time()])


def timed(results):
    """The last result, and the seconds that it took by the clock and of the processor."""
    start = clocks()
    return deque(results, maxlen=1)[0], clocks() - start


def time_rows(work, ours, peer, against, target):
    yield Row(work, ours[0], peer[0], against, target=target)
    yield Row(f"{work}, processor time", ours[1], peer[1], against)


def first_paper(data, repeats=20):
    _, ours = timed(learning_curves(data, paper_methods(), PICTURES, repeats))
    first, _ = timed(learning_curves(data, paper_methods(), PICTURES[-1:], repeats=1))
    split = hold_out(data)
    samples = Samples.of(data, split)
    images, codes, peer = data.images, samples.codes, 0
    for size in group_counts(samples, split, PICTURES):
        train = rows_of_random_groups(samples, split, 0, 0, size)
        # scikit-learn cannot stop at zero training error, so it is told how many rounds that takes.
        rounds = len(paper_methods()["AdaBoost"].fit(images[train], codes[train]).votes_)
        start = clocks()
        scores = dict(plain_methods(images[train], codes[train], images[split.test], rounds))
        peer += (clocks() - start) * repeats
    against = "plain loops and scikit-learn"
    yield from time_rows(f"learning curves, {repeats} repeats", ours, peer, against, "10×")
    for name, each in scores.items():
        aucs = first.curves[name][0].auc, roc_auc_score(codes[split.test], each)
        yield Row(f"{name}, largest size, one repeat", *aucs, against, "AUC")


def plain_methods(images, codes, test, rounds):
    """Yield each of the paper's methods with its scores of the test pictures."""

    def fisher(transform):
        discriminant = LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit(transform(images), codes)
        return discriminant.decision_function(transform(test))

    for count in (1, 10):
        yield f"TrSim{count}", fisher(plain_loops.fit(images, codes, count).transform)
    chosen = images[plain_loops.choose_prototypes(images, codes, 10)]
    yield (
        "CrossCorr10",
        fisher(lambda x: np.transpose([plain_loops.correlate(x, p) for p in chosen])),
    )
    means = np.array([images[codes == code].mean(axis=0) for code in (0, 1)])
    pca = PCA(0.99).fit((images - means[codes]).reshape(len(images), -1))
    yield "PCA", fisher(lambda x: pca.transform(x.reshape(len(x), -1)))
    features = haar.draw_features(images.shape[1:], 800, np.random.default_rng(0))
    known, unseen = (haar.feature_values(each, features).T for each in (images, test))
    for name, most in [("AdaBoost", rounds), ("AdaBoost50", min(rounds, 50))]:
        yield (
            name,
            AdaBoostClassifier(n_estimators=most).fit(known, codes).decision_function(unseen),
        )


def second_paper(data, draws=100):
    _, ours = timed(gamma_study(data, draws=draws))
    few, _ = timed(gamma_study(data, draws=PEER_DRAWS))
    split, everything = hold_out(data), np.arange(len(data))
    codes = np.searchsorted(data.classes, data.labels)
    # The peer is handed the pictures in the penalty's eigenvectors, and skips the automatic γ.
    bases = {stencil: diagonalised(data, stencil) for stencil in STENCILS}
    errors, start = {}, clocks()
    for protocol, stencil, draw in product(("paper", "grouped"), STENCILS, range(PEER_DRAWS)):
        grouped = protocol == "grouped"
        train = draw_rows(codes, split.train if grouped else everything, Conditions(5, draw))
        test = split.test if grouped else np.setdiff1d(everything, train)
        folds = Folds.leave_one_out(codes[train], data.groups[train] if grouped else None)
        found = libsvm_path(*bases[stencil], codes, train, test, folds.left_out)
        errors.setdefault((protocol, stencil), []).append(list(found))
    peer = (clocks() - start) * draws / PEER_DRAWS
    against = "libsvm, refitted for each point"
    work = f"γ study, {draws} draws, both protocols and stencils"
    yield from time_rows(work, ours, peer, against, "5×")
    # Leaving a whole group out can make a class rare, for which only we move the boundary.
    curves = [curve for curve in few.curves if curve.protocol == "paper"]
    means = np.mean([[curve.test_error, curve.leave_one_out_error] for curve in curves], (0, 2))
    theirs = np.mean([errors["paper", stencil] for stencil in STENCILS], axis=(0, 1, 2))
    for kind, own, other in zip(("test", "leave-one-out"), means, theirs, strict=True):
        yield Row(f"mean {kind} error of {PEER_DRAWS} draws", 100 * own, 100 * other, against, "%")


def diagonalised(data, stencil):
    """The pictures in the eigenvectors of B, the constant one first, and its eigenvalues."""
    values, vectors = np.linalg.eigh(dense_penalty(data.shape, stencil, 1))
    return data.images.reshape(len(data), -1) @ vectors, values - 1


def libsvm_path(spectra, eigenvalues, codes, train, test, left_out):
    """Yield the test and leave-one-out error at each γ."""
    known, unseen, own = spectra[train], spectra[test], codes[train]
    variances = known.var(axis=0)
    for gamma in STOPS:
        gains = 1 / (1 + gamma * eigenvalues)
        smoothed = (known - known.mean(axis=0)) * gains
        kernel = (known - known.mean(axis=0)) @ smoothed.T
        box = DEFAULT_BOX / (variances[1:] @ gains[1:])
        svc = SVC(C=box, kernel="precomputed", class_weight="balanced")
        guesses = np.empty_like(own)
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            across = unseen @ smoothed.T - known.mean(axis=0) @ smoothed.T
            decided = svc.fit(kernel, own).predict(across)
            for out in left_out:
                svc.fit(kernel[~out][:, ~out], own[~out])
                guesses[out] = svc.predict(kernel[out][:, ~out])
        yield balanced_error(codes[test], decided), balanced_error(own, guesses)

"""The smoothed SVM beside libsvm and liblinear.

The peers are handed the whitened DCT of the pictures, and only their `fit` is timed. Our time runs
from the pictures to finished models. Both minimise one objective, with the default C or C = 1. At
each γ the faster peer counts, even where liblinear stops at its limit of 1,000 passes, short of the
optimum. A peer's time that is scaled up from a sample says so.
"""

import warnings

import numpy as np
from scipy.fft import dctn
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, LinearSVC

from patchlens.core.smoothing.gammas import STOPS
from patchlens.core.smoothing.svm import SmoothSVM
from tests.benchmarks.timing import Row, best_time, peak_megabytes

SIZES = [("bioid", 100), ("bioid", 236), ("gtsrb", 354), ("inria", 40), ("inria", 355)]
DRAWS = 100


def run(data):
    warnings.filterwarnings("ignore", category=ConvergenceWarning)
    for name, count in SIZES:
        yield from against_peers(name, *two_classes(data, name, count), STOPS[2::4], "2× (aim 5×)")
    images, signs = two_classes(data, "inria", 4500)
    yield from against_peers("inria", images, signs, STOPS[8::16], "10× (aim 50×)")
    yield from study(*two_classes(data, "bioid", None))
    yield from ten_times(images, signs)
    yield from eight_neighbours(*two_classes(data, "inria", 355))


def two_classes(data, name, count):
    """Pictures of the first two classes in random order, taking turns while both last."""
    with np.load(data / "sets" / f"{name}.npz") as stored:
        images, codes = stored["images"], np.unique(stored["labels"], return_inverse=True)[1]
    rng = np.random.default_rng(0)
    sides = [rng.permutation(np.flatnonzero(codes == code)) for code in (0, 1)]
    turns = np.concatenate([np.arange(len(side)) for side in sides]).argsort(kind="stable")
    rows = np.concatenate(sides)[turns[:count]]
    return (images[rows] / 255).astype(np.float32), 2 * codes[rows] - 1


class Whitened:
    """The problem at one γ, as a plain linear SVM."""

    def __init__(self, images, signs, gamma, C=None):
        down, across = (2 - 2 * np.cos(np.pi * np.arange(size) / size) for size in images.shape[1:])
        self.roots = np.sqrt(1 + 2 * gamma * np.add.outer(down, across))
        self.images, self.signs, self.mean = images, signs, images.mean(axis=0, dtype=float)
        self.pictures = self.of(images)
        self.C = 10 / self.pictures[:, 1:].var(axis=0).sum()
        # Spelled out, since scikit-learn takes as long over "balanced" as over a small fit.
        self.weights = {sign: len(signs) / 2 / np.sum(signs == sign) for sign in (-1, 1)}
        if C is not None:
            self.C, self.weights = C / 2, None

    def of(self, images):
        spectra = dctn(images - self.mean, axes=(1, 2), norm="ortho")
        return (spectra / self.roots).reshape(len(images), -1)

    def libsvm(self, rows=slice(None)):
        peer = SVC(kernel="linear", C=self.C, class_weight=self.weights)
        return peer.fit(self.pictures[rows], self.signs[rows])

    def liblinear(self):
        peer = LinearSVC(loss="hinge", C=self.C, class_weight=self.weights, random_state=0)
        return peer.fit(self.pictures, self.signs)

    def objective(self, model):
        if isinstance(model, SmoothSVM):
            weights = dctn(model.coef_[0, 0], norm="ortho") * self.roots
            scores = model.decision_function(self.images)
        else:
            weights, scores = model.coef_, model.decision_function(self.pictures)
        slack = np.maximum(1 - self.signs * scores, 0)
        balanced = (slack[self.signs > 0].mean() + slack[self.signs < 0].mean()) / 2
        return np.sum(weights**2) / 2 + self.C * len(slack) * balanced


def against_peers(name, images, signs, sampled, target):
    """The peers start afresh at each γ, so an even sample of the stops gives their time per γ."""
    repeats = 5 if len(images) < 300 else 1
    path_time, models = best_time(lambda: SmoothSVM().path(images, signs, STOPS), repeats)
    each = [at_one_gamma(images, signs, models[STOPS.index(gamma)], repeats) for gamma in sampled]
    fit, peer, _ = np.mean(each, axis=0)
    work, faster = f"γ path, {len(images):,} {name} pictures", "the faster of libsvm and liblinear"
    scaled = f"{faster}, scaled up from {len(sampled)} of the {len(STOPS)} γ"
    yield Row(work, path_time, len(STOPS) * peer, scaled, target=target)
    if len(images) < 1000:
        given, _ = best_time(lambda: SmoothSVM(C=1.0).path(images, signs, STOPS), repeats)
        peers = [peer_times(Whitened(images, signs, g, C=1.0), repeats)[0] for g in sampled]
        yield Row("  the same, C = 1", given, len(STOPS) * np.mean(peers), scaled, target=target)
    yield Row(f"  one cold fit, mean of {len(sampled)} γ", fit, peer, faster)
    worst = np.max(each, axis=0)[-1]
    yield Row("  objective over either peer's, at worst", 1e6 * (worst - 1), unit="ppm")


def peer_times(problem, repeats):
    """Seconds for the faster peer, and both peers' models."""
    times, peers = zip(
        best_time(problem.libsvm, repeats), best_time(problem.liblinear, repeats), strict=True
    )
    return min(times), peers


def at_one_gamma(images, signs, on_path, repeats):
    """Seconds for our fit and for the faster peer's, and our objective over the best peer's."""
    svm, problem = SmoothSVM(on_path.gamma), Whitened(images, signs, on_path.gamma)
    fit, cold = best_time(lambda: svm.fit(images, signs, calibrate=False), repeats)
    peer, peers = peer_times(problem, repeats)
    ours, theirs = max(map(problem.objective, (cold, on_path))), min(map(problem.objective, peers))
    return fit, peer, ours / theirs


def study(images, signs):
    """Draws of 5 + 5 pictures: leave-one-out and test scores at every γ, for both stencils."""
    rng = np.random.default_rng(0)
    sides = [np.flatnonzero(signs == sign) for sign in (-1, 1)]
    draws = [np.append(*(rng.permutation(side)[:5] for side in sides)) for _ in range(DRAWS)]

    def ours():
        for rows in draws:
            for connectivity in (4, 8):
                path = SmoothSVM(connectivity=connectivity).gamma_path(images[rows], signs[rows])
                path.validate(STOPS)
                path.scorer(np.delete(images, rows, axis=0))(STOPS)

    def refit(problem, test):
        for out in np.eye(10, dtype=bool):
            peer = problem.libsvm(~out)
            problem.pictures[out] @ peer.coef_.T + peer.intercept_
        peer = problem.libsvm()
        return test @ peer.coef_.T + peer.intercept_

    one_draw = 0
    for gamma in STOPS:
        problem = Whitened(images[draws[0]], signs[draws[0]], gamma)
        test = problem.of(np.delete(images, draws[0], axis=0))
        one_draw += best_time(lambda problem=problem, test=test: refit(problem, test), 1)[0]
    against = "libsvm, scaled up from one draw and stencil"
    work = f"{DRAWS} draws of 5 + 5, 64 γ, both stencils, with leave-one-out"
    yield Row(work, best_time(ours, 1)[0], 2 * DRAWS * one_draw, against, target="5×")


def ten_times(images, signs):
    """45,000 pictures made by shifting, mirroring and adding noise, and a random tenth of them."""
    rng = np.random.default_rng(0)
    moves = [(down, across) for down in (-2, -1, 0, 1, 2) for across in (0, 1)]
    many = np.concatenate(
        [np.roll(images, move, (1, 2))[:, :, :: 1 - 2 * move[1]] for move in moves]
    )
    many += 0.02 * rng.standard_normal(many.shape, np.float32)
    signs, tenth = np.tile(signs, 10), rng.permutation(len(many))[: len(images)]

    def costs(images, signs):
        path_time, _ = best_time(lambda: SmoothSVM().path(images, signs, STOPS), 1)
        fit_time, _ = best_time(lambda: SmoothSVM().fit(images, signs, calibrate=False), 1)
        peak = peak_megabytes(lambda: SmoothSVM().fit(images, signs, calibrate=False))
        return path_time, fit_time, peak

    kinds = [("γ path", "s"), ("one cold fit", "s"), ("memory of a fit", "MB")]
    small, large = costs(many[tenth], signs[tenth]), costs(many, signs)
    for (kind, unit), few, all_ in zip(kinds, small, large, strict=True):
        yield Row(f"{kind}, 45,000 pictures", all_, 12 * few, "12 times 4,500's", unit, "1×")


def eight_neighbours(images, signs):
    large = np.kron(images[:20, :32, :16], np.ones((8, 16), np.float32))
    for pictures in (images, large):
        four, eight = (
            best_time(lambda svm=svm, x=pictures: svm.path(x, signs[: len(x)], STOPS), 1)[0]
            for svm in (SmoothSVM(), SmoothSVM(connectivity=8))
        )
        count, height, width = pictures.shape
        yield Row(f"γ path, 8 neighbours, {count} of {height}×{width}", eight, four, "4 neighbours")

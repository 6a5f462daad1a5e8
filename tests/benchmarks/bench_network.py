"""The network's speed and memory, and the automatic choice's, by the clock.

Extraction takes every core. No copies are made, since each would take a pass.
"""

from functools import partial
from time import perf_counter

import numpy as np
from skimage.transform import resize

from patchlens.core.automatic.classifier import AutoClassifier
from patchlens.core.base.batch import Batch
from patchlens.core.base.pictures import as_pictures
from patchlens.core.features.network.cache import CACHE
from patchlens.core.features.network.encoder import CELLS
from patchlens.core.features.network.tokens import transformer_for
from patchlens.core.features.registry import network
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.smoothing.svm import SmoothSVM
from tests.benchmarks.few_examples import Task
from tests.benchmarks.timing import Row, best_time, empty_cache, peak_megabytes
from tests.pictures import patterned

TIMED = 64


def run(data):
    network().checkpoint.require()
    task = Task(data, "cifar10", 50)
    pictures, codes = as_pictures(task.images[task.draw(0)]), task.codes[task.draw(0)]
    transformer_for(network().checkpoint, network().specified.precision)
    with empty_cache():
        each = seconds(lambda: network().maps(pictures[:TIMED])) / TIMED
    network().fill_cache(Batch(pictures), None)
    ours = seconds(lambda: AutoClassifier(pretrained=True, symmetry="none").fit(pictures, codes))
    yield Row("pretrained=True, 500 cached", ours, 500 * each, "extracting them", target="2×")
    yield large_pictures(Task(data, "neu_steel", 59))
    real = encodings_of(pictures)
    with empty_cache():
        yield from memory(*stand_ins(real, codes))


def seconds(work):
    return best_time(work, 1, perf_counter)[0]  # by the clock, as both sides use every core


def encodings_of(pictures):
    encoder = network().encoder(None)
    return np.array([encoder.cached(encoder.key(each)) for each in pictures])


def stand_ins(real, codes):
    """10,000 patterns that edges can learn, with moved blends of `real` cached as their own."""
    encoder, rng = network().encoder(None), np.random.default_rng(0)
    pictures, labels = patterned(4, 2500, shape=(64, 64))
    pictures = pictures.clip(0, 1).astype(np.float32)
    for picture, code in zip(pictures, np.unique(labels, return_inverse=True)[1], strict=True):
        pair = real[[rng.choice(np.flatnonzero(codes % 4 == code)), rng.integers(len(real))]]
        encoding = pair[:1].copy()
        for name in "cells", "extremes", "deviations":
            encoding[name] = np.tensordot(np.float32([0.55, 0.45]), pair[name], 1)
        encoding["cells"] = np.roll(encoding["cells"], rng.integers(CELLS, size=2), (2, 3))
        CACHE.put(encoder.key(picture), encoding.tobytes())
    return pictures, labels


def memory(pictures, labels):
    for model in (
        SmoothSVM(features="dinov2"),
        TrainableSimilarity(features="dinov2"),
        AutoClassifier(pretrained=True, symmetry="none"),
    ):
        peak = peak_megabytes(partial(model.fit, pictures, labels, np.arange(len(labels))))
        yield Row(f"{type(model).__name__}, 10,000 cached", peak, 3000, "the limit", "MB", "1×")


def large_pictures(task):
    rows, times = task.draw(0)[:350], {}
    for side in 64, 256:
        images = resize(task.images[rows], (350, side, side)).astype(np.float32)
        fit = partial(AutoClassifier().fit, images, task.codes[rows], task.groups[rows])
        times[side] = min(seconds(fit), seconds(fit))
    return Row("automatic, 350 of 256×256", times[256], times[64], "at 64×64", target="0.5×")

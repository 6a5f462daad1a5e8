"""The network as it runs: its speed against transformers, and its error against plain float32.

The speed needs torch and transformers, which patchlens does not. The errors have the tasks of the
benchmark `pretrained`, and are shortened in the same way.
"""

from contextlib import nullcontext
from importlib.util import find_spec
from time import process_time

import numpy as np

from patchlens.core.automatic.classifier import AutoClassifier
from patchlens.core.base.batch import Batch
from patchlens.core.base.metrics import balanced_error
from patchlens.core.baselines.probe import LinearProbe, PoolingProbe
from patchlens.core.features.network.tokens import Tokeniser, stretched
from patchlens.core.features.network.vit import RGB_DEVIATION, RGB_MEAN
from patchlens.core.features.registry import network
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.smoothing.svm import SmoothSVM
from tests.benchmarks.bench_pretrained import SIZES, TESTED, draws, in_float32
from tests.benchmarks.few_examples import Task, geometric_mean, set_names
from tests.benchmarks.timing import Row

TIMED, REPEATS = 8, 3
METHODS = {
    "probe": LinearProbe(),
    "pooling": PoolingProbe(),
    "SVM": SmoothSVM(features="dinov2"),
    "similarity": TrainableSimilarity(features="dinov2"),
    "automatic": AutoClassifier(pretrained=True, symmetry="none"),
}


def run(data):
    network().checkpoint.require()
    if find_spec("transformers"):
        yield speed(Batch.of(Task(data, "cifar10", 1).images[:TIMED]).pixels)
    found = []
    for name in set_names(data):
        for per_class in SIZES[name]:
            task, rows = Task(data, name, per_class, TESTED), list(draws(data, name, per_class))
            found.append([errors(task, rows, way) for way in (nullcontext, in_float32)])
            yield Row(f"{task.title}: all methods", *np.mean(found[-1], axis=1), "float32", "%")
    for method, (ours, peer) in zip(METHODS, geometric_mean(found).T, strict=True):
        yield Row(f"geometric mean: {method}", ours, peer, "float32", "%", "0.97×")


def speed(pictures):
    """In processor time on one thread, which other work on the machine disturbs least."""
    import torch
    from transformers import AutoModel

    torch.set_num_threads(1)
    model = AutoModel.from_pretrained(network().checkpoint.repository).eval()
    tokeniser = Tokeniser(network().checkpoint, network().specified)
    inputs = np.array([stretched(each, tokeniser.specification.shape) for each in pictures])
    batch = torch.tensor(((inputs - RGB_MEAN) / RGB_DEVIATION).transpose(0, 3, 1, 2))
    ways = (tokeniser.tokens, pictures), (model, batch.split(1)), (model, [batch])
    with torch.inference_mode():
        times = [[seconds(*way) / TIMED for way in ways] for _ in range(REPEATS)]
    ours, *theirs = np.min(times, axis=0)
    return Row("a picture's tokens", ours, min(theirs), "transformers", target="1.8×; VNNI 3×")


def seconds(work, items):
    start = process_time()
    for item in items:
        work(item)
    return process_time() - start


def errors(task, training_rows, way):
    """Each method's balanced error in per cent."""
    found = []
    with way():
        unseen = LinearProbe().prepared(Batch.of(task.images[task.test]))
        for rows in training_rows:
            training = task.images[rows], task.codes[rows], task.groups[rows]
            models = (each.fit(*training, calibrate=False) for each in METHODS.values())
            found.append([balanced_error(task.codes[task.test], m.predict(unseen)) for m in models])
    return 100 * np.mean(found, axis=0)

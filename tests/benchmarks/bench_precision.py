"""The network in int8: its speed against transformers, and its error against float32.

The speed needs torch and transformers, which patchlens does not.
"""

from dataclasses import replace
from importlib.util import find_spec
from time import process_time
from unittest.mock import patch

import numpy as np

from patchlens.core.base.batch import Batch
from patchlens.core.base.metrics import balanced_error
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.baselines.probe import LinearProbe, PoolingProbe
from patchlens.core.features.network.tokens import Tokeniser, stretched
from patchlens.core.features.network.vit import RGB_DEVIATION, RGB_MEAN
from patchlens.core.features.registry import EXTRACTORS, network
from tests.benchmarks.few_examples import Task, geometric_mean, set_names
from tests.benchmarks.timing import Row

PICTURES, DRAWS = 120, 20
TIMED, REPEATS = 8, 3


def run(data):
    network().checkpoint.require()
    if find_spec("transformers"):
        yield speed(Batch.of(Task(data, "cifar10", 1).images[:TIMED]).pixels)
    found = []
    for name in set_names(data):
        task = Task(data, name, 0, PICTURES)
        found.append([errors(task, precision) for precision in ("int8", "float32")])
        yield Row(f"{name}: both probes", *np.mean(found[-1], axis=1), "float32", "%")
    for method, (ours, peer) in zip(("probe", "pooling"), geometric_mean(found).T, strict=True):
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
    return Row("a picture's tokens", ours, min(theirs), "transformers", target="1.8×")


def seconds(work, items):
    start = process_time()
    for item in items:
        work(item)
    return process_time() - start


def errors(task, precision):
    """Each probe's error in per cent, trained on a third of the pictures and tested on the rest."""
    extractor = replace(network(), specification=replace(network().specified, precision=precision))
    codes, rng, found = task.codes[task.test], np.random.default_rng(0), []
    by_class = [np.flatnonzero(codes == code) for code in np.unique(codes)]
    with patch.dict(EXTRACTORS, dinov2=extractor):
        whole = TrainingSet.of(LinearProbe().prepared(Batch.of(task.images[task.test])), codes)
        for _ in range(DRAWS):
            rows = np.concatenate([rng.permutation(own)[: len(own) // 3] for own in by_class])
            unseen = whole.subset(np.delete(np.arange(len(codes)), rows))
            models = (kind().fit_to(whole.subset(rows)) for kind in (LinearProbe, PoolingProbe))
            found.append([balanced_error(unseen.codes, m.predict(unseen.pictures)) for m in models])
    return 100 * np.mean(found, axis=0)

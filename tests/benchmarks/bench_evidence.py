"""What blanking the strongest quarter of the network's evidence costs, against a random quarter."""

import numpy as np

from patchlens.core import SmoothSVM, TrainableSimilarity
from tests.benchmarks.few_examples import Task
from tests.benchmarks.timing import Row
from tests.blanking import as_the_network_sees, blanking_costs

SETS = "wbc_types", "neu_steel", "cifar10", "deeppcb_defects", "elpv_solar", "inria", "gtsrb"
PER_CLASS, TESTED = 15, 30


def run(data):
    for name in SETS:
        task = Task(data, name, PER_CLASS)
        train, test = task.draw(0), np.random.default_rng(0).permutation(task.test)[:TESTED]
        known, unseen = (as_the_network_sees(task.images[rows]) for rows in (train, test))
        for method in SmoothSVM, TrainableSimilarity:
            model = method(features="dinov2")
            model.fit(known, task.codes[train], calibrate=False)
            strongest, *others = blanking_costs(model, unseen, task.codes[test])
            for what, fall in zip(("its shape, moved", "random cells"), others, strict=True):
                work = f"{name}, {method.__name__}: fall of the score by blanking {what}"
                yield Row(work, fall, strongest, "the strongest quarter", unit="")

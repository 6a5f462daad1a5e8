"""Models to look at while the network is still at work on the pictures, or on their copies."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import ceil

import numpy as np

from patchlens.core.arrays import Ints, evenly
from patchlens.core.base.classifier import Classifier
from patchlens.core.base.folds import Split
from patchlens.core.base.scheme import Scheme
from patchlens.core.errors import InputError
from patchlens.core.features.network.extractor import Network
from patchlens.core.methods import CLASSIFIERS
from patchlens.core.results.assessment import Assessment
from patchlens.core.study.models import model_of
from patchlens.core.study.study import Study

SAMPLE = 60  # pictures of all classes together, which take the network a few seconds
PROBES = 8  # pictures that are looked for in the cache


def provisional_models(study: Study, method: str) -> Iterator[Assessment]:
    """One from a sample of each class, if the others are new to the network. Then one from all
    training pictures, if the final model waits for mirrored or turned copies.
    """
    if method not in CLASSIFIERS or not len(train := study.split.train):
        return
    estimator = study.build(method)
    if not isinstance(estimator.shared_extractor, Network):
        return
    sample, stages = _sample(study), []
    if 2 * len(sample) <= len(train) and not _are_cached(study, estimator, sample):
        stages.append((sample, f"from {len(sample):,} of {len(train):,} pictures"))
    if getattr(estimator, "symmetry", "none") != "none":
        stages.append((train, "without mirrored copies"))
    for rows, basis in stages:
        with suppress(InputError):  # the final model may not fail, and will say why if it does
            yield _trained(study, method, rows, basis)


def _sample(study: Study) -> Ints:
    """Spread over each class, with the prototypes that a person has chosen."""
    data, train = study.data, study.split.train
    labels = data.labels[train]
    classes = np.unique(labels)
    spread = [evenly(train[labels == each], ceil(SAMPLE / len(classes))) for each in classes]
    chosen = train[np.isin(data.names[train], study.project.prototypes)]
    return np.union1d(np.concatenate(spread), chosen)


def _are_cached(study: Study, estimator: Classifier, sample: Ints) -> bool:
    """Whether most of the training pictures outside the sample have their features already."""
    batch, network = study.data.batch, estimator.shared_extractor
    assert isinstance(network, Network)
    network = replace(network, **network.learn(batch[sample], study.mask))
    others = evenly(np.setdiff1d(study.split.train, sample), PROBES)
    return bool(network.are_cached(batch[others], study.mask).mean() > 0.75)


def _trained(study: Study, method: str, rows: Ints, basis: str) -> Assessment:
    study = replace(study, split=Split(rows, rows[:0], Scheme("none")))
    estimator = study.build(method, rows)
    if "symmetry" in estimator.get_params():
        estimator.set_params(symmetry="none")
    model = model_of(study, estimator.fit(*study.data.part(rows), calibrate=False))
    return Assessment(model, study, "Provisional", provisional=basis)

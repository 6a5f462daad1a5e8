"""Small models and a full project for the tests to save, and where the released files are."""

from pathlib import Path

import numpy as np

from patchlens.core.data.options import Reading
from patchlens.core.evaluation.conditions import Conditions
from patchlens.core.methods import METHODS
from patchlens.core.prepare.alignment import Aligner
from patchlens.core.prepare.box import Box
from patchlens.core.study.project import Framing, Identity, ModelChoice, Project
from tests.pictures import patterned

SAMPLES = Path(__file__).resolve().parents[2] / "samples"
SHAPE = 10, 8
MASK = np.pad(np.ones((2, 2), bool), ((0, 8), (0, 6)))
SMALL = {"n_prototypes": 2, "region_size": 4, "rounds": 5}


def small_model(method, images, labels, **settings):
    method = METHODS[method]
    small = {name: value for name, value in SMALL.items() if name in method.settings}
    return method.build(**small | settings).fit(images, labels)


def coloured(images):
    return np.stack([images, images[:, ::-1], images[:, :, ::-1]], axis=-1)


def small_aligner():
    photo = patterned(each=1, shape=(32, 32))[0][0]
    return Aligner.of([(photo, Box(8, 6, 16, 20))])


def full_project(folder):
    """No field has its default."""
    return Project(
        source=str(folder / "pictures"),
        reading=Reading((10, 8), labels_from="folders"),
        framing=Framing(
            Box(1, 2, 30, 40), {"a/1.png": Box(3, 4, 20, 25)}, {"b/2.png": Box(0.5, 1, 8, 9, -7.5)}
        ),
        labels={"a/1.png": "Zoë", "b/2.png": "=1+1"},
        excluded=frozenset({"a/3.png", "a/4.png"}),
        excluded_classes=frozenset({"c"}),
        mask=("##......",) * 2 + ("........",) * 8,
        settings={"smooth": {"gamma": 0.1, "C": None}, "similarity": {"features": "edges"}},
        prototypes=("b/2.png", "a/1.png"),
        conditions=Conditions(per_class=5, noise=0.25),
        seed=7,
        held_out=frozenset({"b/5.png"}),
        digests={"a/1.png": 2**63 + 1},
        identities={"a/1.png": Identity(7, (10, 8), Box(1, 2, 3, 4), None)},
        class_names={"a": "Ä"},
        groups={"a/1.png": "day 1"},
        model=ModelChoice("smooth", 0.5),
    )

"""Save a tiny model of each method and a project: `python -m tests.core.storage.make_samples`.

Every later release must open them and give the same scores. So run this once for a new version of
a format or for a new method, commit the result, and never replace a sample that was released.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from patchlens.core.data.options import Reading
from patchlens.core.decisions.framing import Framer
from patchlens.core.decisions.model import Model, detector_of
from patchlens.core.evaluation.conditions import Conditions
from patchlens.core.methods import METHODS
from patchlens.core.prepare.alignment import Aligner
from patchlens.core.prepare.box import Box
from patchlens.core.storage.models import MODEL, save_model
from patchlens.core.study.models import train_model
from patchlens.core.study.project import Framing, Identity, ModelChoice, Project
from patchlens.core.study.project_files import PROJECT, save_project
from patchlens.core.study.study import open_study
from tests.pictures import patterned

SAMPLES = Path(__file__).resolve().parent / "samples"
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
    return replace(
        first_project(folder),
        identities={"a/1.png": Identity(7, (10, 8), Box(1, 2, 3, 4), None)},
        class_names={"a": "Ä"},
        groups={"a/1.png": "day 1"},
        model=ModelChoice("smooth", 0.5),
    )


def first_project(folder):
    """The sample of format 1."""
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
    )


def main():
    SAMPLES.mkdir(exist_ok=True)
    images, labels = patterned(classes=3, each=4, shape=SHAPE)
    images = coloured(images)
    new = (255 * coloured(patterned(3, 1, SHAPE, noise=0.2)[0])).astype(np.uint8)
    models = {name: small_model(name, images, labels, mask=MASK) for name in METHODS}
    for features in ("edges", "color", "dinov2"):
        for name in ("smooth", "similarity"):
            models[f"{name}-{features}"] = small_model(
                name, images[:8], labels[:8], features=features
            )
    models["similarity-shift"] = small_model("similarity", images, labels, max_shift=2)
    with TemporaryDirectory() as scratch:
        np.savez(source := Path(scratch) / "set.npz", images=images, labels=labels)
        models["pca-measured"] = train_model(
            open_study(Project(str(source), model=ModelChoice("pca")))
        )
    models["smooth"] = Model(models["smooth"], Framer(aligner=small_aligner()))
    models["svm"] = Model(models["svm"], Framer(crop=Box(1, 2, 16, 20)))
    for name, model in models.items():
        folder = SAMPLES / "network" if model.extractor.is_embedding else SAMPLES
        path = folder / f"v{MODEL.version}-{name}.plm"
        if not path.exists():
            save_model(model, path)
            np.savez_compressed(
                path.with_suffix(".npz"),
                images=new,
                scores=model.decision_function(new),
                labels=model.predict(new),
                distances=detector_of(model).scores(new),
                threshold=detector_of(model).threshold(),
            )
    if not (path := SAMPLES / f"v{PROJECT.version}.plp").exists():
        save_project(full_project(SAMPLES), path)


if __name__ == "__main__":
    main()

"""Write a release's samples: `python tests/samples/write.py`, with that release installed.

The samples are a model of every method, some projects and a figure of every kind, each with the
results that the release gave. Run this once for each release that has a new format. Never replace
or edit what a release wrote: if today's code cannot open it, users' files will not open either.
"""

import csv
import json
import os
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from patchlens.core import load_dataset, load_model, save_model
from patchlens.core.methods import METHODS
from patchlens.core.prepare.box import Box
from patchlens.core.study.project import Framing, Project
from patchlens.core.study.study import open_study
from patchlens.viewer.cli.main import main
from patchlens.viewer.figures.registry import KINDS

RELEASE = version("patchlens")
MINOR = int(RELEASE.split(".")[1])
IS_FIRST_RELEASE = MINOR == 1
if IS_FIRST_RELEASE:
    from patchlens.core.storage.projects import save_project
else:
    from patchlens.core.study.project_files import save_project

SHAPE = 12, 10
MASK = ("##........",) * 2 + ("..........",) * 10
TWO = "../pictures --only ash,birch"
BOX = "--box 6,6,20,24 --shape 12x10"
REGIONS = "--n-prototypes 2 --region-size 4"
MODELS = {
    "similarity": f"../pictures --method similarity {REGIONS}",
    "similarity-edges": f"{TWO} --method similarity {REGIONS} --features edges",
    "similarity-color": f"{TWO} --method similarity {REGIONS} --features color",
    "smooth": "../pictures --method smooth",
    "smooth-edges": f"{TWO} --method smooth --features edges --threshold 0.2",
    "smooth-color": f"{TWO} --method smooth --features color",
    "smooth-aligned": f"../photos --method smooth --reference ash/0.png {BOX}",
    "svm-cropped": f"../photos --method svm {BOX}",
    "auto": "../pictures --method auto",
    "crosscorr": "../pictures --method crosscorr --n-prototypes 3",
    "pca": "../pictures --method pca",
    "adaboost": "../pictures --method adaboost --rounds 5",
}
MODELS_SINCE_0_2 = {
    "similarity-shift": f"{TWO} --method similarity {REGIONS} --max-shift 2",
    "similarity-dinov2": f"{TWO} --method similarity --n-prototypes 1 --features dinov2",
    "smooth-dinov2": f"{TWO} --method smooth --features dinov2",
    "probe-dinov2": "../pictures --method probe",
    "maxpool-dinov2": "../pictures --method maxpool",
    "probe-originals": "../photos --method probe --shape 12x10",
    "auto-dinov2": f"{TWO} --method auto --pretrained",
}
GOOD = "../pictures --only ash --method anomaly --n-prototypes 1"
GOOD_AND_BAD = f"{TWO} --method anomaly --normal ash --n-prototypes 1"
MODELS_SINCE_0_3 = {
    "pooling-dinov2": f"{TWO} --method pooling",
    "smooth-turned-dinov2": f"{TWO} --method smooth --features dinov2 --symmetry all",
    "similarity-mirrored": f"{TWO} --method similarity {REGIONS} --symmetry mirror",
    "svm-promise": f"{TWO} --method svm --false-alarms 20% --defect birch",
    "anomaly-dinov2": f"{GOOD} --features dinov2",
    "anomaly-defects-dinov2": f"{GOOD_AND_BAD} --features dinov2 --catch 80%",
    "anomaly-edges": f"{GOOD} --features edges --max-shift 2",
    "anomaly-defects-edges": f"{GOOD_AND_BAD} --features edges",
}
FIGURES = {
    "classes.png": "classes ../pictures",
    "regions.png": "regions ../pictures --n-prototypes 3",
    "regions-project.png": "regions edited.plp",
    "prototype.png": f"prototype {TWO} {REGIONS}",
    "explanation.png": f"explanation {TWO} {REGIONS}",
    "similarity-space.png": f"similarity-space {TWO} {REGIONS}",
    "stability.png": f"stability {TWO} {REGIONS}",
    "discriminant.svg": f"discriminant {TWO} --gammas 0,1",
    "classes-demo.png": "classes demo:faces --shape 8x8",
    "mistakes.pdf": f"mistakes {TWO}",
    "sweep.png": f"sweep {TWO} --gammas 0,1,10",
    "roc.png": f"roc {TWO} --methods pca,svm",
    "confusion.png": "confusion ../pictures --methods pca",
    "learning-curves.png": f"learning-curves {TWO} --methods pca --sizes 2,4 --repeats 2",
    "gamma-error.png": f"gamma-error {TWO} --draws 2 --per-class 3 --gammas 0,1",
    "model.png": "model ../pictures --model smooth.plm",
    "decision.png": "decision ../pictures --model smooth.plm --input ../new",
}
FIGURES_SINCE_0_2 = {
    "training.png": "training ../pictures",
    "comparison.png": f"comparison {TWO} --methods pca,svm",
    "model-file.png": "model smooth-edges.plm",
    "model-trained.png": f"model {TWO} --method svm",
    "discriminant-dinov2.png": f"discriminant {TWO} --gammas 1 --features dinov2",
    "pinned.png": "pinned ../pictures --pinned smooth.plm --method pca",
}
FIGURES_SINCE_0_3 = {
    "defects.png": "defects inspected.plp",
    "defects-model.png": "defects anomaly-defects-edges.plm --input ../new",
    "classes-labelled.png": "classes labelled.plp",
}


def of_release(*parts):
    """The parts since 0.1, 0.2 and so on, joined as far as this release has them."""
    return {name: each for part in parts[:MINOR] for name, each in part.items()}


def run(command):
    assert main(command.split()) == 0, command


def write_pictures():
    """Each class is a coloured pattern under noise. A photo has it enlarged, at varying places."""
    rng = np.random.default_rng(0)
    shared = rng.uniform(0.2, 0.8, (6, 5, 3))

    def save(values, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray((255 * values.clip(0, 1)).astype(np.uint8)).save(path)

    for label in "ash", "birch", "cedar":
        pattern = (shared + rng.normal(0, 0.1, (6, 5, 1))).repeat(2, 0).repeat(2, 1)
        for number in range(9):
            save(rng.normal(pattern, 0.25), Path(f"pictures/{label}/{number}.png"))
        save(rng.normal(pattern, 0.25), Path(f"new/{label}.png"))
        for number in range(3 * (label != "cedar")):
            photo = np.full((36, 32), 0.5)
            thing = rng.normal(pattern[..., 0], 0.05).repeat(2, 0).repeat(2, 1)
            photo[6 + number : 30 + number, 6 - number : 26 - number] = thing
            save(photo, Path(f"photos/{label}/{number}.png"))


def model_results(name, source):
    """What `predict` and Python say of new pictures. Photos reach a model by `predict` alone."""
    run(f"predict {name}.plm {source} -o table.csv")
    with Path("table.csv").open(encoding="utf-8") as table:
        results = {"input": source, "table": list(csv.DictReader(table))}
    Path("table.csv").unlink()
    if source == "../new":
        model = load_model(f"{name}.plm")
        images = np.stack([Image.open(file) for file in sorted(Path(source).iterdir())])
        evidence = model.explain(images[0], model.classes_[0]).evidence
        results["scores"] = model.decision_function(images).tolist()
        results["evidence"] = float(np.abs(evidence).sum())
    return results


def write_models(commands):
    results = {}
    for name, command in commands.items():
        run(f"train {command} -o {name}.plm")
        results[name] = model_results(name, "../photos" if "../photos" in command else "../new")
    # Trained in Python, on bare arrays with a mask.
    data, mask = load_dataset("../pictures"), np.array([list(row) for row in MASK]) == "#"
    estimator = METHODS["svm"].build(mask=mask).fit(np.array(data.images), data.labels)
    save_model(estimator, "svm.plm")
    return results | {"svm": model_results("svm", "../new")}


def labelled(project):
    """With all that labelling stores."""
    return replace(
        project,
        labels={"ash/1.png": "birch", "ash/2.png": "cedar", "birch/0.png": "ash"},
        origins={"ash/1.png": "question", "ash/2.png": "model-labelled"},
        kept=frozenset({"cedar/4.png"}),
        skipped=frozenset({"cedar/5.png"}),
        spot_check={"birch/0.png": "cedar"},
        class_keys={"1": "cedar", "2": "ash", "7": "birch"},
    )


def inspected(project):
    from patchlens.core.evaluation.promise import Promise

    choice = replace(project.model, method="anomaly", promise=Promise(false_alarms=0.2))
    project = project.with_settings("anomaly", features="edges", n_prototypes=2)
    return replace(project, model=choice, normal="birch")


def write_projects():
    plain = Project("../pictures")
    choice = "keeping" if IS_FIRST_RELEASE else "model"
    edited = replace(
        plain,
        reading=replace(plain.reading, shape=SHAPE, labels_from="folders"),
        labels={"ash/1.png": "birch", "cedar/0.png": "Zoë"},
        excluded=frozenset({"ash/3.png", "birch/4.png"}),
        excluded_classes=frozenset({"cedar", "Zoë"}),
        mask=MASK,
        settings={"smooth": {"gamma": 0.1, "C": None}, "similarity": {"features": "edges"}},
        prototypes=("birch/2.png", "ash/0.png", "ash/8.png"),
        conditions=replace(plain.conditions, per_class=5, noise=0.25),
        seed=7,
        **{choice: type(getattr(plain, choice))("similarity", 0.5)},
    )
    if choice == "model":
        edited = replace(edited, class_names={"ash": "Ä"}, groups={"birch/1.png": "day 1"})
    framed = Project(
        "../photos",
        replace(plain.reading, shape=SHAPE),
        Framing(None, {"ash/0.png": Box(6, 6, 20, 24)}, {"birch/2.png": Box(4.5, 8, 20, 24, -7.5)}),
    )
    projects = [("edited", edited, "similarity"), ("framed", framed, "smooth")]
    if MINOR >= 3:
        projects += [
            ("labelled", labelled(plain), "svm"),
            ("inspected", inspected(plain), "anomaly"),
        ]
    results = {}
    for name, project, method in projects:
        study = open_study(project)
        save_project(study.snapshot(project), f"{name}.plp")
        results[name] = {
            "labels": study.data.labels.tolist(),
            "held_out": study.data.names[study.split.test].tolist(),
            "folds": [fold.test.tolist() for fold in getattr(study.split, "folds", ())],
            "method": method,
            "scores": study.train(method).decision_function(study.data.images).tolist(),
        }
    return results


def write_figures(commands):
    """For each array of a figure's numbers, its text or the sum of its magnitudes."""
    assert {command.split()[0] for command in commands.values()} == set(KINDS)
    results = {}
    for name, command in commands.items():
        run(f"figure {command} --dpi 50 --width-mm 90 --caption hidden -o {name}")
        run(f"figure {command} -o numbers.npz")
        with np.load("numbers.npz") as arrays:
            numbers = {
                key: each.tolist() if each.dtype.kind == "U" else float(np.nansum(np.abs(each)))
                for key, each in arrays.items()
                if not key.endswith("_seconds")
            }
        Path("numbers.npz").unlink()
        results[name] = {"command": command, "numbers": numbers}
    return results


def use_tiny_network(folder):
    from patchlens.core.features.registry import EXTRACTORS
    from tests.tiny_network import write_checkpoint

    os.environ["PATCHLENS_WEIGHTS"] = os.environ["PATCHLENS_CACHE"] = folder
    EXTRACTORS["dinov2"] = replace(EXTRACTORS["dinov2"], checkpoint=write_checkpoint(Path(folder)))


def write_samples():
    os.chdir(Path(__file__).parent)
    if not Path("pictures").exists():
        write_pictures()
    Path(RELEASE).mkdir()
    os.chdir(RELEASE)
    results = {
        "models": write_models(of_release(MODELS, MODELS_SINCE_0_2, MODELS_SINCE_0_3)),
        "projects": write_projects(),
        "figures": write_figures(of_release(FIGURES, FIGURES_SINCE_0_2, FIGURES_SINCE_0_3)),
    }
    Path("results.json").write_text(json.dumps(results) + "\n", "utf-8")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        if not IS_FIRST_RELEASE:
            use_tiny_network(scratch)
        write_samples()

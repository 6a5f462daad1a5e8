"""Unseen kinds caught, and the time and memory of streaming predictions."""

import io
import subprocess
import sys
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from skimage.feature import hog
from sklearn.metrics import pairwise_distances_argmin_min, roc_auc_score

from patchlens.core.base.classifier import DESCRIBED
from patchlens.core.base.folds import folds
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.decisions.novelty import MOST_HELD_OUT, NoveltyDetector
from patchlens.core.features.descriptors import Describer, DescriptorSample
from patchlens.core.methods import CLASSIFIERS
from patchlens.core.storage.models import load_model, save_model
from tests.benchmarks.timing import Row, best_time

WITHHELD = ["14", "22", "40"]
CROPS = 100_000

# Each runs in a process of its own, timed from start to exit, so that its peak memory is its own.
PEAK = """
from pathlib import Path
status = Path("/proc/self/status")
print(int(status.read_text().split("VmHWM:")[1].split()[0]) / 1000 if status.exists() else "nan")
"""
READ = """
import sys
from patchlens.core.data.streaming import stream
for batch in stream(sys.argv[1], (32, 32)): pass
"""
COMMAND = """
from patchlens.viewer.cli.main import main
assert main() == 0
"""


def run(data):
    signs = dict(np.load(data / "sets" / "gtsrb.npz"))
    yield from unseen_kinds(signs)
    yield from streaming(signs)


def unseen_kinds(signs):
    """Both thresholds come from the same grouped folds of the training pictures."""
    images, labels, groups = signs["images"], signs["labels"], signs["groups"]
    unseen = np.isin(labels.astype(str), WITHHELD)
    train, test = ~unseen & (signs["split"] == "train"), signs["split"] == "test"
    training = TrainingSet.of(images[train], labels[train], groups[train])
    ours = {}
    for how, size in ("trained by command", MOST_HELD_OUT), ("fitted in Python", DESCRIBED):
        detector = NoveltyDetector.of(
            DescriptorSample.of(training, Describer(training.shape, None, False), size)
        )
        ours[how] = detector.scores(images[test]), detector.threshold()

    hogs = np.array([hog(image, 9, (4, 4), (2, 2)) for image in images[train | test]], np.float32)
    known, new = hogs[train[train | test]], hogs[test[train | test]]
    held_out = [
        pairwise_distances_argmin_min(known[fold.test], known[fold.train])[1]
        for fold in folds(labels[train], groups[train], 10)
    ]
    peer = pairwise_distances_argmin_min(new, known)[1], np.quantile(np.concatenate(held_out), 0.95)

    unseen = unseen[test]
    figures = {
        "unseen signs caught": lambda d, limit: np.mean(d[unseen] > limit),
        "known signs flagged, for 5% asked": lambda d, limit: np.mean(d[~unseen] > limit),
        "unseen signs caught, with exactly 5% of known ones flagged": lambda d, _: np.mean(
            d[unseen] > np.quantile(d[~unseen], 0.95)
        ),
        "unseen against known signs, AUC": lambda d, _: roc_auc_score(unseen, d),
    }
    for work, figure in figures.items():
        for how, own in ours.items():
            yield Row(f"{work}, {how}", 100 * figure(*own), 100 * figure(*peer), "nearest HOG", "%")


def streaming(signs):
    train = signs["split"] == "train"
    with TemporaryDirectory() as scratch:
        folder = write_crops(Path(scratch) / "crops", signs["images"][~train])
        reading = None
        for name in ("smooth", "similarity"):
            model, path = CLASSIFIERS[name].build(), Path(scratch) / f"{name}.plm"
            model.fit(*(signs[key][train][::4] for key in ("images", "labels", "groups")))
            yield Row(f"save {name}", best_time(lambda: save_model(model, path), 1)[0])  # noqa: B023
            yield Row(f"load {name}", best_time(lambda: load_model(path))[0])  # noqa: B023
            reading = reading or measured(READ, folder)
            seconds, megabytes = measured(COMMAND, "predict", path, folder, "-o", f"{path}.csv")
            work = f"patchlens predict, {CROPS:,} files, {name}"
            yield Row(work, seconds, reading[0], "reading them", target="at least 0.5×")
            yield Row(f"{work}, peak", megabytes, reading[1], "reading them", "MB", "under 500 MB")


def write_crops(folder, images):
    files = []
    for image in images:
        Image.fromarray(image).save(buffer := io.BytesIO(), "png")
        files.append(buffer.getvalue())
    folder.mkdir()
    for number, content in zip(range(CROPS), cycle(files)):
        (folder / f"{number}.png").write_bytes(content)
    return folder


def measured(script, *words):
    """Seconds, and megabytes at the peak."""
    command = [sys.executable, "-c", script + PEAK, *words]
    seconds, peak = best_time(lambda: subprocess.check_output(command, stderr=subprocess.PIPE), 1)
    return seconds, float(peak)

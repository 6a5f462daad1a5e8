"""Each feature through Python, the command line and the window, on generated sets of all sizes."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from patchlens.core import AutoClassifier, SmoothSVM, TrainableSimilarity
from patchlens.core.data.options import Reading
from patchlens.core.evaluation.conditions import Conditions, degrade
from patchlens.core.smoothing.gammas import STOPS
from patchlens.core.study.project import Project
from tests.benchmarks.bench_window import fresh_user, longest_stall
from tests.benchmarks.timing import best_time, print_csv, processor_time

# Runs a command, and prints the most memory that it held, in kB. Linux only.
MEASURED = """
import re, sys
from patchlens.viewer.cli.main import main
status = main(sys.argv[1:])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
sys.exit(status)
"""


class Case(NamedTuple):
    count: int
    shape: tuple[int, int]
    classes: int
    features: str = "pixels"
    connectivity: int = 4

    def __str__(self):
        size = "×".join(map(str, self.shape))
        stencil = ", 8 neighbours" * (self.connectivity == 8)
        return f"{self.count:,} of {size}, {self.classes} classes, {self.features}{stencil}"


CASES = [
    *(Case(count, (36, 18), 2) for count in (10, 350, 4_500, 45_000)),
    *(Case(count, (36, 18), 2, "edges") for count in (350, 4_500, 45_000)),
    Case(4_500, (36, 18), 2, connectivity=8),
    Case(4_500, (36, 18), 40),
    Case(350, (64, 64), 40, "color"),
    Case(350, (64, 64), 40, "edges", connectivity=8),
    Case(350, (256, 256), 2),
    Case(350, (256, 256), 2, "edges"),
]


def generated(case):
    """Blurred random patterns, a class each, under smooth clutter, shifts and noise."""
    rng, blur = np.random.default_rng(case.count), min(case.shape) / 14
    shape = (*case.shape, 3) if case.features == "color" else case.shape

    def fields(count):
        made = gaussian_filter(rng.standard_normal((count, *shape), np.float32), blur, axes=(1, 2))
        return made / made.std()

    codes = np.arange(case.count) % case.classes
    images = 0.5 + 0.05 * fields(case.classes)[codes] + 0.12 * fields(case.count)
    images = degrade(images, Conditions(noise=0.03, shift=1))
    return (255 * images).astype(np.uint8), codes


def in_python(case, images, labels):
    svm = SmoothSVM(features=case.features, connectivity=case.connectivity)
    similarity = TrainableSimilarity(features=case.features)
    works = {
        "SVM fit": lambda: svm.fit(images, labels),
        "SVM predict": lambda: svm.predict(images),
        "64 γ": lambda: svm.path(images, labels, STOPS),
        "similarity fit": lambda: similarity.fit(images, labels),
        "similarity predict": lambda: similarity.predict(images),
        "auto fit": lambda: AutoClassifier().fit(images, labels),
    }
    return {name: f"{best_time(work, 1)[0]:.2g} s" for name, work in works.items()}


def by_command(case, source):
    model, data = source.with_suffix(".plm"), [source, "--shape", "x".join(map(str, case.shape))]
    method = [*data, "--features", case.features]
    svm = [*method, "--method", "smooth", "--connectivity", case.connectivity]
    commands = {
        "info": ["info", *data],
        "train (SVM)": ["train", *svm, "-o", model],
        "predict": ["predict", model, source, "-o", source.with_suffix(".csv")],
        "evaluate (similarity)": ["evaluate", *method, "--method", "similarity"],
        "figure regions": ["figure", "regions", *method, "-o", source.with_suffix(".png")],
    }
    return {name: "{:.2g} s, {} MB".format(*command(*words)) for name, words in commands.items()}


def command(*words):
    """Its processor seconds, and the most megabytes that it held."""
    line = [sys.executable, "-c", MEASURED, *map(str, words)]
    seconds, done = best_time(lambda: subprocess.run(line, capture_output=True), 1)
    assert not done.returncode, done.stderr
    return seconds, int(done.stdout.split()[-1]) // 1000


def in_window(case, source):
    project = Project(str(source), Reading(case.shape))
    project = project.with_settings("similarity", features=case.features)
    project = project.with_settings(
        "smooth", features=case.features, connectivity=case.connectivity
    )
    cells, stalls, user = {}, [], fresh_user(source.parent)
    with closing(user.window), longest_stall(stalls):
        start = processor_time()
        user.window.opener.open_project(project)
        user.wait_until(lambda: user.session.project == project, 600)
        for title in "Regions", "Smoothing", "Data":
            user.window.show_page(title)
            user.wait_until(lambda: user.window.page and user.window.page.is_revealed, 600)
            cells[f"{title} shown"] = f"{processor_time() - start:.2g} s"
            start = processor_time()
    return cells | {"longest stall": f"{stalls[0][1]:.0f} ms"}


def run(data):
    """Prints a table of its own, with a row for each case."""
    rows = []
    for case in CASES:
        images, labels = generated(case)
        with TemporaryDirectory() as scratch:
            np.savez(source := Path(scratch) / "set.npz", images=images, labels=labels)
            found = {
                "Python": in_python(case, images, labels),
                "command": by_command(case, source),
                "window": in_window(case, source),
            }
        cells = {f"{way}: {work}": cell for way in found for work, cell in found[way].items()}
        rows.append({"pictures": str(case), **cells})
        print(rows[-1], file=sys.stderr)
    print_csv(rows)
    return []

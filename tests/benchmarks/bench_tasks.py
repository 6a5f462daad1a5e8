"""Labelling, defects, symmetry and promises through Python, the commands and the window.

Each runs on generated picture files: a few on the network with an empty cache, and two larger
sets on edges. Every figure is in processor seconds.
"""

import sys
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from patchlens.core import (
    ActiveLearner,
    AutoClassifier,
    OneClassSimilarity,
    Promise,
    SmoothSVM,
    TrainableSimilarity,
    load_dataset,
)
from patchlens.core.features.network.weights import Checkpoint
from patchlens.core.study.models import train_model
from patchlens.core.study.project import ModelChoice, Project
from patchlens.core.study.study import open_study
from tests.benchmarks.bench_wide import Case, command, generated
from tests.benchmarks.bench_window import fresh_user, longest_stall
from tests.benchmarks.timing import empty_cache, print_csv, processor_time
from tests.pictures import write_folder
from tests.viewer.window.user import LEFT

SIZES = {"few, network": "dinov2", "more, edges": "edges", "ten times more, edges": "edges"}
PATIENCE = 600  # seconds by the clock


class Trial:
    """One size of one task: its folder, and the seconds of each piece of work."""

    def __init__(self, scratch, count, features):
        self.scratch, self.count, self.features = scratch, count, features
        self.folder, self.seconds = scratch / "pictures", {}

    @contextmanager
    def timing(self, work):
        start = processor_time()
        yield
        self.seconds[work] = processor_time() - start

    def command(self, title, *words):
        with empty_cache():
            self.seconds[f"command: {title}"] = command(*words)[0]

    def project(self, method, **settings):
        project = Project(str(self.folder), model=ModelChoice(method))
        return project.with_settings(method, features=self.features, **settings)

    @contextmanager
    def window(self):
        """Labelling has no choice of features there, so for edges the weights are hidden."""
        hidden = patch.object(Checkpoint, "find", return_value=None)
        with empty_cache(), hidden if self.features == "edges" else nullcontext():
            stalls, user = [], fresh_user(self.scratch)
            user.window.document.may_be_left = lambda: True  # no question about unsaved work
            with closing(user.window), longest_stall(stalls):
                yield user
        self.seconds["window: longest stall"] = stalls[0][1] / 1000


def finish(user):
    user.wait_until(lambda: user.session.jobs.progress is None, PATIENCE)


def show(user, project, title):
    user.window.show_page(title)
    user.window.opener.open_project(project, is_reviewed=True)
    user.wait_until(lambda: user.session.project.source == project.source, PATIENCE)
    user.window.show_page(title)
    user.wait_until(lambda: user.window.page and user.window.page.is_revealed, PATIENCE)
    return user.window.page


def labelling(trial):
    """Colour pictures of 48×48 in five classes, of which 20 pictures have labels."""
    images, codes = generated(Case(trial.count, (48, 48), 5, "color"))
    write_folder(trial.folder, images / 255, [""] * trial.count)
    lines = [f"{row}.png,{f'kind {code}' if row < 20 else ''}" for row, code in enumerate(codes)]
    (trial.folder / "labels.csv").write_text("\n".join(["file,label", *lines]))
    data = load_dataset(trial.folder)
    with empty_cache(), trial.timing("Python: ActiveLearner"):
        learner = ActiveLearner(data, trial.features)
    with trial.timing("Python: suggestions and 12 questions"):
        learner.predict_proba(data.labels), learner.query(data.labels, 12)
    with trial.timing("Python: label_error_scores, all labelled"):
        learner.label_error_scores(codes)
    table = trial.scratch / "table.csv"
    trial.command("labels", "labels", trial.folder, "-o", table, "--features", trial.features)
    with trial.window() as user:
        with trial.timing("window: first questions"):
            page = show(user, Project(str(trial.folder)), "Data")
            QTest.mouseClick(page.parts, LEFT, pos=page.parts.tabRect(0).center())
            grid = page.labelling.questions.grid
            user.wait_until(lambda: len(grid.keys), PATIENCE)
        finish(user)
        with trial.timing("window: an answer, and all that follows"):
            QTest.keyClick(grid.canvas, "1")
            finish(user)
        assert (user.session.study.labels != "").sum() == 21
        for part in "Suggested", "Doubtful":
            with trial.timing(f"window: {part}"):
                user.click_tab(page.parts, part)


def defects(trial):
    """Parts of 256×256, of which every tenth has a dent."""
    images, _ = generated(Case(trial.count, (256, 256), 1))
    images[::10, 100:116, 150:166] //= 4
    write_folder(trial.folder, images / 255, np.where(np.arange(trial.count) % 10, "good", "dent"))
    data, path = load_dataset(trial.folder), trial.scratch / "model.plm"
    with empty_cache(), trial.timing("Python: fit"):
        model = OneClassSimilarity(normal="good", features=trial.features).fit(data)
    with empty_cache(), trial.timing("Python: predict"):
        model.predict(data)
    flags = "--normal", "good", "--features", trial.features
    trial.command("train", "train", trial.folder, "-o", path, *flags)
    outputs = "-o", trial.scratch / "table.csv", "--maps", trial.scratch / "maps"
    trial.command("predict --maps", "predict", path, trial.folder, *outputs)
    with trial.window() as user:
        with trial.timing("window: Regions shown"):
            page = show(user, replace(trial.project("anomaly"), normal="good"), "Regions")
        with trial.timing("window: then its error"):
            finish(user)
        with trial.timing("window: another part"):
            user.click_tile(page.lists.strip, page.lists.strip.keys[3])


def write_two_classes(trial):
    images, codes = generated(Case(trial.count, (32, 32), 2))
    write_folder(trial.folder, images / 255, np.where(codes, "faulty", "good"))


def symmetry(trial):
    """Two classes of 32×32, trained with all eight turns and mirrors."""
    write_two_classes(trial)
    data, options = load_dataset(trial.folder), {"features": trial.features, "symmetry": "all"}
    automatic = AutoClassifier(pretrained=trial.features == "dinov2", symmetry="all")
    for model in SmoothSVM(**options), TrainableSimilarity(**options), automatic:
        with empty_cache(), trial.timing(f"Python: {type(model).__name__}.fit"):
            model.fit(data)
    flags = "--method", "smooth", "--features", trial.features, "--symmetry", "all"
    trial.command("train", "train", trial.folder, "-o", trial.scratch / "model.plm", *flags)
    with trial.window() as user, trial.timing("window: Smoothing shown"):
        show(user, trial.project("smooth", symmetry="all"), "Smoothing")


def promise(trial):
    """Two classes of 32×32, and a threshold that catches 90% of one."""
    write_two_classes(trial)
    with empty_cache(), trial.timing("Python: train_model"):
        model = train_model(open_study(trial.project("smooth")))
    with trial.timing("Python: promising"):
        model.promising(Promise(catch=0.9, defect="faulty"))
    flags = "--method", "smooth", "--features", trial.features, "--catch", "90%"
    trial.command("train --catch", "train", trial.folder, "-o", trial.scratch / "m.plm", *flags)
    with trial.window() as user:
        with trial.timing("window: Predict shown, with its error"):
            page = show(user, trial.project("smooth"), "Predict")
            finish(user)
        with trial.timing("window: choosing a promise"):
            QTest.keyClick(page.threshold.way, Qt.Key.Key_End)
            finish(user)
        assert user.session.project.model.promise


COUNTS = {
    labelling: (100, 1_000, 10_000),
    defects: (20, 100, 1_000),
    symmetry: (20, 450, 4_500),
    promise: (60, 1_000, 10_000),
}


def measured(task, count, features):
    with TemporaryDirectory() as scratch:
        task(trial := Trial(Path(scratch), count, features))
    print(task.__name__, count, trial.seconds, file=sys.stderr)
    return {"pictures": count} | {work: f"{each:.2g}" for work, each in trial.seconds.items()}


def run(data):
    """Prints a table of its own, with a column for each size."""
    rows = []
    for task, counts in COUNTS.items():
        found = [measured(task, *each) for each in zip(counts, SIZES.values(), strict=True)]
        for work in found[0]:
            cells = {size: each[work] for size, each in zip(SIZES, found, strict=True)}
            rows.append({"task": task.__name__, "work": work, **cells})
    print_csv(rows)
    return []

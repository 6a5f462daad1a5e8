"""A report's size, and the processor time of its page beside that of the training before it."""

from time import process_time

from patchlens.core.study.project import Project
from patchlens.core.study.study import open_study
from patchlens.viewer.figures.report.page import report_of
from patchlens.viewer.figures.report.results import Results
from tests.benchmarks.timing import Row

CASES = (
    ("sets/orl.npz", "pixels"),
    ("sets/cifar10.npz", "color"),
    ("sets/neu_steel.npz", "edges"),
    ("sets/gtsrb.npz", "edges"),
    ("photos/bioid", "pixels"),
)


def run(data):
    for source, features in CASES:
        project = Project(str(data / source)).with_settings("smooth", features=features)
        study = open_study(project.with_settings("similarity", features=features))
        start = process_time()
        results = Results.train(study, "similarity")
        trained = process_time()
        size = len(report_of(results).html.encode()) / 1e6
        seconds, title = process_time() - trained, f"{source}, {features}"
        yield Row(f"{title}: page", seconds, trained - start, "training", target="10 s")
        yield Row(f"{title}: size", size, unit="MB", target="5 MB")

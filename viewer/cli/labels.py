"""`patchlens labels`: a table of suggestions and doubtful labels."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from patchlens.core.data.dataset import ORIGIN_COLUMN
from patchlens.core.errors import InputError
from patchlens.core.labelling.learner import check_two_classes
from patchlens.core.results.guidance import Guidance, best_features, learner_for
from patchlens.core.storage.destination import holds_other_content
from patchlens.core.storage.tables import save_table
from patchlens.core.text import counted
from patchlens.viewer.cli import arguments as shared
from patchlens.viewer.cli.console import note, show

COLUMNS = ("file", "label", ORIGIN_COLUMN, "status", "suggestion", "probability", "doubt")


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "patchlens labels SOURCE -o TABLE.csv [options]"
    shared.add_output(parser, "CSV", f"Where to write the columns {', '.join(COLUMNS)}.")
    parser.add_argument(
        "--features",
        choices=("dinov2", "edges"),
        default=SUPPRESS,
        help="The network, or edges and colour. By default the network, if it is on this machine.",
    )
    shared.add_source(parser)


def run(arguments: Namespace) -> None:
    project = shared.project_from(arguments)
    if holds_other_content(arguments.output):
        raise InputError(
            f"{arguments.output} may hold your labels, and is kept. Write to another file."
        )
    # Nothing is held out here, and the search for groups would take half of the time.
    ungrouped = replace(project.reading, groups_from="none")
    study = shared.open_noted(replace(project, reading=ungrouped))
    check_two_classes(study.data.person_classes)
    features = getattr(arguments, "features", None) or best_features()
    if features == "edges" and "features" not in arguments:
        note("Comparing by edges and colour. --features dinov2 gets the network, which is better.")
    guidance = Guidance(study, learner_for(study, features))
    save_table(arguments.output, COLUMNS, _rows(guidance))
    suggested = int(guidance.is_open.sum())
    if not suggested:
        note("Every picture has a label, so no pictures are left to suggest one for.")
    doubtful = counted(len(guidance.doubtful), "doubtful label")
    show(f"Saved {arguments.output}: {counted(suggested, 'suggestion')} and {doubtful}.")


def _rows(guidance: Guidance) -> Iterator[tuple[object, ...]]:
    """Doubtful labels, the worst first; suggestions by class, the surest first; then the rest."""
    study, doubts = guidance.study, guidance.doubts
    data = study.data

    def cells(
        row: int, status: str, suggestion: str = "", probability: object = ""
    ) -> tuple[object, ...]:
        doubt = round(float(doubts.scores[row]), 4) if data.person_labels[row] else ""
        known = data.names[row], study.labels[row], data.origins[row]
        return *map(str, known), status, suggestion, probability, doubt

    for row in guidance.doubtful:
        yield cells(row, "doubtful", str(doubts.labels[row]))
    for label, rows in guidance.suggested.items():
        for row in rows:
            yield cells(row, "suggested", label, round(float(guidance.probabilities[row]), 4))
    for row in np.setdiff1d(np.flatnonzero(~guidance.is_open), guidance.doubtful):
        yield cells(row, "labelled" if data.labels[row] else "excluded")

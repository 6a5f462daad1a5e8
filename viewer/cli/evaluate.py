"""`patchlens evaluate`: the Compare page's table."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from patchlens.core.decisions import trust
from patchlens.core.errors import InputError
from patchlens.core.evaluation.comparison import Comparison
from patchlens.core.evaluation.detection import Detection
from patchlens.core.evaluation.promise import Promise
from patchlens.core.methods import ANOMALY, METHODS
from patchlens.core.results.methods import Evaluation, Methods, base_of, expanded, finished
from patchlens.core.study.project import ModelChoice
from patchlens.viewer.cli import arguments as shared
from patchlens.viewer.cli.console import note, show
from patchlens.viewer.figures.choices import items
from patchlens.viewer.figures.topics.compare import METHOD_HELP, error_of, method_table


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "patchlens evaluate SOURCE [--method M]... [--json] [options]"
    parser.epilog = "Without --gamma, smooth chooses its γ inside each training part."
    parser.add_argument(
        "--method",
        action="append",
        default=[],
        metavar="M",
        help=f"A method to compare; by default all, or for good parts anomaly. {METHOD_HELP}",
    )
    parser.add_argument("--json", action="store_true", help="Write the numbers as JSON.")
    shared.add_promise(parser)
    shared.add_study(parser)
    shared.add_method_settings(parser, METHODS)


def run(arguments: Namespace) -> None:
    names = expanded([name for text in arguments.method for name in items(text)] or ["all"])
    possible = names if arguments.method else [*names, ANOMALY]
    shared.refuse_unused(arguments, possible)
    promise = shared.with_promise(ModelChoice(), arguments).promise
    study = shared.open_noted(shared.project_from(arguments, map(base_of, possible)), arguments)
    if not arguments.method and study.project.model.method == ANOMALY:
        shared.refuse_unused(arguments, names := [ANOMALY])
    gamma = getattr(arguments, "gamma", "auto")
    methods = Methods.of(study, names, gamma)
    if promise:
        promise = methods.study.checked(promise)
    evaluation = finished(methods.compare())
    failures = [f"{name} failed: {why}" for name, why in evaluation.result.failures.items()]
    if not evaluation.result.outcomes:
        raise InputError(failures[0])
    for failure in failures:
        note(failure)
    detections = _detections(evaluation, promise)
    if arguments.json:
        show(json.dumps(_numbers(evaluation, detections), indent=2))
    else:
        show(_text(evaluation, detections))


def _detections(
    evaluation: Evaluation[Comparison], promise: Promise | None
) -> dict[str, Detection]:
    """Each method's false alarms and misses, if there is a good class or a promise."""
    if not (promise or evaluation.methods.study.data.normal):
        return {}
    found = {}
    for name, outcome in evaluation.result.outcomes.items():
        threshold = promise.threshold(outcome.measurement.held_out) if promise else 0.0
        found[name] = Detection.of(outcome.measurement, threshold, promise)
    return found


def _numbers(
    evaluation: Evaluation[Comparison], detections: dict[str, Detection]
) -> dict[str, Any]:
    numbers, methods = evaluation.result.numbers(), evaluation.methods
    for name, own in numbers["methods"].items():
        own["set_beforehand"] = methods.fixed[name]
        own |= detections[name].numbers() if detections else {}
    return numbers | {"notes": [*methods.notes, *methods.study.data.cautions]}


def _text(evaluation: Evaluation[Comparison], detections: dict[str, Detection]) -> str:
    result, methods = evaluation.result, evaluation.methods
    counts = [
        "\n  ".join([methods.title(name), *each.sentences()]) for name, each in detections.items()
    ]
    if result.names == (ANOMALY,) or any(each.auc is None for each in detections.values()):
        return "\n".join([*counts, "", f"With 95% intervals, on {result.caption}.", *methods.notes])
    table = method_table(evaluation)
    rows = [(*table.header, "Operations")]
    for name, row in zip(result.names, table.rows, strict=True):
        if outcome := result.outcomes.get(name):
            rows.append((*row, "–" if outcome.operations is None else f"{outcome.operations:,.0f}"))
        else:
            # The reason is a note: here it would stretch its column.
            rows.append((row[0], "failed", *[""] * (len(row) - 1)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    assert result.best is not None
    error = error_of(result.outcomes[result.best].measurement)
    best = f"{methods.title(result.best)}: {trust.sentence(error)}"
    basis = f"Balanced errors, with 95% intervals, on {result.caption}."
    return "\n".join([*lines, "", best, basis, *methods.notes, *counts])

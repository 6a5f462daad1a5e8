"""`patchlens evaluate`: the Compare page's table."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from patchlens.core.errors import InputError
from patchlens.core.evaluation.comparison import Comparison
from patchlens.core.methods import METHODS
from patchlens.core.results.methods import Evaluation, Methods, base_of, expanded, finished
from patchlens.viewer.cli import arguments as shared
from patchlens.viewer.cli.console import note, show
from patchlens.viewer.figures.choices import items
from patchlens.viewer.figures.topics.compare import METHOD_HELP, method_table


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "patchlens evaluate SOURCE [--method M]... [--json] [options]"
    parser.epilog = "Without --gamma, smooth chooses its γ inside each training part."
    parser.add_argument(
        "--method",
        action="append",
        default=[],
        metavar="M",
        help=f"A method to compare; by default all. {METHOD_HELP}",
    )
    parser.add_argument("--json", action="store_true", help="Write the numbers as JSON.")
    shared.add_only(parser)
    shared.add_seed(parser)
    shared.add_source(parser)
    shared.add_method_settings(parser, METHODS)


def run(arguments: Namespace) -> None:
    names = expanded([name for text in arguments.method for name in items(text)] or ["all"])
    shared.refuse_unused(arguments, names)
    study = shared.open_noted(shared.project_from(arguments, map(base_of, names)), arguments)
    gamma = getattr(arguments, "gamma", "auto")
    evaluation = finished(Methods.of(shared.narrowed(study, arguments), names, gamma).compare())
    failures = [f"{name} failed: {why}" for name, why in evaluation.result.failures.items()]
    if not evaluation.result.outcomes:
        raise InputError(failures[0])
    for failure in failures:
        note(failure)
    show(json.dumps(_numbers(evaluation), indent=2) if arguments.json else _text(evaluation))


def _numbers(evaluation: Evaluation[Comparison]) -> dict[str, Any]:
    numbers, methods = evaluation.result.numbers(), evaluation.methods
    for name, own in numbers["methods"].items():
        own["set_beforehand"] = methods.fixed[name]
    return numbers | {"notes": [*methods.notes, *methods.study.data.cautions]}


def _text(evaluation: Evaluation[Comparison]) -> str:
    result = evaluation.result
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
    basis = f"Balanced error, with 95% intervals, on {result.caption}."
    return "\n".join([*lines, "", basis, *evaluation.methods.notes])

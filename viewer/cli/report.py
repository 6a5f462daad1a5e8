"""`patchlens report`: one HTML page on a source, a project or a saved model."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from patchlens.core.errors import InputError
from patchlens.core.methods import METHODS
from patchlens.core.results.methods import Methods, expanded, finished
from patchlens.core.settings import declared
from patchlens.core.storage.models import is_model_file
from patchlens.core.study.project import ModelChoice, Project
from patchlens.viewer.cli import arguments as shared
from patchlens.viewer.cli.console import note, show
from patchlens.viewer.figures.choices import items
from patchlens.viewer.figures.report.results import Results
from patchlens.viewer.figures.topics.compare import METHOD_HELP

METHOD = replace(
    declared(ModelChoice)["method"],
    help="The model that the report is about; by default the project's, or else the similarity.",
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = (
        "patchlens report SOURCE -o FILE.html [--method M] [--compare METHODS] [options]\n"
        "       patchlens report MODEL -o FILE.html"
    )
    shared.add_output(
        parser,
        "FILE",
        "The page to write (.html). It contains some of the pictures, and says which.",
    )
    shared.add_settings(parser, "the model", {"method": METHOD})
    parser.add_argument(
        "--compare",
        metavar="METHODS",
        help=f"Also compare these methods, with commas between them. {METHOD_HELP}",
    )
    parser.add_argument(
        "--no-slider",
        action="store_true",
        default=None,
        help="Leave out the section along γ, which takes most of the training on a large set.",
    )
    shared.add_study(parser)
    shared.add_method_settings(parser, METHODS)


def run(arguments: Namespace) -> None:
    if arguments.output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write a report as {arguments.output}. End the name with .html.")
    is_model = is_model_file(arguments.source)
    results = Results.of(shared.model_from(arguments)) if is_model else _trained(arguments)
    for omission in results.omissions:
        note(omission)
    # Imported late, so that --help and a mistyped flag do not wait for matplotlib.
    from patchlens.viewer.figures.report.page import write_report

    contents = write_report(results, arguments.output)
    show(f"Saved {arguments.output}: {results.assessment.name}, {results.assessment.error_text}.")
    show(contents)


def _own_method(project: Project) -> str:
    """As in the window, a project that names no method starts with the first paper's."""
    return "similarity" if project.model == ModelChoice() else project.model.method


def _trained(arguments: Namespace) -> Results:
    project, compared = shared.project_from(arguments, METHODS), items(arguments.compare or "")
    method = getattr(arguments, "method", _own_method(project))
    shared.refuse_unused(arguments, expanded([method, "similarity", "smooth", *compared]))
    study = shared.open_noted(project, arguments)
    method = getattr(arguments, "method", _own_method(study.project))
    results = Results.train(study, method, has_slider=not arguments.no_slider)
    evaluation = finished(Methods.of(study, compared).compare()) if compared else None
    return replace(results, evaluation=evaluation)

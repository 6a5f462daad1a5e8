"""`patchlens figure`: write a figure, or write one again from its recipe."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from patchlens.core.errors import InputError
from patchlens.core.evaluation.conditions import Conditions
from patchlens.core.methods import METHODS
from patchlens.core.results.assessment import Assessment
from patchlens.core.settings import declared
from patchlens.core.storage.destination import check_destination
from patchlens.core.storage.models import is_model_file
from patchlens.core.study.study import Study
from patchlens.viewer.cli import arguments as shared
from patchlens.viewer.cli.console import Parser, note, show
from patchlens.viewer.figures.kind import Kind, Subject
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.recipe import is_unchanged, read_recipe, release
from patchlens.viewer.figures.registry import KINDS
from patchlens.viewer.figures.writing import Draft, format_for


def add_arguments(parser: Parser) -> None:
    parser.usage = (
        "patchlens figure KIND SOURCE -o FILE [options]\n"
        "       patchlens figure KIND MODEL -o FILE [options]\n"
        "       patchlens figure --redo FILE -o NEW [options]"
    )
    _add_output(parser)
    redo = parser.add_argument_group("writing a figure again")
    redo.add_argument("--redo", type=Path, metavar="FILE", help="A PNG, SVG or PDF of patchlens.")
    redo.add_argument("--moved-to", metavar="SOURCE", help="Where its pictures are now.")
    redo.add_argument("--anyway", action="store_true", help="Draw it even if they have changed.")
    kinds = parser.add_subparsers(
        title="kinds (each has its own --help)", dest="kind", metavar="KIND", prog=parser.prog
    )
    for kind in KINDS.values():
        own = kinds.add_parser(kind.name, help=kind.help.replace("%", "%%"), description=kind.help)
        own.usage = f"patchlens figure {kind.name} SOURCE -o FILE [options]"
        own.add_later(partial(_add_kind, own, kind))


def run(arguments: Namespace) -> None:
    if bool(arguments.redo) == bool(arguments.kind):
        raise InputError(f"Give either --redo FILE, or a SOURCE after one of {', '.join(KINDS)}.")
    if "output" not in arguments:
        raise InputError("Name the file to write with -o, as in -o figure.pdf.")
    if arguments.redo:
        _redo(arguments)
    else:
        _make(arguments)


def write(subject: Subject, kind: Kind[Any, Any], choices: Any, layout: Layout, path: Path) -> None:
    if remark := Draft(subject, kind, choices).write(path, choices, layout):
        note(remark)
    show(str(path))


def _add_output(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=SUPPRESS,
        metavar="FILE",
        help="The file to write: .png, .svg, .pdf or .gif; the numbers as .csv or .npz; "
        "a table as .md or .tex.",
    )
    shared.add_settings(parser, "size, labels and look", declared(Layout), Layout())


def _add_kind(parser: ArgumentParser, kind: Kind[Any, Any]) -> None:
    of_methods = {name for method in kind.methods for name in METHODS[method].settings}
    own = {name: each for name, each in declared(kind.choices).items() if name not in of_methods}
    shared.add_settings(parser, "what is shown", own, kind.choices())
    shared.add_method_settings(parser, kind.methods)
    if kind.has_conditions:
        shared.add_settings(parser, "conditions", declared(Conditions), Conditions())
    _add_output(parser)
    shared.add_study(parser)


def _make(arguments: Namespace) -> None:
    kind, layout = KINDS[arguments.kind], shared.with_given(Layout(), arguments)
    format_for(arguments.output, kind)
    subject: Subject
    if is_model_file(arguments.source):
        subject = shared.model_from(arguments, ["kind", "anyway", *kind.options_for_model])
    else:
        subject = _open_study(kind, arguments)
    choices = kind.choices_for(subject, shared.given(arguments, declared(kind.choices)))
    write(subject, kind, choices, layout, arguments.output)


def _open_study(kind: Kind[Any, Any], arguments: Namespace) -> Study:
    project, own = shared.project_from(arguments, kind.methods), declared(kind.choices)
    typed = kind.choose(shared.given(arguments, own))
    if "methods" in own:
        shared.refuse_unused(arguments, typed.names)
    if kind.has_conditions:
        project = replace(project, conditions=shared.with_given(project.conditions, arguments))
    study = shared.open_noted(project, arguments)
    if "method" in own and "methods" not in own:  # the pictures may have chosen the method
        shared.refuse_unused(arguments, [typed.method or study.project.model.method])
    return study


def _redo(arguments: Namespace) -> None:
    figure, recipe = arguments.redo, read_recipe(arguments.redo)
    kind, project = KINDS[recipe.kind], recipe.project
    format_for(arguments.output, kind)
    check_destination(arguments.output, [figure])
    project = replace(project, source=arguments.moved_to or project.source)
    try:
        is_model = is_model_file(project.source)
        subject: Subject = (
            Assessment.load(Path(project.source)) if is_model else shared.open_noted(project)
        )
    except InputError as error:
        raise InputError(
            f"Cannot redo {figure}: {error} If its pictures have moved, add --moved-to SOURCE."
        ) from error
    choices = kind.choose(recipe.choices)
    if not is_unchanged(recipe, subject, choices):
        change = f"The data has changed since {figure} was made from {project.source}."
        if not arguments.anyway:
            raise InputError(f"{change} To draw it as it is now, add --anyway.")
        note(change)
    if recipe.release != release():
        note(f"{figure} was made by patchlens {recipe.release:.20}, so details may differ.")
    write(subject, kind, choices, shared.with_given(recipe.layout, arguments), arguments.output)

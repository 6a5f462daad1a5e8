"""`patchlens figure`: write a figure, or write one again from its recipe."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from patchlens.core.errors import InputError
from patchlens.core.evaluation.conditions import Conditions
from patchlens.core.methods import METHODS
from patchlens.core.settings import declared
from patchlens.core.storage.destination import check_destination
from patchlens.core.study.study import Study
from patchlens.viewer.cli import arguments as shared
from patchlens.viewer.cli.console import note, show
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.recipe import fingerprint, read_recipe, release
from patchlens.viewer.figures.registry import KINDS, kind_named
from patchlens.viewer.figures.writing import Draft, format_for


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = (
        "patchlens figure KIND SOURCE -o FILE [options]\n"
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
    for kind in map(kind_named, KINDS):
        own = kinds.add_parser(kind.name, help=kind.help.replace("%", "%%"), description=kind.help)
        own.usage = f"patchlens figure {kind.name} SOURCE -o FILE [options]"
        _add_kind(own, kind)


def run(arguments: Namespace) -> None:
    if bool(arguments.redo) == bool(arguments.kind):
        raise InputError(f"Give either --redo FILE, or a SOURCE after one of {', '.join(KINDS)}.")
    if "output" not in arguments:
        raise InputError("Name the file to write with -o, as in -o figure.pdf.")
    if arguments.redo:
        _redo(arguments)
    else:
        _make(arguments)


def write(study: Study, kind: Kind[Any, Any], choices: Any, layout: Layout, path: Path) -> None:
    if remark := Draft(study, kind, choices).write(path, choices, layout):
        note(remark)
    show(str(path))


def choices_for(kind: Kind[Any, Any], study: Study, typed: dict[str, Any]) -> Any:
    """A choice that is also a method's setting, such as γ, follows the project."""
    settings = {
        name: value
        for method in kind.methods
        for name, value in study.project.settings.get(method, {}).items()
        if name not in kind.typed_only
    }
    return kind.choose(settings | typed)


def _add_output(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=SUPPRESS,
        metavar="FILE",
        help="The file to write: .png, .svg, .pdf, .gif, or the numbers as .csv or .npz.",
    )
    shared.add_settings(parser, "size", declared(Layout), Layout())


def _add_kind(parser: ArgumentParser, kind: Kind[Any, Any]) -> None:
    of_methods = {name for method in kind.methods for name in METHODS[method].settings}
    own = {name: each for name, each in declared(kind.choices).items() if name not in of_methods}
    shared.add_settings(parser, "what is shown", own, kind.choices())
    shared.add_method_settings(parser, kind.methods)
    if kind.has_conditions:
        shared.add_settings(parser, "conditions", declared(Conditions), Conditions())
    _add_output(parser)
    shared.add_source(parser)
    shared.add_seed(parser)
    shared.add_only(parser)


def _make(arguments: Namespace) -> None:
    kind, layout = kind_named(arguments.kind), shared.with_given(Layout(), arguments)
    format_for(arguments.output, kind)
    if "methods" in (own := declared(kind.choices)):
        shared.refuse_unused(arguments, kind.choose(shared.given(arguments, own)).names)
    project = shared.project_from(arguments, kind.methods)
    check_destination(arguments.output, [arguments.source], project.reading)
    if kind.has_conditions:
        project = replace(project, conditions=shared.with_given(project.conditions, arguments))
    study = shared.narrowed(shared.open_noted(project), arguments)
    choices = choices_for(kind, study, shared.given(arguments, declared(kind.choices)))
    write(study, kind, choices, layout, arguments.output)


def _redo(arguments: Namespace) -> None:
    figure, recipe = arguments.redo, read_recipe(arguments.redo)
    kind, project = kind_named(recipe.kind), recipe.project
    format_for(arguments.output, kind)
    check_destination(arguments.output, [figure])
    try:
        study = shared.open_noted(replace(project, source=arguments.moved_to or project.source))
    except InputError as error:
        raise InputError(
            f"Cannot redo {figure}: {error} If its pictures have moved, add --moved-to SOURCE."
        ) from error
    choices = kind.choose(recipe.choices)
    if fingerprint(study, choices) != recipe.fingerprint:
        change = f"The data has changed since {figure} was made from {study.project.source}."
        if not arguments.anyway:
            raise InputError(f"{change} To draw it as it is now, add --anyway.")
        note(change)
    if recipe.release != release():
        note(f"{figure} was made by patchlens {recipe.release:.20}, so details may differ.")
    write(study, kind, choices, shared.with_given(recipe.layout, arguments), arguments.output)

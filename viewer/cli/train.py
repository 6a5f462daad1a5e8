"""`patchlens train`: train a model on all labelled pictures, and save it."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from patchlens.core.data.loading import list_source
from patchlens.core.decisions.description import description, name_of
from patchlens.core.decisions.model import Rejection
from patchlens.core.errors import InputError
from patchlens.core.methods import ANOMALY, METHODS
from patchlens.core.settings import declared
from patchlens.core.storage.archive import check_replaceable
from patchlens.core.storage.crops import reference_entry
from patchlens.core.storage.models import MODEL, save_model
from patchlens.core.study.models import train_model
from patchlens.core.study.project import Framing, ModelChoice, Project
from patchlens.viewer.cli import arguments as shared
from patchlens.viewer.cli.align import add_marks, marks_from
from patchlens.viewer.cli.console import note, show


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "patchlens train SOURCE -o MODEL [--method M] [options]"
    shared.add_output(
        parser,
        "MODEL",
        "The model file to write (.plm). It contains the model's prototype pictures.",
    )
    shared.add_settings(parser, "the model", declared(ModelChoice), ModelChoice())
    shared.add_promise(parser)
    shared.add_settings(parser, "unfamiliar pictures", declared(Rejection), Rejection())
    shared.add_study(parser)
    add_marks(parser)
    shared.add_method_settings(parser, METHODS)


def run(arguments: Namespace) -> None:
    project = shared.project_from(arguments, METHODS)
    method = getattr(arguments, "method", project.model.method)
    is_settled = "method" in arguments or project.names_method  # or else the pictures have a say
    choice = shared.with_promise(project.model.for_method(method), arguments)
    shared.refuse_unused(arguments, [method] if is_settled else [method, ANOMALY])
    check_replaceable(arguments.output, MODEL)
    project = replace(project, framing=_framing(project, arguments))
    project = replace(project, rejection=shared.with_given(project.rejection, arguments))
    study = shared.open_noted(project, arguments)
    if not is_settled and len(study.data.classes):
        choice = replace(choice, method=study.project.model.method)
        shared.refuse_unused(arguments, [choice.method])
    study = replace(study, project=replace(study.project, model=choice)).for_method(choice.method)
    if "threshold" in arguments and (classes := len(study.data.classes)) > 2:
        raise InputError(f"--threshold needs two classes, and there are {classes}. Leave it out.")
    for name, match in study.loaded.matches.items():
        if match.poor and name not in study.project.framing.boxes:
            note(f"Poor match in {name}: left out of training.")
    model = train_model(study)
    save_model(model, arguments.output)
    show(f"Saved {arguments.output}: {name_of(model)}.\n{description(model)}")


def _framing(project: Project, arguments: Namespace) -> Framing:
    """What --reference and --box mark, or else the project's own."""
    marks, crop = marks_from(arguments)
    if not marks:
        return Framing(crop) if crop else project.framing
    listing = list_source(project.source, project.reading)
    names, references = {entry.name for entry in listing.entries}, {}
    for text, box in marks:
        name = reference_entry(text, listing).name
        if name not in names or name in references:
            raise InputError(f"The reference {text} must be in {listing.title}, and given once.")
        references[name] = box
    return Framing(references=references)

"""The arguments that commands share. Flags come from the settings' own declarations."""

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from patchlens.core.arrays import Shape
from patchlens.core.data.dataset import USED_MASK, Skipped
from patchlens.core.data.folders.patterns import PatternSetting
from patchlens.core.data.options import Reading
from patchlens.core.data.preview import by_cause
from patchlens.core.data.vocabulary import GOOD
from patchlens.core.errors import InputError
from patchlens.core.evaluation.inspection import usual_good_class
from patchlens.core.evaluation.promise import Promise
from patchlens.core.features.network.weights import no_downloads
from patchlens.core.features.registry import extractor_for, network
from patchlens.core.methods import ANOMALY, METHODS
from patchlens.core.results.assessment import Assessment
from patchlens.core.results.methods import PAPER, PAPER_FIXES, base_of
from patchlens.core.settings import SEED, YES_OR_NO, Setting, TextSetting, declared
from patchlens.core.storage.destination import check_destination
from patchlens.core.study.edits import with_options
from patchlens.core.study.project import ModelChoice, Project
from patchlens.core.study.project_files import PROJECT_SUFFIX, load_project
from patchlens.core.study.study import Study, open_study, revise
from patchlens.viewer.cli.console import note
from patchlens.viewer.figures.choices import classes_named

Holder = TypeVar("Holder")
MOST_SKIPPED = 10
NORMAL = TextSetting(
    "Good class",
    "The class of the good parts; all others are defects. It chooses the method anomaly.",
)
SOURCE_HELP = (
    "A folder, archive, table, annotation or array file of pictures, a project (.plp), "
    "or demo:faces, demo:clothes, demo:parts, demo:textures or demo:defects."
)
# Recipes and released commands keep the first name, and the help gives the second.
RENAMED = {"cell": "square"}


def flag(name: str) -> str:
    return "--" + RENAMED.get(name, name).replace("_", "-")


def add_settings(
    parser: ArgumentParser, title: str, settings: Mapping[str, Setting], defaults: Any = None
) -> None:
    """A flag for each setting. One that is not given is absent from the arguments.

    defaults : has the settings as attributes, for the help
    """
    group = parser.add_argument_group(title)
    for name, setting in settings.items():
        default = setting.format(getattr(defaults, name)) if hasattr(defaults, name) else ""
        allowed = setting.describe() + (f"; default {default}" if default else "")
        options: dict[str, Any] = {
            "action": "extend" if isinstance(setting, PatternSetting) else "store",
            "type": partial(_parsed, setting),
            "metavar": {int: "N", float: "X", None: "TEXT"}[setting.number],
            "help": f"{setting.help} ({allowed})".replace("%", "%%"),
        }
        if setting.words == YES_OR_NO:
            options = {"action": BooleanOptionalAction, "help": setting.help}
        group.add_argument(flag(name), dest=name, default=SUPPRESS, **options)
        if name in RENAMED:
            options["help"] = SUPPRESS
            group.add_argument(f"--{name}", default=SUPPRESS, **options)


def downloads_allowed_by(arguments: Namespace) -> AbstractContextManager[None]:
    """Allow downloads only if a typed flag or method needs the network, and not for a file."""
    typed = vars(arguments)
    is_asked = (
        typed.get("pretrained")
        or extractor_for(typed.get("features", "pixels")).is_embedding
        or any(METHODS[name].is_pretrained for name in _typed_methods(arguments) if name in METHODS)
    )
    return nullcontext() if is_asked else no_downloads()


def given(arguments: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The values of those of `names` that were typed."""
    return {name: getattr(arguments, name) for name in names if name in arguments}


def with_given(holder: Holder, arguments: Namespace) -> Holder:
    """A frozen dataclass of declared settings, with those that were typed."""
    return replace(holder, **given(arguments, declared(holder)))  # type: ignore[type-var]


def add_source(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCE_HELP)
    add_moved_to(parser)
    add_reading(parser)


def add_moved_to(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--moved-to", default=SUPPRESS, metavar="SOURCE", help="Where a project's pictures are now."
    )


def add_reading(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--shape",
        type=_shape,
        default=SUPPRESS,
        metavar="HxW",
        help="The working size, height first. By default the pictures' usual size, up to 64.",
    )
    add_settings(parser, "how SOURCE is read", declared(Reading), Reading())


def add_seed(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=partial(_parsed, SEED), default=SUPPRESS, metavar="N", help=SEED.help
    )


def add_study(parser: ArgumentParser) -> None:
    """SOURCE, with all that decides which of its pictures train and test."""
    add_source(parser)
    add_seed(parser)
    parser.add_argument("--only", metavar="CLASSES", help="Train and test on these classes: A,B.")


def add_output(parser: ArgumentParser, metavar: str, help: str, required: bool = True) -> None:
    parser.add_argument("-o", "--output", type=Path, required=required, metavar=metavar, help=help)


def add_method_settings(parser: ArgumentParser, methods: Iterable[str]) -> None:
    """Flags for these methods' settings. A setting that several have is one flag for them all."""
    added = {"random_state"}  # which --seed sets
    for method in map(METHODS.__getitem__, methods):
        new = {name: setting for name, setting in method.settings.items() if name not in added}
        if method.name == ANOMALY:
            new["normal"] = NORMAL
        add_settings(parser, method.title, new, method.build())
        added |= new.keys()


def project_from(arguments: Namespace, methods: Iterable[str] = ()) -> Project:
    """SOURCE as a project, with the reading options, seed and settings of `methods` as typed.

    It refuses an output that would replace part of the source.
    """
    source, moved_to = arguments.source, getattr(arguments, "moved_to", None)
    if source.lower().endswith(PROJECT_SUFFIX):
        project = load_project(source)
        if moved_to:
            project = replace(project, source=moved_to)
        elif not project.has_source:
            raise InputError(
                f"The pictures of {source} are no longer at {project.source}. "
                "Say where they are with --moved-to."
            )
    elif moved_to:
        raise InputError(f"--moved-to is for a project, and {source} is none. Leave it out.")
    else:
        project = Project(source)
    project, lossy = with_options(project, vars(arguments), methods)
    for option in lossy:
        note(f"With this {flag(option)}, some of the project's edits no longer apply.")
    if "normal" in arguments:
        project = replace(project, normal=arguments.normal)
        if not (_typed_methods(arguments) or project.names_method):
            project = replace(project, model=ModelChoice(ANOMALY))
    if output := getattr(arguments, "output", None):
        check_destination(output, [source, project.source], project.reading)
    return project


def model_from(arguments: Namespace, usable: Iterable[str] = ()) -> Assessment:
    """SOURCE as a saved model. It is not trained again, so only the `usable` flags apply."""
    typed = {name for name, value in vars(arguments).items() if value is not None}
    if unused := typed - {"source", "output", *usable}:
        raise InputError(f"A model is shown as it is. Omit {flag(min(unused))}, or give pictures.")
    check_destination(arguments.output, [arguments.source])
    return Assessment.load(Path(arguments.source))


def add_promise(parser: ArgumentParser) -> None:
    add_settings(parser, "the threshold in an inspector's terms", declared(Promise))


def with_promise(choice: ModelChoice, arguments: Namespace) -> ModelChoice:
    """A typed promise or threshold takes the place of the project's."""
    typed = given(arguments, declared(Promise))
    if "threshold" in arguments:
        if typed:
            raise InputError(f"Give either --threshold or {flag(min(typed))}, not both.")
        return ModelChoice(choice.method, arguments.threshold)
    if not typed:
        return choice
    if choice.promise:
        is_new = typed.keys() != {"defect"}
        typed = ({"defect": choice.promise.defect} if is_new else vars(choice.promise)) | typed
    return ModelChoice(choice.method, promise=Promise(**typed))


def _typed_methods(arguments: Namespace) -> list[str]:
    typed = vars(arguments)
    return re.findall(r"\w+", f"{typed.get('method') or ''} {typed.get('methods') or ''}")


def refuse_unused(arguments: Namespace, methods: Iterable[str]) -> None:
    """Fail on a method's flag that none of the chosen `methods` would use."""
    names = list(methods)
    if set(names) <= PAPER.keys() and (fixed := given(arguments, PAPER_FIXES)):
        raise InputError(f"The paper's methods have their own {flag(min(fixed))}. Omit it.")
    every = {name for method in METHODS.values() for name in method.settings}
    used = {name for method in names for name in METHODS[base_of(method)].settings}
    if unused := given(arguments, sorted(every - used)):
        raise InputError(
            f"{flag(min(unused))} is no setting of {' or '.join(names)}. "
            "Leave it out, or choose another method."
        )
    if "normal" in arguments and ANOMALY not in names:
        raise InputError(f"--normal is for the method {ANOMALY}. Others take --defect.")
    for method in names:  # two methods may share a flag, and not its range
        settings = METHODS[base_of(method)].settings
        for name, value in given(arguments, settings).items():
            settings[name].check(flag(name), value)


def open_noted(project: Project, arguments: Namespace | None = None) -> Study:
    """Open a project, and say what has changed, what was left out and what may be misread.

    arguments : those of a command that trains, which may choose its classes and method
    """
    study = open_study(project)
    if arguments and _needs_good_and_defective(study, _typed_methods(arguments)):
        reading = replace(project.reading, labels_from="defects")
        study = open_study(replace(project, reading=reading))
    if arguments and "methods" not in arguments and not _typed_methods(arguments):
        study = _with_fitting_method(study)
    for change in study.changes:
        note(f"Since the project was saved, {change}")
    for remark in study.data.cautions:
        note(remark)
    note_skipped(study.data.skipped)
    for alternative in study.data.alternatives:
        note(f"It can also be read with {alternative}")
    return _narrowed(study, arguments.only) if arguments and arguments.only else study


def _narrowed(study: Study, only: str) -> Study:
    classes = study.data.classes.tolist()
    excluded = study.project.excluded_classes | (set(classes) - set(classes_named(only, classes)))
    return revise(study, replace(study.project, excluded_classes=excluded))


def _with_fitting_method(study: Study) -> Study:
    """Good parts go to their method by themselves. That alone does not ask for a download."""
    project = study.project
    if study.has_good_parts_only and not project.names_method:
        project = replace(project, model=replace(project.model, method=ANOMALY))
    is_open = project.model.method == ANOMALY and project.leaves_features_open(ANOMALY)
    if is_open and network().checkpoint.find() is None:
        note(
            "Edges are used, as the network's weights are not here. --method anomaly fetches them."
        )
        project = project.with_settings(ANOMALY, features="edges")
    return study if project is study.project else revise(study, project)


def _needs_good_and_defective(study: Study, methods: list[str]) -> bool:
    """Whether only `--labels-from defects` gives the good class, or a second class."""
    data, project = study.data, study.project
    is_offered = any(each[:2] == ("labels_from", "defects") for each in data.alternatives)
    is_needed = len(data.classes) < 2
    if project.normal == GOOD:
        is_needed = GOOD not in data.classes
    elif ANOMALY in methods and not project.normal:
        is_needed |= not usual_good_class(data)
    return is_offered and is_needed and not project.edited


def note_skipped(skipped: Iterable[Skipped]) -> None:
    every = by_cause(each for each in skipped if each.reason != USED_MASK)
    for name, reason in every[:MOST_SKIPPED]:
        note(f"Skipped {name}: {reason}")
    if len(every) > MOST_SKIPPED:
        note("Skipped more, which `patchlens info` lists.")


def _parsed(setting: Setting, text: str) -> Any:
    try:
        return setting.parse(text)
    except InputError as error:
        raise ArgumentTypeError(str(error)) from error


def _shape(text: str) -> Shape:
    if found := re.fullmatch(r"(\d{1,9})\s*[xX×,]\s*(\d{1,9})", text.strip()):
        return int(found[1]), int(found[2])
    raise ArgumentTypeError(f"give a height and a width such as 60x40, not {text!r}")

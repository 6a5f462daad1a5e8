"""`plot`: any kind of figure from Python, as a matplotlib Figure."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from patchlens.core.base.classifier import Classifier
from patchlens.core.data.dataset import Dataset
from patchlens.core.data.options import Reading
from patchlens.core.decisions.model import Model
from patchlens.core.errors import InputError
from patchlens.core.evaluation.conditions import Conditions
from patchlens.core.evaluation.splits import model_split
from patchlens.core.methods import METHODS
from patchlens.core.results.assessment import Assessment
from patchlens.core.settings import Setting, TextSetting, declared
from patchlens.core.storage.models import is_model_file
from patchlens.core.study.edits import with_options
from patchlens.core.study.loaded import Loaded
from patchlens.core.study.photos import Photos
from patchlens.core.study.project import Project
from patchlens.core.study.project_files import PROJECT_SUFFIX, load_project
from patchlens.core.study.study import Study, open_study, revise
from patchlens.viewer.figures.choices import list_text
from patchlens.viewer.figures.kind import Kind, Subject
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.registry import KINDS
from patchlens.viewer.figures.writing import Draft

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Source = str | os.PathLike[str] | Project | Dataset | Model | Classifier | Subject


def plot(kind: str, source: Source, /, **options: Any) -> "Figure":
    """The figure that `patchlens figure KIND SOURCE` would write.

    source : pictures, a project or a model, as a path or as the object
    options : the command's flags with underscores, as in `width_mm="single"` or `gamma=10`.
        Lists, dictionaries and pairs of limits may be given as such.
    """
    if kind not in KINDS:
        raise InputError(f"There is no figure {kind!r:.40}. Choose from {', '.join(KINDS)}.")
    chosen = KINDS[kind]
    settings = {
        name: s for method in chosen.methods for name, s in METHODS[method].settings.items()
    }
    settings |= declared(Conditions) if chosen.has_conditions else {}
    settings |= declared(Reading) | declared(chosen.choices) | declared(Layout)
    if unknown := options.keys() - settings.keys() - {"seed", "shape"}:
        raise InputError(f"The figure {kind} has no option {min(unknown)}. See its --help.")
    values = {name: _value(name, settings.get(name), each) for name, each in options.items()}
    layout = Layout(**_among(values, declared(Layout)))
    subject = _subject(chosen, source, values)
    choices = chosen.choices_for(subject, values)
    return Draft(subject, chosen, choices).figure(choices, layout)


def _value(name: str, setting: Setting | None, value: Any) -> Any:
    """An option as its setting holds it."""
    if not isinstance(setting, TextSetting):
        return setting.words.get(value, value) if setting and isinstance(value, str) else value

    def text(each: Any) -> str:
        if isinstance(each, str) or not isinstance(each, Iterable):
            return str(each)
        if name.endswith("limits"):
            return ":".join("" if end is None else str(end) for end in each)
        return list_text(map(str, each))

    if isinstance(value, Mapping):
        return list_text(f"{key}={text(each)}" for key, each in value.items())
    return text(value)


def _among(values: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: values[name] for name in names if name in values}


def _subject(kind: Kind[Any, Any], source: Source, values: Mapping[str, Any]) -> Subject:
    if isinstance(source, str | os.PathLike):
        path = os.path.expanduser(source)  # noqa: PTH111
        if is_model_file(path):
            source = Assessment.load(Path(path))
        else:
            source = load_project(path) if path.lower().endswith(PROJECT_SUFFIX) else Project(path)
    if isinstance(source, Model | Classifier | Assessment):
        if unused := values.keys() - kind.options_for_model:
            raise InputError(f"A model is shown as it is. Omit {min(unused)}, or give pictures.")
        return source if isinstance(source, Assessment) else Assessment(Model.of(source))
    if isinstance(source, Project):
        return open_study(_project(kind, source, values))
    if not isinstance(source, Dataset | Study):
        raise InputError(f"Give pictures, a project or a model, not a {type(source).__name__}.")
    if isinstance(source, Study):
        return revise(source, _project(kind, source.project, values))
    if reading := _among(values, ["shape", *declared(Reading)]):
        raise InputError(f"This data set is read already. Give {min(reading)} to load_dataset.")
    project = _project(kind, Project(source.title), values)
    loaded = Loaded(source, Photos(project.source, project.reading))
    return Study(project, loaded, source, source.labels, model_split(source, project.seed))


def _project(kind: Kind[Any, Any], project: Project, values: Mapping[str, Any]) -> Project:
    """With the reading options, seed, conditions and methods' settings among `values`."""
    project, _ = with_options(project, values, kind.methods)
    conditions = _among(values, declared(Conditions) if kind.has_conditions else ())
    return replace(project, conditions=replace(project.conditions, **conditions))

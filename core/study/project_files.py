"""Project files (.plp), and the same JSON for any other file that embeds a project."""

import os
from dataclasses import replace
from hashlib import file_digest
from pathlib import Path

from patchlens.core.data.demos.sets import PREFIX as DEMO
from patchlens.core.data.limits import WORKING_SIDE
from patchlens.core.errors import InputError
from patchlens.core.methods import METHODS
from patchlens.core.settings import SEED
from patchlens.core.storage.archive import (
    Format,
    check_replaceable,
    reading_archive,
    write_archive,
)
from patchlens.core.storage.atomic import PathLike
from patchlens.core.storage.codec import Json, MismatchError, from_json, to_json
from patchlens.core.storage.destination import check_not_input
from patchlens.core.storage.upgrades import upgrade
from patchlens.core.storage.upgrades.projects import STEPS
from patchlens.core.study.project import Project

PROJECT_SUFFIX = ".plp"
PROJECT = Format("project", len(STEPS) + 1, PROJECT_SUFFIX)


class ChangedOnDiskError(InputError):
    """Saving would replace what someone else has saved since the file was opened."""


def file_checksum(path: PathLike) -> str | None:
    """The file's SHA-256, or None if it cannot be read. Compute it before `load_project`."""
    try:
        with Path(path).open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def save_project(project: Project, path: PathLike, opened_as: str | None = None) -> None:
    """Write a project file. It replaces no file but a project.

    opened_as : the `file_checksum` when it was opened. A file that has changed since is kept.
    """
    if opened_as and file_checksum(path) not in (opened_as, None):
        raise ChangedOnDiskError(f"{path} has changed on disk since it was opened.")
    check_not_input(path, [project.source], project.reading)
    if Path(path).suffix.lower() != PROJECT_SUFFIX:  # a project that was spoiled can be saved again
        check_replaceable(path, PROJECT)
    # A source on another drive has no relative path, so its absolute path is stored.
    source = _relative(project.source, path) or Path(project.source).resolve().as_posix()
    data = to_json(replace(project, source=source))
    try:
        project_from_json(data, path)  # never write what could not be opened
    except MismatchError as error:
        raise InputError(f"Cannot save {path}: {error}. Correct that and save again.") from error
    write_archive(path, PROJECT, data)


def load_project(path: PathLike) -> Project:
    """The project, with its source as an absolute path. The source is not opened."""
    with reading_archive(path, PROJECT) as (data, version, _):
        upgrade(data, version, STEPS)
        return project_from_json(data, path)


def project_to_json(project: Project, file: PathLike) -> Json:
    """JSON to keep inside `file`, with the source relative to it and never an absolute path."""
    source = _relative(project.source, file) or Path(project.source).name
    return to_json(replace(project, source=source))


def project_from_json(data: Json, file: PathLike) -> Project:
    """The project in JSON from inside `file`. Raises `MismatchError` if it is not valid."""
    project: Project = from_json(Project, data)
    _check(project)
    if project.source.startswith(DEMO):
        return project
    return replace(project, source=os.path.normpath(_folder(file) / project.source))


def _folder(file: PathLike) -> Path:
    return Path(os.path.realpath(file)).parent


def _relative(source: str, file: PathLike) -> str | None:
    """The relative path from `file` to `source`, or None if they are on different drives."""
    if source.startswith(DEMO):
        return source
    try:
        # A link beside the file moves with it, so the path may go through that link. A path with
        # `..` is computed between the real folders, because that is how the system follows it.
        relative = Path(os.path.relpath(source, Path(file).parent))
        real = os.path.realpath(source)
        if os.pardir in relative.parts or os.path.realpath(_folder(file) / relative) != real:
            relative = Path(os.path.relpath(real, _folder(file)))
    except ValueError:
        return None
    text = relative.as_posix()
    return f"./{text}" if text.startswith(DEMO) else text  # a file must not be taken for a demo


def _check(project: Project) -> None:
    """Check the rules that the type annotations cannot express."""
    if not project.source or "\0" in project.source:
        raise MismatchError("it names no source")
    if not SEED.accepts(project.seed):
        raise MismatchError(f"its seed must be {SEED.describe()}")
    if len({len(row) for row in project.mask}) > 1 or "" in project.mask:
        raise MismatchError("its mask is not a rectangle")
    framing = project.framing
    for box in (framing.crop, *framing.references.values(), *framing.boxes.values()):
        if box and min(box.width, box.height) <= 0:
            raise MismatchError("one of its boxes has no area")
    for identity in project.identities.values():
        boxes = filter(None, (identity.box, identity.cut))
        sides = [side for box in boxes for side in (box.width, box.height)]
        if min(*sides, *identity.shape) <= 0 or max(identity.shape) > WORKING_SIDE:
            raise MismatchError("one of its pictures has an impossible size")
    if "" in (*project.class_names, *project.class_names.values()):
        raise MismatchError("one of its classes has no name")
    for method, values in project.settings.items():
        if method not in METHODS:
            raise MismatchError(f"its method {method!r:.40} is unknown to this release")
        settings = METHODS[method].settings
        for name, value in values.items():
            if name not in settings or not settings[name].accepts(value):
                raise MismatchError(f"{method} cannot have {name!r:.40} set to {value!r:.40}")

"""Edits of labels, classes, groups, boxes and reading options. Each returns a new project."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np

from patchlens.core.arrays import Ints
from patchlens.core.data.dataset import QUESTION, LabelOrigin
from patchlens.core.data.options import Reading
from patchlens.core.data.vocabulary import folded
from patchlens.core.methods import METHODS
from patchlens.core.prepare.box import Box
from patchlens.core.settings import declared
from patchlens.core.study.loaded import Loaded
from patchlens.core.study.project import Framing, Project

# The reading options that change the layout of the pixels, and those that change the classes.
LAYOUT_OPTIONS = ("stored_height", "stored_width", "pixel_order", "picture_axis", "channel_axis")
CLASS_OPTIONS = ("picture_array", "table", "labels_from", "label_column", "annotations", "encoding")


def spelled(text: str, labels: Iterable[str]) -> str:
    """The existing spelling of a typed label, because `Cat` and `cat` are read as one class."""
    text, labels = text.strip(), list(labels)
    if text in labels or len(text) < 2:
        return text
    return next((label for label in labels if folded(label) == folded(text)), text)


def with_label(
    project: Project, loaded: Loaded, rows: Ints, label: str, origin: LabelOrigin | None = None
) -> Project:
    """A picture that gets the label it was read with counts as not edited.

    origin : by default a person's. One who goes over the model's labels picks out the hard ones.
    """
    renamed = project.class_names
    read_as = [own for own in (label, *renamed) if renamed.get(own, own) == label]
    is_same, labels = np.isin(loaded.data.labels[rows], read_as), dict(project.labels)
    labels.update(zip(loaded.names[rows[~is_same]], repeat(label)))
    for name in loaded.names[rows[is_same]]:
        labels.pop(name, None)
    origins, names = dict(project.origins), loaded.names[rows]
    for name, own in zip(names, loaded.data.origins[rows].tolist(), strict=True):
        new = origin
        if new is None:
            new = QUESTION if label and origins.get(name, own) else ""
        if new == own:
            origins.pop(name, None)
        else:
            origins[name] = new
    return replace(project, labels=labels, origins=origins, kept=project.kept.difference(names))


def with_class_renamed(project: Project, old: str, new: str, classes: Iterable[str]) -> Project:
    """Rename a class, or merge it into `new` if that is one of `classes` already."""
    if old == new:
        return project
    names = {old: old, **project.class_names}
    names = {own: new if name == old else name for own, name in names.items()}

    def renamed(labels: Mapping[str, str]) -> dict[str, str]:
        return {name: new if label == old else label for name, label in labels.items()}

    model = project.model
    if model.promise and model.promise.defect == old:
        model = replace(model, promise=replace(model.promise, defect=new))
    stays_out = old in project.excluded_classes and new not in classes
    return replace(
        project,
        class_names={own: name for own, name in names.items() if own != name},
        labels=renamed(project.labels),
        spot_check=renamed(project.spot_check),
        model=model,
        normal=new if project.normal == old else project.normal,
        excluded_classes=(project.excluded_classes - {old}) | ({new} if stays_out else set()),
    )


def with_group(project: Project, names: Iterable[str], group: str) -> Project:
    """Put pictures in one group. The group "" restores the groups that were found for them."""
    groups = {**project.groups, **dict.fromkeys(names, group)}
    return replace(project, groups={name: group for name, group in groups.items() if group})


def with_exclusion(project: Project, names: Iterable[str], excludes: bool) -> Project:
    change = project.excluded.union if excludes else project.excluded.difference
    return replace(project, excluded=change(names))


def with_seed(project: Project, seed: int) -> Project:
    return replace(project, seed=seed, spares_third=False, held_out=frozenset())


def with_reference(project: Project, name: str, box: Box) -> Project:
    framing = project.framing
    references = {**framing.references, name: box}
    return replace(project, framing=Framing(None, references, _without(framing.boxes, name)))


def without_reference(project: Project, name: str) -> Project:
    references = _without(project.framing.references, name)
    return replace(project, framing=replace(project.framing, references=references))


def with_crop(project: Project, name: str, box: Box) -> Project:
    """Crop every photo that has no box set by hand to `box`, which was drawn on `name`."""
    return replace(project, framing=Framing(box, {}, _without(project.framing.boxes, name)))


def without_crop(project: Project) -> Project:
    return replace(project, framing=replace(project.framing, crop=None))


def with_box(project: Project, name: str, box: Box | None) -> Project:
    """Set one photo's box by hand. None restores the box from the search, crop or source."""
    boxes = _without(project.framing.boxes, name) | ({name: box} if box else {})
    return replace(project, framing=replace(project.framing, boxes=boxes))


def with_reading(project: Project, option: str, value: Any) -> tuple[Project, bool]:
    """Change a reading option, and say whether that dropped edits that no longer apply."""
    if getattr(project.reading, option) == value:
        return project, False
    kept = project
    if option == "picture_array":  # a name is a row number, now of another array
        kept = project.renamed(dict.fromkeys(project.edited))
    elif option in ("table", "crop", "annotations"):  # photo.jpg#2 is the second of its boxes
        kept = project.renamed({name: None for name in project.edited if "#" in name})
    elif option in LAYOUT_OPTIONS:
        kept = replace(project, framing=Framing(), mask=())
    if option in CLASS_OPTIONS:
        kept = replace(kept, excluded_classes=frozenset(), class_names={})
    changed = replace(kept, reading=replace(project.reading, **{option: value}))
    if option != "shape":
        changed = replace(changed, held_out=frozenset())
    if option in ("picture_array", *LAYOUT_OPTIONS):  # each picture now has other bytes
        changed = replace(changed, digests={}, identities={})
    return changed, kept != project


def _without(boxes: Mapping[str, Box], name: str) -> dict[str, Box]:
    return {other: box for other, box in boxes.items() if other != name}


def with_options(
    project: Project, values: Mapping[str, Any], methods: Iterable[str]
) -> tuple[Project, list[str]]:
    """With the reading options, the seed and the settings of `methods` that are among `values`.

    The list names the reading options that dropped edits.
    """
    lossy = []
    for option in ("shape", *declared(Reading)):
        if option in values:
            project, has_lost_edits = with_reading(project, option, values[option])
            if has_lost_edits:
                lossy.append(option)
    if "seed" in values:
        project = project if values["seed"] == project.seed else with_seed(project, values["seed"])
        values = {"random_state": values["seed"], **values}
    every = {method: METHODS[method].settings for method in methods}
    for method, settings in every.items():
        given = {name: values[name] for name in settings if name in values}
        for name, value in list(given.items()):
            # Methods share some settings' names. A value that only some accept is meant for those.
            takers = [
                each for each, own in every.items() if name in own and own[name].accepts(value)
            ]
            if takers and method not in takers:
                del given[name]
        if given:
            project = project.with_settings(method, **given)
    return project, lossy

"""A project's pictures, read from their source and cut out of their photos."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from patchlens.core.data.dataset import Dataset
from patchlens.core.data.loading import list_source, load_dataset
from patchlens.core.prepare.alignment import Aligner, Match
from patchlens.core.study.project import Project


@dataclass(frozen=True, eq=False)
class Loaded:
    data: Dataset
    aligner: Aligner | None = None
    matches: Mapping[str, Match] = field(default_factory=dict)  # by name, where it was searched


def reads_alike(first: Project, second: Project) -> bool:
    """Whether two projects have the same pictures, pixel for pixel."""
    parts = "source", "reading", "framing"
    return all(getattr(first, part) == getattr(second, part) for part in parts)


def load(project: Project, before: tuple[Project, Loaded] | None = None) -> Loaded:
    """Read the pictures. What still holds of `before` is not done again."""
    if before and reads_alike(project, before[0]):
        return before[1]
    framing, boxes = project.framing, {}
    if framing.crop:
        entries = list_source(project.source, project.reading).entries
        boxes = {entry.name: framing.crop for entry in entries}
    boxes |= {**framing.references, **framing.boxes}
    return Loaded(load_dataset(project.source, boxes=boxes, **vars(project.reading)))

"""LabelMe: a JSON file for each photo, with shapes or with flags for the whole photo."""

import json
from collections import defaultdict
from math import dist
from typing import Any

from patchlens.core.data.annotations.document import (
    Annotation,
    AnnotationFormat,
    Context,
    Instance,
    instance,
    stated_size,
)
from patchlens.core.data.folders.tree import File

IGNORED = "__ignore__"


def read(file: File, content: bytes, context: Context) -> list[Annotation]:
    data = json.loads(context.text(content))
    parts = defaultdict(list)  # the shapes of one label and group_id are one object
    for index, shape in enumerate(data["shapes"]):
        group = shape.get("group_id")
        parts[index if group is None else (group, shape.get("label"))].append(shape)
    instances = [_instance(shapes) for shapes in parts.values()]
    flags = [name for name, is_set in (data.get("flags") or {}).items() if is_set]
    if not instances and len(flags) == 1 and flags != [IGNORED]:
        instances = [Instance(flags[0])]
    size = stated_size(data.get("imageHeight"), data.get("imageWidth"))
    return [Annotation(str(data.get("imagePath") or ""), instances, size)]


def _instance(shapes: list[dict[str, Any]]) -> Instance:
    label, kind = shapes[0].get("label"), shapes[0].get("shape_type")
    found = instance(label, lambda: [point for shape in shapes for point in _outline(shape)])
    if label == IGNORED:
        return found._replace(problem="marked to be ignored")
    if kind in ("point", "points", "line") or not (found.points or found.problem):
        return found._replace(problem="a point or a line, which has no area")
    return found


def _outline(shape: dict[str, Any]) -> list[Any]:
    if shape.get("shape_type") != "circle":
        return list(shape["points"])
    (x, y), radius = shape["points"][0], dist(*shape["points"])
    return [(x - radius, y - radius), (x + radius, y + radius)]


LABELME = AnnotationFormat("LabelMe", "json", True, lambda content: b'"shapes"' in content, read)

"""LabelMe: a JSON file for each photo, with shapes or with flags for the whole photo."""

import json
from math import dist
from typing import Any

from patchlens.core.data.annotations.document import (
    NO_AREA,
    Annotation,
    Instance,
    Reader,
    instance,
    joined,
    stated_size,
)
from patchlens.core.data.annotations.regions import (
    EmbeddedMask,
    Region,
    bounds,
    ellipse,
    line,
    outline,
)
from patchlens.core.data.folders.tree import File

IGNORED = "__ignore__"


class LabelMe(Reader):
    title, suffix, is_per_photo = "LabelMe", "json", True

    def recognises(self, content: bytes) -> bool:
        return b'"shapes"' in content

    def read(self, file: File, content: bytes) -> list[Annotation]:
        data = json.loads(self.text(content))
        instances = joined((shape.get("group_id"), _instance(shape)) for shape in data["shapes"])
        flags = [name for name, is_set in (data.get("flags") or {}).items() if is_set]
        if not instances and len(flags) == 1 and flags != [IGNORED]:
            instances = [Instance(flags[0])]
        size = stated_size(data.get("imageHeight"), data.get("imageWidth"))
        return [Annotation(str(data.get("imagePath") or ""), instances, size)]


def _instance(shape: dict[str, Any]) -> Instance:
    found = instance(shape.get("label"), lambda: [_region(shape)])
    if found.label == IGNORED:
        return Instance(IGNORED, problem="marked to be ignored")
    is_thin = shape.get("shape_type") in ("point", "points", "line")
    return found._replace(problem=NO_AREA) if is_thin else found


def _region(shape: dict[str, Any]) -> Region:
    kind, points = shape.get("shape_type"), shape["points"]
    if kind == "circle":
        (x, y), radius = points[0], dist(*points)
        return ellipse(x, y, radius, radius)
    if kind == "mask" and shape.get("mask"):  # its points are its first and its last pixel
        left, top, right, bottom = map(int, bounds(outline(points).points))
        return EmbeddedMask(shape["mask"], ((left, top), (right + 1, bottom + 1)))
    return line(points) if kind in ("point", "points", "line", "linestrip") else outline(points)

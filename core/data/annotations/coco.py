"""COCO: one JSON file for many photos."""

import json
import re
from collections import defaultdict
from typing import Any

from patchlens.core.data import limits
from patchlens.core.data.annotations.document import (
    Annotation,
    AnnotationFormat,
    Context,
    Instance,
    instance,
    stated_size,
)
from patchlens.core.data.folders.tree import File, split_name
from patchlens.core.data.vocabulary import part_mentioned, split_of
from patchlens.core.progress import track


def recognises(content: bytes) -> bool:
    """Captions have no categories, and a detector's results have no list of images."""
    return b'"category_id"' in content and bool(re.search(rb'"(images|annotations)"', content))


def read(file: File, content: bytes, context: Context) -> list[Annotation]:
    data = json.loads(context.text(content))
    limits.check_count(max(len(data["images"]), len(data["annotations"])), file.name)
    names = {str(each["id"]): each["name"] for each in data.get("categories", ())}
    instances = defaultdict(list)
    for each in track(data["annotations"], "Reading annotations"):
        label = names.get(str(each.get("category_id")), each.get("category_id"))
        instances[str(each["image_id"])].append(_instance(label, each))
    split = split_of(part_mentioned(split_name(file.name)[1]))
    annotations = [
        Annotation(
            str(image["file_name"]),
            instances.pop(str(image["id"]), []),
            stated_size(image.get("height"), image.get("width")),
            split,
        )
        for image in data["images"]
    ]
    return annotations + [Annotation(f"image_id {key}", rest) for key, rest in instances.items()]


def _instance(label: object, record: dict[str, Any]) -> Instance:
    def corners() -> list[tuple[float, float]]:
        if record.get("bbox"):
            x, y, width, height = map(float, record["bbox"])
            return [(x, y), (x + width, y + height)]
        outline = [number for part in record.get("segmentation") or () for number in part]
        return [(end(outline[::2]), end(outline[1::2])) for end in (min, max)] if outline else []

    found = instance(label, corners)
    is_crowd = record.get("iscrowd") in (1, "1")
    return found._replace(problem="a crowd, not one object") if is_crowd else found


COCO = AnnotationFormat("COCO", "json", False, recognises, read)

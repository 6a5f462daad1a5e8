"""COCO: one JSON file for many photos."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from typing import Any

from patchlens.core.data import limits
from patchlens.core.data.annotations.document import (
    NO_AREA,
    Annotation,
    Instance,
    Reader,
    instance,
    stated_size,
)
from patchlens.core.data.annotations.regions import Outline, Region, RunLengths, outline, pairs
from patchlens.core.data.folders.tree import File, split_name
from patchlens.core.data.vocabulary import part_mentioned, split_of
from patchlens.core.progress import track

Record = dict[str, Any]
DATUMARO_LICENCES = [{"name": "", "id": 0, "url": ""}]


class Coco(Reader):
    title, suffix, is_per_photo = "COCO", "json", False

    def recognises(self, content: bytes) -> bool:
        """Captions have no categories, and a detector's results have no list of images."""
        if b'"category_id"' in content:
            return re.search(rb'"(images|annotations)"', content) is not None
        # A file may list only photos in which nothing is marked.
        is_empty = re.search(rb'"annotations"\s*:\s*\[\s*\]', content) is not None
        return is_empty and b'"file_name"' in content and b'"images"' in content

    def read(self, file: File, content: bytes) -> list[Annotation]:
        data = json.loads(self.text(content))
        limits.check_count(max(len(data["images"]), len(data["annotations"])), file.name)
        names = {_id(each["id"]): each["name"] for each in data.get("categories", ())}
        records = [
            {"image_id": each["image_id"], **part}
            for each in data["annotations"]
            for part in each.get("segments_info", [each])  # of a panoptic file
            if "caption" not in part
        ]
        with_crowds = _categories_with_crowds(data, records)
        instances = defaultdict(list)
        for record in track(records, "Reading annotations"):
            category = _id(record.get("category_id", ""))
            found = _instance(names.get(category, category), record)
            if names and category not in names:
                found = found._replace(problem=f"its category {category} is not in {file.name}")
            elif _is_crowd(record) and category in with_crowds:
                found = found._replace(problem="a crowd, not one object")
            instances[_id(record["image_id"])].append(found)
        split = split_of(part_mentioned(split_name(file.name)[1]))
        annotations = [
            Annotation(
                str(image["file_name"]),
                instances.pop(_id(image["id"]), []),
                stated_size(image.get("height"), image.get("width")),
                split,
            )
            for image in data["images"]
        ]
        return annotations + [Annotation(f"image_id {key}", own) for key, own in instances.items()]


def _id(value: Any) -> str:
    """pandas turns the id 1 into 1.0."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _is_crowd(record: Record) -> bool:
    return record.get("iscrowd") in (1, "1")


def _categories_with_crowds(data: Record, records: list[Record]) -> set[str]:
    """Those in which iscrowd means a crowd. Datumaro, and so CVAT, sets it for every mask."""
    if data.get("licenses") == DATUMARO_LICENCES or any("attributes" in each for each in records):
        return set()
    return {_id(each.get("category_id", "")) for each in records if not _is_crowd(each)}


def _instance(label: str, record: Record) -> Instance:
    """The box is cut out, and the segmentation says which pixels the object covers."""
    segmentation = record.get("segmentation")
    if not segmentation and not record.get("bbox"):
        return Instance(label, problem=NO_AREA if record.get("keypoints") else "")
    boxed = instance(label, lambda: [_box(record)])
    if not segmentation:
        return boxed
    if boxed.problem or min(map(float, record["bbox"][2:])) <= 0:
        return instance(label, lambda: _regions(segmentation))
    with suppress(TypeError, ValueError, LookupError):  # a faulty segmentation leaves the box
        return boxed._replace(regions=_regions(segmentation) or boxed.regions)
    return boxed


def _box(record: Record) -> Outline:
    x, y, width, height = map(float, record["bbox"])
    attributes = record.get("attributes")
    # A turned ellipse is exported as a mask, and its box is the upright one around that.
    is_turnable = isinstance(attributes, dict) and not isinstance(record.get("segmentation"), dict)
    angle = record["attributes"].get("rotation") if is_turnable else 0
    return outline([(x, y), (x + width, y + height)], angle)


def _regions(segmentation: Any) -> list[Region]:
    if isinstance(segmentation, dict):
        counts, (height, width) = segmentation["counts"], map(int, segmentation["size"])
        runs = _unpacked(counts) if isinstance(counts, str) else map(int, counts)
        return [RunLengths(tuple(runs), (height, width), is_by_column=True)]
    polygons = segmentation if isinstance(segmentation[0], list) else [segmentation]
    return [outline(pairs(numbers)) for numbers in polygons if numbers]


def _unpacked(text: str) -> list[int]:
    """Compressed run lengths: signed numbers, in characters of five bits with the lowest first.

    From the fourth on, each number is the difference from the run two places before.
    """
    runs: list[int] = []
    for characters in re.findall(r"[P-o]{0,12}[0-O]", text):
        digits = [(ord(character) - ord("0")) % 32 for character in characters]
        number = sum(digit * 32**place for place, digit in enumerate(digits))
        if digits[-1] >= 16:
            number -= 32 ** len(digits)
        runs.append(number + runs[-2] if len(runs) > 2 else number)
    return runs

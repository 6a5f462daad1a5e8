"""CVAT's own XML: one file for many photos, or for the frames of a video."""

import re
from collections import defaultdict
from xml.etree.ElementTree import Element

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
    Region,
    RunLengths,
    ellipse,
    line,
    outline,
    pairs,
)
from patchlens.core.data.annotations.voc import parse_xml
from patchlens.core.data.folders.tree import File
from patchlens.core.data.vocabulary import split_of
from patchlens.core.progress import track


class Cvat(Reader):
    title, suffix, is_per_photo = "CVAT", "xml", False

    def recognises(self, content: bytes) -> bool:
        return b"<annotations>" in content and re.search(rb"<(image|track) ", content) is not None

    def read(self, file: File, content: bytes) -> list[Annotation]:
        root = parse_xml(self.text(content))
        return [*map(_photo, track(root.findall("image"), "Reading annotations")), *_frames(root)]


def _photo(image: Element) -> Annotation:
    shapes = [node for node in image if node.tag != "tag"]
    instances = joined(
        (node.get("group_id"), _instance(node.get("label"), node)) for node in shapes
    )
    if not shapes and len(image) == 1:
        instances = [Instance(image[0].get("label", ""))]
    size, subset = stated_size(image.get("height"), image.get("width")), image.get("subset", "")
    name = image.attrib["name"]
    # A project's export keeps each subset's photos in a folder of that name.
    return Annotation(f"{subset}/{name}" if subset else name, instances, size, split_of(subset))


def _frames(root: Element) -> list[Annotation]:
    frames = defaultdict(list)
    for followed in track(root.findall("track"), "Reading annotations"):
        for node in followed.findall("*[@frame]"):
            if node.get("outside") != "1":
                frames[int(node.attrib["frame"])].append(_instance(followed.get("label"), node))
    size = stated_size(*(root.findtext(f".//original_size/{side}") for side in ("height", "width")))
    return [Annotation(f"frame_{number:06}.png", own, size) for number, own in frames.items()]


def _instance(label: str | None, node: Element) -> Instance:
    found = instance(label, lambda: [_region(node)])
    return found._replace(problem=NO_AREA) if node.tag in ("points", "skeleton") else found


def _region(node: Element) -> Region:
    def numbers(names: str) -> list[float]:
        return [float(node.attrib[name]) for name in names.split()]

    if node.tag == "box":
        return outline(pairs(numbers("xtl ytl xbr ybr")), node.get("rotation"))
    if node.tag == "ellipse":
        x, y, radius_x, radius_y = numbers("cx cy rx ry")
        return ellipse(x, y, radius_x, radius_y, node.get("rotation"))
    if node.tag == "mask":
        left, top, width, height = map(int, numbers("left top width height"))
        runs = tuple(map(int, node.attrib["rle"].split(",")))
        return RunLengths(runs, (height, width), is_by_column=False, corner=(left, top))
    if node.tag == "cuboid":
        return outline(
            pairs(numbers("xtl1 ytl1 xbl1 ybl1 xbr1 ybr1 xbr2 ybr2 xtr2 ytr2 xtl2 ytl2"))
        )
    points = [pair.split(",") for pair in node.attrib["points"].split(";")]
    return outline(points) if node.tag == "polygon" else line(points)

"""Pascal VOC: an XML file for each photo. Its split lists are read as tables."""

import re
from math import degrees
from xml.etree.ElementTree import Element, fromstring

from patchlens.core.data.annotations.document import (
    Annotation,
    Instance,
    Reader,
    instance,
    stated_size,
)
from patchlens.core.data.annotations.regions import Outline, outline, pairs
from patchlens.core.data.folders.tree import File

DECLARATION = re.compile(rb"<\?xml[^>]*encoding=['\"]([\w-]+)")


class Voc(Reader):
    title, suffix, is_per_photo = "Pascal VOC", "xml", True

    def recognises(self, content: bytes) -> bool:
        return re.search(rb"<annotation[\s>]", content) is not None

    def read(self, file: File, content: bytes) -> list[Annotation]:
        root = parse_xml(self.text(content))
        size = stated_size(root.findtext("size/height"), root.findtext("size/width"))
        size = size or stated_size(root.findtext("*/nrows"), root.findtext("*/ncols"))
        nodes = [node for node in root.findall("object") if node.findtext("deleted") != "1"]
        return [Annotation(root.findtext("filename", "").strip(), [*map(_instance, nodes)], size)]


def parse_xml(text: str | bytes) -> Element:
    # The XML parser itself knows no encoding of several bytes, such as GBK.
    if isinstance(text, bytes) and (declared := DECLARATION.match(text)):
        text = text.decode(declared[1].decode())
    return fromstring(text)


def _instance(node: Element) -> Instance:
    label = node.findtext("name")
    outlined = instance(label, lambda: [_polygon(node)])
    boxed = instance(label, lambda: [_box(node)])
    if boxed.problem:
        return outlined
    return boxed if outlined.problem else boxed._replace(regions=outlined.regions)


def _box(node: Element) -> Outline:
    if (turned := node.find("robndbox")) is not None:  # from roLabelImg
        x, y, width, height, angle = _numbers(turned, "cx cy w h angle")
        corners = [(x - width / 2, y - height / 2), (x + width / 2, y + height / 2)]
        return outline(corners, degrees(angle))
    angle_text = node.findtext("attributes/attribute[name='rotation']/value")  # from CVAT
    return outline(pairs(_numbers(node.findall("bndbox")[0], "xmin ymin xmax ymax")), angle_text)


def _polygon(node: Element) -> Outline:
    """Roboflow writes x1, y1, x2 and so on. LabelMe's XML has an x and a y in each pt."""
    parts = node.findall("polygon")[0].iter()
    return outline(pairs([part.text for part in parts if re.fullmatch(r"[xy]\d*", part.tag)]))


def _numbers(node: Element, tags: str) -> list[float]:
    return [float(node.findtext(tag, "")) for tag in tags.split()]

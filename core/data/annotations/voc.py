"""Pascal VOC: an XML file for each photo. Its split lists are read as tables."""

import re
from xml.etree.ElementTree import Element, fromstring

from patchlens.core.data.annotations.document import (
    Annotation,
    AnnotationFormat,
    Context,
    Instance,
    instance,
    pairs,
    stated_size,
)
from patchlens.core.data.folders.tree import File

DECLARATION = re.compile(rb"<\?xml[^>]*encoding=['\"]([\w-]+)")
CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(file: File, content: bytes, context: Context) -> list[Annotation]:
    text = context.text(content)
    # The XML parser itself knows no encoding of several bytes, such as GBK.
    declared = isinstance(text, bytes) and DECLARATION.match(content)
    root = fromstring(content.decode(declared[1].decode()) if declared else text)
    size = stated_size(root.findtext("size/height"), root.findtext("size/width"))
    instances = [_instance(node) for node in root.findall("object")]
    return [Annotation(root.findtext("filename", "").strip(), instances, size)]


def _instance(node: Element) -> Instance:
    corners = [node.findtext(f"bndbox/{corner}") for corner in CORNERS]
    return instance(node.findtext("name"), lambda: pairs(corners))


VOC = AnnotationFormat("Pascal VOC", "xml", True, re.compile(rb"<annotation[\s>]").search, read)

"""YOLO: a text file for each photo, with a box, four corners or a polygon on each line.

Numbers are fractions of the photo's size. The class names are in data.yaml or classes.txt.
"""

import re
from typing import NamedTuple

from patchlens.core.data.annotations.document import (
    FRACTIONS,
    Annotation,
    AnnotationFormat,
    Context,
    Instance,
    instance,
    pairs,
)
from patchlens.core.data.entries import refusing
from patchlens.core.data.folders.tree import File, split_name
from patchlens.core.data.tables.text_files import decoded
from patchlens.core.data.vocabulary import split_of

FRACTION = rb"-?([01](\.\d*)?|\.\d+|\d\.?\d*e-\d+)(e\+0+)?"
# A class number and four fractions. Other text files beside photos hold pixels, or words.
LINE = re.compile(rb"(?m)^(\xef\xbb\xbf)?[ \t]*\d[\d.e+]*([ \t]+%s(?!\S)){4}" % FRACTION)
NAME_LIST = re.compile(r"(^|/)(_?(classes|labels|obj)\.txt|[^/]*\.(names|labels))$", re.I)
NOT_FRACTIONS = "its numbers are not fractions of the photo's size"


class Config(NamedTuple):
    """What a data.yaml or a list of class names says."""

    file: File
    names: dict[str, str]  # by class number
    splits: dict[str, str]  # by a folder's path
    has_keypoints: bool = False


def read(file: File, content: bytes, context: Context) -> list[Annotation]:
    config = _config_for(split_name(file.name)[0], context)
    lines = (line.split() for line in content.decode("utf-8-sig").splitlines())
    instances = [_instance(words, config) for words in lines if words]
    path = "/" + file.name.replace("labels/", "images/")
    splits = {side for folder, side in config.splits.items() if folder in path} if config else ()
    return [Annotation("", instances, FRACTIONS, min(splits) if len(splits) == 1 else "")]


def _instance(words: list[str], config: Config | None) -> Instance:
    number, numbers = words[0], words[1:]
    if re.fullmatch(r"\d+\.\d*(e\+0\d)?", number):  # as numpy.savetxt writes it
        number = f"{float(number):g}"
    if config and config.has_keypoints:
        numbers = numbers[:4]
    numbers = numbers[: len(numbers) // 2 * 2]  # an odd last one is a detector's confidence

    def corners() -> list[tuple[float, float]]:
        x, y, width, height = map(float, numbers)
        return [(x - width / 2, y - height / 2), (x + width / 2, y + height / 2)]

    label = config.names.get(number, number) if config else number
    found = instance(label, corners if len(numbers) <= 4 else lambda: pairs(numbers))
    if not number.isdecimal():
        return found._replace(problem="its line does not start with a class number")
    if config and number not in config.names:
        return found._replace(
            problem=f"its class {number} is not among those of {config.file.name}"
        )
    is_fraction = all(abs(value) < 2 for point in found.points for value in point)
    return found if is_fraction else found._replace(problem=NOT_FRACTIONS)


def _config_for(folder: str, context: Context) -> Config | None:
    """The one that shares most of its path with `folder`, and of those the nearest to the top."""

    def closeness(file: File) -> tuple[int, int, bool, bool]:
        parts, own = file.name.split("/")[:-1], folder.split("/")
        shared = max(n for n in range(len(parts) + 1) if parts[:n] == own[:n])
        return shared, -len(parts), file.name.endswith("data.yaml"), file.suffix in ("yaml", "yml")

    if folder not in context.cache:
        if "/" not in context.cache:
            context.cache["/"] = [
                file
                for file in context.files
                if file.suffix in ("yaml", "yml") or NAME_LIST.search(file.name)
            ]
        files = sorted(context.cache["/"], key=closeness, reverse=True)
        config = next(filter(None, (_config(file, context) for file in files)), None)
        context.cache[folder] = config
        if config:
            context.used.append(config.file)
        context.notes.append(
            f"Class names come from {config.file.name}."
            if config
            else "Classes are numbers, as no data.yaml or classes.txt names them."
        )
    return context.cache[folder]


def _config(file: File, context: Context) -> Config | None:
    import yaml

    content = context.content(file)
    if file.suffix not in ("yaml", "yml"):
        lines = decoded(content, file, context.encoding).text.strip().splitlines()
        return Config(file, {str(n): name.strip() for n, name in enumerate(lines)}, {})
    if not re.search(rb"(?m)^(\xef\xbb\xbf)?names *:", content):
        return None
    with refusing(file.name, "Mend it, or exclude it."):
        # This loader builds nothing but text, lists and mappings, so a class called no stays no.
        data = yaml.load(decoded(content, file, context.encoding).text, yaml.BaseLoader)
        names = data["names"]
        numbered = enumerate(names) if isinstance(names, list) else names.items()
    splits = {
        "/" + path.replace("\\", "/").strip("./") + "/": split_of(part)
        for part in ("train", "val", "test")
        if isinstance(path := data.get(part), str)
    }
    names = {str(number): name for number, name in numbered if isinstance(name, str)}
    return Config(file, names, splits, "kpt_shape" in data)


YOLO = AnnotationFormat("YOLO", "txt", True, LINE.search, read)

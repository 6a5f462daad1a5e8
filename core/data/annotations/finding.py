"""Find a source's annotation files, and the photo that each annotation speaks of."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from patchlens.core.data import limits
from patchlens.core.data.annotations.coco import COCO
from patchlens.core.data.annotations.document import Annotation, AnnotationFormat, Context
from patchlens.core.data.annotations.labelme import LABELME
from patchlens.core.data.annotations.voc import VOC
from patchlens.core.data.annotations.yolo import YOLO
from patchlens.core.data.entries import Listing, reason_for, refusing
from patchlens.core.data.folders.tree import File, split_name
from patchlens.core.data.options import Reading
from patchlens.core.data.vocabulary import folded, part_in, part_mentioned
from patchlens.core.errors import InputError
from patchlens.core.progress import checkpoint, track
from patchlens.core.text import counted, some_of

# By the value of the reading option, and in order of preference where a source has several.
FORMATS = {"voc": VOC, "coco": COCO, "labelme": LABELME, "yolo": YOLO}
TRIED = 20  # files of one folder that are in another format, before the rest go unopened
ADVICE = "Mend it, or set annotations to none."


class Annotated(NamedTuple):
    """What the files of one format say, by the photo's name. `report` has its skips and notes."""

    key: str
    photos: dict[str, Annotation]
    files: list[File]
    report: Listing

    @property
    def title(self) -> str:
        return FORMATS[self.key].title


class PhotoIndex:
    """Finds a photo by its stem. Of several, it takes the one whose folder is most alike."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self._parts: set[str] = set()
        for name in names:
            self._parts.add(part_in(split_name(name)[0]))
            for ending in _endings(name):
                self._by_ending[ending].append(name)

    def find(self, path: str, part: str) -> list[str]:
        """The best matches of `path`, whose suffix only settles a tie.

        part : the part of the split that is spoken of, as train/5.txt is not of val/5.jpg
        """
        folder, _, suffix = split_name(path)
        names = next(filter(None, map(self._by_ending.get, _endings(path))), [])
        if part and part in self._parts:
            parts = {name: part_in(split_name(name)[0]) for name in names}
            allowed = part if part in parts.values() else ""
            names = [name for name in names if parts[name] == allowed]
        merits = {
            name: (_likeness(folder, split_name(name)[0]), name.endswith(f".{suffix}"))
            for name in names
        }
        best = max(merits.values(), default=None)
        return [name for name in names if merits[name] == best]


def find_annotations(
    files: Sequence[File], photos: Sequence[str], reading: Reading
) -> list[Annotated]:
    """Each format in which `files` mark objects in `photos`, the one with the most photos first."""
    wanted, suffixes = reading.annotations, {file.suffix for file in files}
    keys = [key for key in FORMATS if wanted in ("auto", key) and FORMATS[key].suffix in suffixes]
    if not keys:
        return []
    index = PhotoIndex(photos)
    found = [_read_format(key, files, index, reading.encoding) for key in keys]
    return sorted((each for each in found if each.files), key=lambda each: -len(each.photos))


def _read_format(key: str, files: Sequence[File], index: PhotoIndex, encoding: str) -> Annotated:
    form, report = FORMATS[key], Listing("")
    context = Context(files, encoding, notes=report.notes)
    claims: dict[str, list[tuple[tuple[int, bool, int], Annotation]]] = defaultdict(list)
    count = 0
    for file, content in _recognised(form, files, context):
        context.used.append(file)
        try:
            annotations = form.read(file, content, context)
        except InputError:
            raise
        except Exception as error:  # a file of the wrong form fails in many ways
            checkpoint()
            reason = f"cannot be read as {form.title} ({reason_for(error)})"
            if encoding == "auto" and not content.isascii():
                reason += "; if it is not UTF-8, set encoding (--encoding), as to gbk or cp932"
            if not form.is_per_photo:
                raise InputError(f"{file.name} {reason}. {ADVICE}") from error
            report.skip(file.name, reason)
            continue
        count += sum(len(each.instances) for each in annotations)
        limits.check_count(count, f"With {file.name}, the number of objects")
        for each in annotations:
            names = _photos_of(each, file, form, index)
            source = file.name if form.is_per_photo else each.photo
            if len(names) == 1:
                likeness = _likeness(split_name(file.name)[0], split_name(names[0])[0])
                merit = likeness, bool(each.split), len(each.instances)
                claims[names[0]].append((merit, each))
            elif names:
                folders = some_of([f"{split_name(name)[0]}/" for name in names])
                report.skip(source, f"its photo could be the one in {folders}; exclude all but one")
            elif each.instances:
                report.skip(source, f"annotated in {form.title}, but there is no such photo")
    if repeated := sum(len(rivals) > 1 for rivals in claims.values()):
        photo_count = counted(repeated, "photo")
        report.notes.append(f"Only the nearest of several annotations is used for {photo_count}.")
    photos = {name: max(rivals, key=lambda rival: rival[0])[1] for name, rivals in claims.items()}
    return Annotated(key, photos, context.used, report)


def _recognised(
    form: AnnotationFormat, files: Sequence[File], context: Context
) -> Iterator[tuple[File, bytes]]:
    misses, hits = Counter[str](), set()
    for file in track(
        [each for each in files if each.suffix == form.suffix], "Reading annotations"
    ):
        folder = split_name(file.name)[0]
        if folder in hits or misses[folder] < TRIED:
            with refusing(file.name, ADVICE):
                content = context.content(file)
            if form.recognises(content):
                hits.add(folder)
                yield file, content
            elif content.strip():
                misses[folder] += 1


def _photos_of(
    annotation: Annotation, file: File, form: AnnotationFormat, index: PhotoIndex
) -> list[str]:
    """A file's own name counts before the one inside it, which renaming leaves behind."""
    folder, stem, _ = split_name(file.name)
    stated = annotation.photo.replace("\\", "/")
    if not form.is_per_photo:
        inside = posixpath.normpath(posixpath.join(folder, stated.lstrip("/")))
        part = part_in(split_name(stated)[0]) or part_in(folder) or part_mentioned(stem)
        return index.find(inside, part)
    base = stated.rpartition("/")[2]
    for name in (f"{stem}.{split_name(base)[2]}", stem, base):  # the second is for x.jpg.xml
        if name and (names := index.find(posixpath.join(folder, name), part_in(folder))):
            return names
    return []


def _endings(path: str) -> tuple[str, str, str]:
    """The path without its suffix: whole, from the last folder on, and as the stem alone."""
    folder, stem, _ = split_name(folded(path))
    return f"/{folder}/{stem}", f"{folder.rpartition('/')[2]}/{stem}", stem


@lru_cache(maxsize=4096)
def _likeness(first: str, second: str) -> int:
    """How alike two folders' paths are. Shared names count for more than others count against."""
    ours, theirs = (set(folded(path).split("/")) for path in (first, second))
    return 100 * len(ours & theirs) - len(theirs - ours)

"""Find a source's annotation files, and the photo that each annotation speaks of."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from patchlens.core.data import limits
from patchlens.core.data.annotations.coco import Coco
from patchlens.core.data.annotations.cvat import Cvat
from patchlens.core.data.annotations.document import Annotation, Instance, Reader
from patchlens.core.data.annotations.labelme import LabelMe
from patchlens.core.data.annotations.voc import Voc
from patchlens.core.data.annotations.yolo import Yolo
from patchlens.core.data.entries import Listing, reason_for, refusing
from patchlens.core.data.folders.pairing import Mention, PhotoIndex
from patchlens.core.data.folders.tree import PICTURE_SUFFIXES, File, folder_of, split_name, stem_of
from patchlens.core.data.options import Reading
from patchlens.core.data.tables.text_files import read_bytes
from patchlens.core.errors import InputError
from patchlens.core.progress import checkpoint, track
from patchlens.core.text import Reason, counted, some_of

# By the value of the reading option, and in order of preference where a source has several.
FORMATS: dict[str, type[Reader]] = {
    "voc": Voc,
    "coco": Coco,
    "cvat": Cvat,
    "labelme": LabelMe,
    "yolo": Yolo,
}
# Formats of JSON that are not read, with keys that each of their files has.
UNREAD = {
    "Datumaro": (b'"items"', b'"label_id"'),
    "Label Studio": (b'"from_name"', b'"to_name"'),
    "VGG Image Annotator": (b'"shape_attributes"', b'"regions"'),
    "Supervisely": (b'"classTitle"', b'"objects"'),
}
TRIED = 20  # after so many files of a folder were in another format, the rest are not opened
ADVICE = "Mend it, or set annotations to none."


class Annotated(NamedTuple):
    """What the files of one format say. `report` has its skips and notes.

    photos : each photo's annotations, the fullest first
    splits : a photo's side of the split, where a file beside the annotations gives it
    doubtful : photos that an annotation may be about, which could not be told apart
    """

    key: str
    photos: dict[str, list[Annotation]]
    splits: dict[str, str]
    doubtful: set[str]
    files: list[File]
    report: Listing

    @property
    def title(self) -> str:
        return FORMATS[self.key].title

    @property
    def marked(self) -> set[str]:
        """The photos with at least one object."""
        return {name for name, own in self.photos.items() if own[0].instances}


def find_annotations(
    files: Sequence[File], photos: Sequence[str], left_out: Sequence[str], reading: Reading
) -> list[Annotated]:
    """Each format in which `files` mark objects in `photos`, the one with the most photos first.

    left_out : photos that are there, but are not to be read
    """
    wanted, suffixes = reading.annotations, {file.suffix for file in files}
    keys = [key for key in FORMATS if wanted in ("auto", key) and FORMATS[key].suffix in suffixes]
    if not keys:
        return []
    index = PhotoIndex(photos, left_out)
    found = [_read_all(key, FORMATS[key](files, reading.encoding), photos, index) for key in keys]
    return sorted((each for each in found if each.files), key=lambda each: -len(each.marked))


def note_unread_formats(files: Sequence[File], listing: Listing) -> None:
    for file in [each for each in files if each.suffix == "json"][:TRIED]:
        with refusing(file.name, ADVICE), file.open() as stream:
            start = stream.read(1 << 20)
        for title, keys in UNREAD.items():
            if all(key in start for key in keys):
                advice = "which are not read. Export them as COCO."
                listing.notes.append(f"{file.name} holds annotations of {title}, {advice}")
                return


def _read_all(key: str, reader: Reader, names: Sequence[str], index: PhotoIndex) -> Annotated:
    report = reader.report
    found: list[tuple[File, Annotation]] = []
    count = 0
    for file, content in _recognised(reader, index):
        reader.used.append(file)
        annotations = _read_file(reader, file, content)
        count += sum(len(each.instances) for each in annotations)
        limits.check_count(count, f"With {file.name}, the number of objects")
        found += [(file, annotation) for annotation in annotations]
    if reader.is_per_photo:
        mentions = _mentions_by_file_name(found, index)
    else:
        named = {file.name: index.folder_named_in(stem_of(file.name)) for file in reader.used}
        mentions = [_mention_inside(file, each, named[file.name]) for file, each in found]

    photos: dict[str, list[Annotation]] = defaultdict(list)
    doubtful: set[str] = set()
    for (file, annotation), matches in zip(found, index.pair(mentions, report.notes), strict=True):
        source = file.name if reader.is_per_photo else annotation.photo
        if len(matches) == 1:
            photos[matches[0]].append(annotation)
        elif matches and annotation.instances:
            doubtful.update(matches)
            reason = f"its photo could be {some_of(matches)}; exclude all but one"
            report.skip(source, Reason.of("ambiguous photo", reason))
        elif annotation.instances:
            report.skip(source, f"annotated in {reader.title}, but its folder has no such photo")
    photos = {name: photos[name] for name in names if name in photos}  # without those left out
    for own in photos.values():
        own.sort(key=lambda annotation: -len(annotation.instances))
    if shared := sum(len(own) > 1 for own in photos.values()):
        report.notes.append(f"Several annotations were joined for {counted(shared, 'photo')}.")
    return Annotated(key, photos, reader.splits(names), doubtful, reader.used, report)


def _recognised(reader: Reader, index: PhotoIndex) -> Iterator[tuple[File, bytes]]:
    """The files in the format. Among them, an empty or damaged file of a photo counts too."""
    files = [file for file in reader.files if file.suffix == reader.suffix]
    misses, hits = Counter[str](), set()
    unsure: list[tuple[File, bytes]] = []
    for file in track(files, "Reading annotations"):
        folder, stem, _ = split_name(file.name)
        if folder in hits or misses[folder] < TRIED:
            with refusing(file.name, ADVICE):
                content = read_bytes(file)
            if reader.recognises(content):
                hits.add(folder)
                yield file, content
                continue
            if content.strip():
                misses[folder] += 1
            if reader.is_per_photo and index.has(stem):
                unsure.append((file, content))
    for file, content in unsure:
        # Only in YOLO is an empty file an annotation, and a whole folder may hold no others.
        is_empty_yolo = isinstance(reader, Yolo) and not content.strip()
        if folder_of(file.name) in hits or (hits and is_empty_yolo):
            yield file, content


def _read_file(reader: Reader, file: File, content: bytes) -> list[Annotation]:
    try:
        return reader.read(file, content)
    except InputError:
        raise
    except Exception as error:  # a file of the wrong form fails in many ways
        checkpoint()
        reason = f"{file.name} cannot be read as {reader.title} ({reason_for(error)})"
        if reader.encoding == "auto" and not content.isascii():
            reason += "; if it is not UTF-8, set encoding (--encoding), as to gbk or cp932"
        if not reader.is_per_photo:
            raise InputError(f"{reason}. {ADVICE}") from error
        return [Annotation("", [Instance("", problem=reason)])]


def _mention_inside(file: File, annotation: Annotation, named_folder: str) -> Mention:
    """named_folder : the folder that the file's own name mentions, as day1.json does"""
    stated_folder, stem, suffix = _stated(annotation)
    folder = _joined(folder_of(file.name), stated_folder or named_folder)
    return Mention(folder, stem, suffix, file.name)


def _mentions_by_file_name(
    found: list[tuple[File, Annotation]], index: PhotoIndex
) -> list[Mention]:
    """A file's own name counts before the one inside it, which renaming leaves behind."""
    own = [_own_mention(file, annotation, index) for file, annotation in found]
    stated = [_stated(annotation)[1] for _, annotation in found]
    taken = {(mention.folder, mention.stem) for mention in own}
    # In these folders, the names inside the files are known to be out of date.
    renamed = {
        mention.folder
        for mention, stem in zip(own, stated, strict=True)
        if stem and stem != mention.stem and index.has(mention.stem)
    }
    mentions = []
    for mention, stem in zip(own, stated, strict=True):
        is_of_other_photo = not stem or index.has(mention.stem) or mention.folder in renamed
        # x_more.xml may add to x.xml, but y.xml is a copy of it whose own photo is lost.
        is_addition = mention.stem.startswith(stem) and not mention.stem[len(stem) :].isdigit()
        is_copy = (mention.folder, stem) in taken and not is_addition
        mentions.append(mention if is_of_other_photo or is_copy else mention._replace(stem=stem))
    return mentions


def _own_mention(file: File, annotation: Annotation, index: PhotoIndex) -> Mention:
    folder, stem, _ = split_name(file.name)
    stated_folder, _, suffix = _stated(annotation)
    if folder not in index.folders and (path := _joined(folder, stated_folder)) in index.folders:
        folder = path
    _, shorter, inner_suffix = split_name(stem)
    if not index.has(stem) and inner_suffix.lower() in PICTURE_SUFFIXES:  # x.jpg.xml
        return Mention(folder, shorter, inner_suffix)
    return Mention(folder, stem, suffix)


def _stated(annotation: Annotation) -> tuple[str, str, str]:
    """The folder, stem and suffix of the photo. In frame.001, the number is no suffix."""
    folder, stem, suffix = split_name(annotation.photo.replace("\\", "/"))
    return (folder, f"{stem}.{suffix}", "") if suffix.isdigit() else (folder, stem, suffix)


def _joined(folder: str, stated: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, stated.lstrip("/")))
    return "" if path == "." else path

"""Copy a study's labelled pictures into a new folder for each class."""

import os
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from patchlens.core.data.dataset import ORIGIN_COLUMN
from patchlens.core.data.entries import Entry
from patchlens.core.data.folders.tree import PAGE_OR_BOX
from patchlens.core.data.originals import entries_of, file_of
from patchlens.core.data.sources import list_source
from patchlens.core.errors import InputError
from patchlens.core.progress import track
from patchlens.core.storage.atomic import atomic_folder, unused_path
from patchlens.core.storage.png_files import png_names, save_png
from patchlens.core.storage.tables import save_table
from patchlens.core.study.study import Study
from patchlens.core.text import counted, some_of

TABLE = "pictures.csv"
# The folders give the labels, so a picture that is moved to another one changes its class.
COLUMNS = ("file", ORIGIN_COLUMN, "group", "split", "source", "groups_from")


def copy_into_classes(study: Study, place: Path) -> str:
    """Fill `place` if it is empty, or else a new folder in it. Returns what was done, in words."""
    data, source = study.data, Path(study.project.source)
    rows = np.flatnonzero(data.labels != "")
    if not len(rows):
        raise InputError("No picture has a label yet, so there is nothing to copy.")
    if place.resolve().is_relative_to(source.resolve()):
        raise InputError(
            f"The copies would lie among the originals in {place}. Choose another folder."
        )
    is_taken = os.path.lexists(place) and any(place.iterdir())
    name = Path(study.project.source.removeprefix("demo:")).stem
    folder = unused_path(place / f"{name}-classes") if is_taken else place
    entries = [
        replace(entry, label=str(data.labels[row]))
        for row, entry in zip(rows, entries_of(study.loaded.data.batch[rows]), strict=True)
    ]
    originals = [_whole_file(study.loaded.photos.entry(entry.name)) for entry in entries]
    files = [
        name.removesuffix(".png") + Path(original).suffix if original else name
        for name, original in zip(png_names(entries), originals, strict=True)
    ]
    with atomic_folder(folder) as draft:
        for entry, original, file in track(
            [*zip(entries, originals, files, strict=True)], "Copying"
        ):
            _copy(entry, original, draft / file)
        columns = data.origins, data.groups, data.split, data.names
        groups_from = " ".join(data.group_sources) or "none"
        cells = zip(files, *(each[rows].tolist() for each in columns), strict=True)
        save_table(draft / TABLE, COLUMNS, ((*each, groups_from) for each in cells))

    said = [f"Copied {counted(len(rows), 'picture')} into {folder}, with a folder for each class."]
    if by_model := int(data.is_model_labelled.sum()):
        said.append(f"{TABLE} there marks the {by_model:,} that are model-labelled.")
    if left_out := len(data) - len(rows):
        said.append(f"Not copied, as they are excluded or have no label: {left_out:,}.")
    if misread := _misread(folder, files, entries):
        said.append(
            f"Opened as a source, it gives these classes another name or none: {some_of(misread)}. "
            "Export a table of labels to keep them."
        )
    return " ".join(said)


def _misread(folder: Path, files: list[str], entries: list[Entry]) -> list[str]:
    """The classes that `folder` does not give back, such as "a/b" or "unlabelled"."""
    read = {}
    with suppress(InputError):
        read = {each.name: each.label for each in list_source(folder).entries}
    pairs = zip(files, entries, strict=True)
    return sorted({repr(entry.label) for file, entry in pairs if read.get(file) != entry.label})


def _whole_file(entry: Entry) -> str | None:
    """The file that holds this picture and no other, if there is one."""
    return None if entry.box or PAGE_OR_BOX.search(entry.name) else file_of(entry)


def _copy(entry: Entry, original: str | None, path: Path) -> None:
    """A file is copied byte for byte. A page, an object or a row of an array becomes a PNG file."""
    if original:
        path.parent.mkdir(exist_ok=True)
        try:
            shutil.copyfile(original, path)
        except FileNotFoundError as error:
            raise InputError(f"{original} is no longer there. Open the source again.") from error
    else:
        box = entry.box
        shape = (max(1, round(box.height)), max(1, round(box.width))) if box else None
        save_png(entry.picture.read(box, shape), path)

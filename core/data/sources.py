"""Tell what kind of source a path is, and list its pictures."""

from os import PathLike, fspath
from pathlib import Path

from patchlens.core.data import demos
from patchlens.core.data.entries import Entry, Listing
from patchlens.core.data.files import files_in_folder
from patchlens.core.data.pictures import PictureSet, is_picture
from patchlens.core.data.reading import Reading
from patchlens.core.errors import InputError

Source = str | PathLike[str]


def list_source(source: Source, reading: Reading | None = None) -> Listing:
    if fspath(source).startswith(demos.PREFIX):
        return demos.list_demo(fspath(source))
    listing, pictures = Listing(Path(source).name), PictureSet()
    for file in filter(is_picture, files_in_folder(Path(source), listing)):
        listing.entries.append(
            Entry(file.name, pictures.add(file)[0], file.name.rpartition("/")[0])
        )
    return listing


def no_pictures(listing: Listing) -> InputError:
    return InputError(f"{listing.title} holds no pictures.")

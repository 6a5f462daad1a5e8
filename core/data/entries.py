"""A source as a list of pictures that are not decoded yet."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray
from PIL import Image

from patchlens.core.arrays import Bools, Floats, Shape
from patchlens.core.base.scheme import GroupSource
from patchlens.core.data.dataset import Skipped
from patchlens.core.data.folders.layout import LOOSE, FolderRole
from patchlens.core.data.groups.clues import Clues
from patchlens.core.data.options import Alternative
from patchlens.core.data.pictures.conversion import Converter, as_floats
from patchlens.core.errors import InputError
from patchlens.core.prepare.box import Box
from patchlens.core.prepare.crop import Cropper
from patchlens.core.progress import checkpoint


class Picture(ABC):
    """Pixels on demand. Its methods raise InputError, with the reason, for a damaged picture."""

    __slots__ = ()
    converter: Converter  # shared by the pictures of a source

    @property
    @abstractmethod
    def digest(self) -> int:
        """A checksum of the stored picture, before any crop. It is known after decoding."""

    @abstractmethod
    def shape(self) -> Shape:
        """Height and width when upright."""

    @abstractmethod
    def decoded(self, least: Shape | None) -> Image.Image | NDArray[Any]:
        """The upright picture for `Cropper`. It may be shrunk, but not below the size `least`."""

    def read(self, box: Box | None, shape: Shape | None) -> NDArray[Any]:
        """(H, W) or (H, W, 3), uint8 or float32 in 0..1. Without `shape`, the whole original."""
        return Cropper(self.decoded(None if box else shape)).cut(box, shape)


class Truth(ABC):
    """Where the source marks something in a photo, such as a defect."""

    __slots__ = ()

    @abstractmethod
    def mask(self, shape: Shape) -> Bools:
        """True on the marked pixels. shape : the height and width of the upright photo"""


@dataclass(slots=True)
class Entry:
    """One picture, and what the source says about it."""

    name: str
    picture: Picture
    label: str = ""
    group: str = ""
    split: str = ""
    box: Box | None = None
    ids: tuple[tuple[str, str], ...] = ()  # (column, value) for each group column of a table
    other_ids: tuple[tuple[str, str], ...] = ()  # the same, for other ids such as plant_id
    is_annotated: bool = False  # its box is from an annotation file
    has_row: bool = False  # one of the source's tables lists it
    truth: Truth | None = None
    origin: str = ""  # of its label: a `LabelOrigin`
    role: FolderRole = LOOSE  # what the folders above it mean

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    def original(self) -> Floats:
        """The upright picture at full size: (H, W) or (H, W, 3), float32 in 0..1."""
        return as_floats(self.picture.read(None, None))


@dataclass
class Listing:
    """A source's entries in natural file order. Readers fill it in as they learn more."""

    title: str
    entries: list[Entry] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    group_sources: tuple[GroupSource, ...] = ("table",)  # of the entries' `group` and `ids`
    clues: Clues = field(default_factory=Clues)
    alternatives: list[Alternative] = field(default_factory=list)
    options: set[str] = field(default_factory=set)  # the reading options that apply to the source
    files: list[str] = field(default_factory=list)  # the paths of all files that are used
    excluded: list[str] = field(default_factory=list)  # pictures that a table's rows exclude

    def skip(self, name: str, reason: str) -> None:
        self.skipped.append(Skipped(name, reason))

    def leave_out(self, names: Container[str], reason: str) -> None:
        self.skipped += [Skipped(each.name, reason) for each in self.entries if each.name in names]
        self.entries = [each for each in self.entries if each.name not in names]

    def offer(self, option: str, value: str, meaning: str) -> None:
        """Record another way to read the source, unless it is known already."""
        if not any(known[:2] == (option, value) for known in self.alternatives):
            self.alternatives.append(Alternative(option, value, meaning))


@contextmanager
def refusing(what: str, advice: str) -> Iterator[None]:
    """Turn a library's failure on a damaged file, which may be of any kind, into an InputError."""
    try:
        yield
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(f"{what} does not fit in this computer's memory. Save a part.") from error
    except Exception as error:
        # If the work was cancelled, this raises again, so that no damage is reported.
        checkpoint()
        raise InputError(f"{what} cannot be read ({reason_for(error)}). {advice}") from error


def reason_for(error: Exception) -> str:
    """A library's error message, shortened to fit inside one line."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split())[:160].rstrip(".")

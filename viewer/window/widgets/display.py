"""How pictures are shown in one window: detail, contrast, overlays and thumbnail size."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from PyQt6.QtCore import QObject, QSettings, Qt, pyqtSignal
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QCheckBox, QFormLayout, QSlider, QWidget

from patchlens.core.arrays import DIM, Floats, to_bytes, white_level
from patchlens.core.errors import InputError
from patchlens.viewer.figures.colours import OVERLAY_OPACITY
from patchlens.viewer.figures.panel import Panel, as_rgb, stretched
from patchlens.viewer.window.jobs import Lane
from patchlens.viewer.window.theme import CHECK_BOX_STYLE
from patchlens.viewer.window.widgets.controls import PopUp
from patchlens.viewer.window.widgets.painting import to_image

THUMBNAIL_SIDE, LARGE_SIDE = 256, 1024  # at which originals are read
CACHE_BYTES = 200_000_000


class _Request(NamedTuple):
    read: Callable[[int], Floats]  # a panel's `original`
    side: int
    is_dim: bool  # the working copy is shown dim, so the original must not be brightened


class Look(NamedTuple):
    detail: bool = True  # the original, where it is finer than the working copy
    contrast: bool = True  # stretched for each picture
    opacity: int = OVERLAY_OPACITY  # of overlays, in per cent
    thumbnails: int = 100  # their size, in per cent


class Display(QObject):
    """A child of the window. It reads originals on `lane` when a view first asks for them."""

    changed = pyqtSignal()

    def __init__(self, window: QWidget, lane: Lane) -> None:
        super().__init__(window)
        settings, defaults = QSettings(), Look()._asdict().items()
        self.look = Look(*(settings.value(f"look/{k}", v, type(v)) for k, v in defaults))
        self._lane = lane
        self._originals: dict[_Request, QImage | None] = {}  # None: it cannot be read
        self._wanted: list[_Request] = []
        self.changed.connect(window.update)
        lane.busy_changed.connect(self._read_wanted)

    @classmethod
    def of(cls, widget: QWidget) -> "Display":
        owner: QObject | None = widget.window()
        while owner:
            if found := owner.findChild(cls, options=Qt.FindChildOption.FindDirectChildrenOnly):
                return found
            owner = owner.parent()
        raise LookupError("A picture is shown outside the main window.")

    def set(self, name: str, value: Any) -> None:
        QSettings().setValue(f"look/{name}", value)
        self.look = self.look._replace(**{name: value})
        if name == "contrast":
            self._lane.stop()
            self._originals.clear()
        self.changed.emit()

    def original(self, panel: Panel, side: float) -> QImage | None:
        """The panel's picture in finer detail, for `side` screen pixels, once it has been read."""
        if not (self.look.detail and panel.original) or side <= max(panel.pixels.shape[:2]):
            return None
        small = _Request(panel.original, THUMBNAIL_SIDE, bool(panel.pixels.max() <= 255 * DIM))
        key = small if side <= THUMBNAIL_SIDE else small._replace(side=LARGE_SIDE)
        if key not in self._originals and key not in self._wanted:
            self._wanted.append(key)
            self._read_wanted()
        return self._originals.get(key) or self._originals.get(small)

    def working_copy(self, panel: Panel) -> QImage:
        is_stretched = self.look.contrast and panel.is_picture
        return to_image(stretched(panel.pixels) if is_stretched else panel.pixels)

    def _read_wanted(self) -> None:
        if self._wanted and self._lane.progress is None:
            # The newest first: the older ones may have scrolled away.
            batch, self._wanted = self._wanted[:-9:-1], []
            keys, look = [key for key in batch if key not in self._originals], self.look
            self._lane.replace(
                "Reading originals", lambda: {key: _read(key, look) for key in keys}, self._on_read
            )

    def _on_read(self, images: dict[_Request, QImage | None]) -> None:
        self._originals |= images
        held = sum(each.sizeInBytes() for each in self._originals.values() if each)
        while held > CACHE_BYTES:
            oldest = self._originals.pop(next(iter(self._originals)))
            held -= oldest.sizeInBytes() if oldest else 0
        self.changed.emit()


def _read(request: _Request, look: Look) -> QImage | None:
    try:
        picture = request.read(request.side)
    except InputError:  # the file has gone since it was loaded; the working copy stands in
        return None
    pixels = as_rgb(to_bytes(picture, 1.0 if request.is_dim else white_level(picture)))
    return to_image(stretched(pixels) if look.contrast else pixels)


class DisplayForm(PopUp):
    """The pop-up in which a person changes the look."""

    def __init__(self, window: QWidget, display: Display) -> None:
        super().__init__(window)
        form, look = QFormLayout(self), display.look._asdict()
        self.boxes = {
            "detail": QCheckBox("Originals, not the working copies that the model sees"),
            "contrast": QCheckBox("Stretch each picture's contrast"),
        }
        for name, box in self.boxes.items():
            box.setStyleSheet(CHECK_BOX_STYLE)
            box.setChecked(look[name])
            box.toggled.connect(partial(display.set, name))
            form.addRow(box)
        self.sliders = {}
        for name, label, low, high in (
            ("opacity", "Overlay opacity", 0, 100),
            ("thumbnails", "Thumbnail size", 50, 200),
        ):
            slider = self.sliders[name] = QSlider(Qt.Orientation.Horizontal)
            slider.setRange(low, high)
            slider.setSingleStep(10)
            slider.setValue(look[name])
            slider.valueChanged.connect(partial(display.set, name))
            form.addRow(label, slider)
        self.boxes["detail"].setFocus()

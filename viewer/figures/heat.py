"""Heat maps: where a part differs from the good ones, on one scale for all pictures."""

from collections import Counter
from math import ceil
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from patchlens.core.arrays import Floats, Shape
from patchlens.core.base.batch import Batch
from patchlens.core.decisions.deciding import DecisionBatch
from patchlens.core.decisions.model import Model
from patchlens.core.errors import InputError
from patchlens.core.results.assessment import Assessment
from patchlens.core.results.parts import Parts
from patchlens.core.storage.atomic import atomic_write, check_writable
from patchlens.core.storage.png_files import png_path
from patchlens.viewer.figures.colours import ORANGE, YELLOW, Bytes, rgb

# The heat at which the tint starts, and at which it is strongest. A good part seldom passes 1.
CALM, HOT = 0.8, 2.0
MOST_OPAQUE = 0.7
SHORTEST_SIDE = 256  # a picture whose sides are both shorter is enlarged
SOFTWARE = "patchlens heat map"


def heat_overlay(heat: Floats, shape: Shape) -> Bytes:
    """(H, W, 4) RGBA to lay over a picture: clear up to CALM, then from yellow to orange."""
    smooth = Image.fromarray(heat.astype(np.float32)).resize(shape[::-1], Image.Resampling.BILINEAR)
    strength = np.interp(np.asarray(smooth), (CALM, HOT), (0, 1))[..., None]
    colour = (1 - strength) * rgb(YELLOW) + strength * rgb(ORANGE)
    return np.dstack([colour, 255 * MOST_OPAQUE * strength**0.75]).round().astype(np.uint8)


class MapWriter:
    """Writes each picture under its heat map. It replaces no file but an earlier map."""

    def __init__(self, model: Model, folder: Path, inputs: list[str]) -> None:
        if not model.finds_defects:
            raise InputError("Only a model of the method anomaly has heat maps. Leave out --maps.")
        for each in inputs:
            if folder.resolve().is_relative_to(Path(each).expanduser().resolve()):
                raise InputError(
                    f"{folder} is part of the input. Write the maps to another folder."
                )
        self._folder, self._inputs = folder, {Path(each).expanduser().resolve() for each in inputs}
        self._parts = Parts.of(Assessment(model))
        self._taken: Counter[str] = Counter()

    def write(self, batch: DecisionBatch) -> None:
        for row, heat in enumerate(batch.heat):
            path = self._folder / png_path(batch.decisions[row].name, self._taken)
            self._make_room(path)
            image = self._picture(batch.pictures[row])
            image.alpha_composite(Image.fromarray(heat_overlay(heat, image.size[::-1])))
            text = PngInfo()
            text.add_text("Software", SOFTWARE)
            with atomic_write(path) as file:
                image.convert("RGB").save(file, "PNG", pnginfo=text, compress_level=3)

    def _picture(self, picture: Batch) -> Image.Image:
        image = Image.fromarray(self._parts.picture_of(picture)).convert("RGBA")
        times = ceil(SHORTEST_SIDE / max(image.size))
        return image.resize((times * image.width, times * image.height))

    def _make_room(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make {path.parent}: {error.strerror}.") from error
        check_writable(path)
        is_input = not self._inputs.isdisjoint([path.resolve(), *path.resolve().parents])
        if is_input or (path.exists() and not _is_map(path)):
            raise InputError(f"{path} is kept as it is. Write the maps to another folder.")


def _is_map(path: Path) -> bool:
    try:
        with Image.open(path) as image:
            return image.info.get("Software") == SOFTWARE
    except OSError:
        return False

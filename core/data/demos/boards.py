"""Generated pictures of small circuit boards: many good ones, and a few with one defect each."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from patchlens.core.arrays import Bools, Shape, Strings
from patchlens.core.data.entries import Truth
from patchlens.core.data.vocabulary import GOOD

HEIGHT, WIDTH = 240, 320
FINE = 2  # boards are drawn this many times larger, and shrunk to smooth their edges
TRAIN, TEST_GOOD, EACH_DEFECT = 24, 16, 2
DEFECTS = ("missing", "misplaced", "scratch", "solder")

BENCH, BOARD, TRACK, PAD, TIN = "#26282C", "#14603C", "#2F8C58", "#C9A552", "#C8CCD0"
CHIP, CAPACITOR, PRINT = "#1B1C20", "#B0824E", "#DDE6DC"
PIN_ROWS = range(84, 160, 12)
# The x and y of each small component's middle.
COMPONENTS = [(x, y) for x in (62, 258) for y in (72, 104, 136, 168)] + [(136, 42), (184, 42)]


@dataclass(frozen=True, eq=False)
class DrawnTruth(Truth):
    marked: Bools

    def mask(self, shape: Shape) -> Bools:
        return self.marked


@cache
def make_boards() -> tuple[NDArray[np.uint8], Strings, Strings, list[DrawnTruth | None]]:
    """Images (N, 240, 320, 3), labels, split, and where each defect is."""
    labels = [GOOD] * (TRAIN + TEST_GOOD) + [each for each in DEFECTS for _ in range(EACH_DEFECT)]
    rng = np.random.default_rng(0)
    images, truths = np.empty((len(labels), HEIGHT, WIDTH, 3), np.uint8), []
    for row, label in enumerate(labels):
        # The same seed draws the same board with and without its defect.
        board = _board(label, row)
        levels = rng.uniform(0.95, 1.05) * board.astype(np.float32)
        noise = 2 * rng.standard_normal((HEIGHT, WIDTH, 1), np.float32)
        images[row] = (levels + noise).clip(0, 255)
        is_good = label == GOOD
        truths.append(None if is_good else DrawnTruth((board != _board(GOOD, row)).any(axis=2)))
    images.flags.writeable = False  # every call gives the same array
    split = np.where(np.arange(len(labels)) < TRAIN, "train", "test")
    return images, np.array(labels), split, truths


class _Pen:
    """Draws in a board's own pixels, on a picture in which the board lies a little off centre."""

    def __init__(self, offset: tuple[float, float]) -> None:
        self.image = Image.new("RGB", (FINE * WIDTH, FINE * HEIGHT), BENCH)
        self._draw, self._offset = ImageDraw.Draw(self.image), offset

    def box(
        self, x: float, y: float, width: float, height: float, colour: str, radius: float = 1
    ) -> None:
        """x, y : its middle"""
        corners = self._placed((x - width / 2, y - height / 2), (x + width / 2, y + height / 2))
        self._draw.rounded_rectangle(corners, round(FINE * radius), colour)

    def disc(self, x: float, y: float, radius: float, colour: str) -> None:
        self._draw.ellipse(self._placed((x - radius, y - radius), (x + radius, y + radius)), colour)

    def line(self, colour: str, width: int, *points: tuple[float, float]) -> None:
        self._draw.line(self._placed(*points), colour, FINE * width, joint="curve")

    def _placed(self, *points: tuple[float, float]) -> list[int]:
        placed: list[int] = (
            np.rint(FINE * np.add(points, self._offset)).astype(int).ravel().tolist()
        )
        return placed


def _board(defect: str, seed: int) -> NDArray[np.uint8]:
    rng = np.random.default_rng(seed)
    pen = _Pen(tuple(rng.uniform(-1, 1, 2)))
    _bare_board(pen)
    _chip(pen)
    places = np.add(COMPONENTS, rng.uniform(-0.6, 0.6, (len(COMPONENTS), 2)))
    chosen = int(rng.integers(len(places)))
    if defect == "misplaced":
        places[chosen] += 4, 11
    for index, (x, y) in enumerate(places.tolist()):
        if (defect, index) != ("missing", chosen):
            pen.box(x, y, 28, 12, TIN)
            pen.box(x, y, 18, 12, CAPACITOR if index % 3 else CHIP, radius=0)
    if defect == "scratch":
        start = rng.uniform((70, 178), (190, 190))
        pen.line(PAD, 2, *(start + rng.uniform((6, -1), (12, 5), (6, 2)).cumsum(axis=0)))
    if defect == "solder":
        pen.disc(rng.choice([124, 196]), rng.choice(PIN_ROWS[:-1]) + 6, 7, TIN)
    return np.asarray(pen.image.reduce(FINE))


def _bare_board(pen: _Pen) -> None:
    pen.box(160, 120, 296, 216, BOARD, radius=12)
    for x, y in (30, 30), (290, 30), (30, 210), (290, 210):
        pen.disc(x, y, 10, PAD)
        pen.disc(x, y, 6, BENCH)
    for side in -1, 1:
        for pin, y in zip(PIN_ROWS[::2], (72, 104, 136, 168), strict=True):
            bends = (36, pin), (54, pin), (66, y), (90, y)
            pen.line(TRACK, 3, *((160 + side * out, down) for out, down in bends))
        pen.line(TRACK, 3, (160 + side * 12, 42), (160 + side * 12, 80))
        pen.line(
            TRACK, 5, *((160 + side * out, y) for out, y in ((126, 60), (126, 180), (96, 210)))
        )
    for x in range(100, 221, 15):
        pen.line(
            TRACK, 3, (x, 210), (x, 192), (160 + (x - 160) / 3, 172), (160 + (x - 160) / 3, 160)
        )
        pen.box(x, 216, 9, 20, PAD)
    for x, y in COMPONENTS:
        pen.line(PRINT, 1, (x - 20, y + 10), (x - 20, y - 10), (x + 20, y - 10), (x + 20, y + 10))
        for side in -1, 1:
            pen.box(x + side * 12, y, 10, 14, PAD)


def _chip(pen: _Pen) -> None:
    for y in PIN_ROWS:
        pen.box(160, y, 84, 5, TIN)
    pen.box(160, 120, 58, 90, CHIP, radius=3)
    pen.disc(141, 85, 3, "#4A4C52")

"""Redraw the manual's pictures from the demos: `python -m tests.make_screenshots [NAME ...]`.

It needs a display, or Xvfb, and the pretrained network's weights.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageQt
from PyQt6.QtCore import QSettings, Qt
from PyQt6.QtTest import QTest

from patchlens.core import load_dataset
from patchlens.core.data.demos.parts import MARK
from patchlens.viewer.cli.main import main
from patchlens.viewer.window.advice import LOOKS_AHEAD
from patchlens.viewer.window.export.dialog import ExportDialog
from patchlens.viewer.window.theme import apply_theme
from tests.benchmarks.bench_window import fresh_user
from tests.pictures import write_folder

DOCS = Path(__file__).parent.parent / "docs"
PICTURES = DOCS / "pictures"


def shot(user, widget=None):
    user.wait()
    user.wait_until(user.window.activity.isHidden)
    return ImageQt.fromqpixmap((widget or user.window).grab()).convert("RGB")


def write(data, rows, paths):
    """A demo's pictures as files, as a person would have them."""
    for row, path in zip(rows, paths, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.rint(data.images[row] * 255).astype(np.uint8)).save(path)


def regions(user, scratch):
    page = user.open("demo:clothes", "Regions")
    for _ in range(2):
        user.press(Qt.Key.Key_Right, on=page)
    return shot(user)


def slider(user, scratch):
    page = user.open("demo:faces", "Smoothing")
    user.click_tab(page.tabs, "Error against γ")
    frames = []
    for stop in range(0, page.control.slider.maximum() + 1, 3):
        page.control.slider.setValue(stop)
        frames.append(shot(user))
    # One palette, so that only what changes is stored with each frame.
    palette = frames[len(frames) // 2].quantize(192, Image.Quantize.MAXCOVERAGE)
    frames = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    first, *rest = frames + frames[-2:0:-3]
    first.save(PICTURES / "slider.gif", save_all=True, append_images=rest, duration=160, loop=0)


def textures(user, scratch):
    page = user.open("demo:textures", "Regions")
    user.click(page.bar.features.buttons["dinov2"])
    user.click_tile(page.gallery, page.gallery.keys[2])
    return shot(user)


def data(user, scratch):
    folder, clothes = scratch / "wardrobe", load_dataset("demo:clothes")
    rows = np.arange(0, len(clothes), 10)
    write(clothes, rows, [folder / clothes.labels[row] / f"IMG_{row // 10}.png" for row in rows])
    (folder / "coat" / "IMG_999.png").touch()
    user.open(folder, "Data")
    return shot(user)


def cell(lobes, rng):
    """A stained cell whose nucleus has so many lobes."""
    points = np.add.outer(1j * np.linspace(-1, 1, 64), np.linspace(-1, 1, 64))
    points = (points - rng.normal(0, 0.05)) * rng.uniform(0.9, 1.15) * np.exp(7j * rng.random())
    centres = 0.33 * np.exp(2j * np.pi * np.arange(lobes) / lobes) if lobes > 1 else np.zeros(1)
    centres = centres + rng.normal(0, 0.03, lobes)
    nucleus = abs(points[..., None] - centres).min(axis=2) - 0.42 / lobes**0.55
    picture = np.full((64, 64, 3), (0.96, 0.93, 0.86))
    for distance, colour in (abs(points) - 0.75, (0.87, 0.68, 0.76)), (nucleus, (0.36, 0.16, 0.5)):
        cover = np.clip(0.5 - 14 * distance, 0, 1)[..., None]
        picture += cover * (colour + rng.normal(0, 0.03, 3) - picture)
    return (picture + rng.normal(0, 0.025, (64, 64, 1))).clip(0, 1)


def labelling(user, scratch):
    rng, names = np.random.default_rng(0), ("round", "two lobes", "three lobes")
    kinds = rng.choice(3, 90, p=(0.2, 0.2, 0.6))
    cells = [cell(kind + 1, rng) for kind in kinds]
    page = user.open(write_folder(scratch / "cells", cells, [""] * len(cells)))
    view = page.labelling
    for _ in range(18):
        user.type(view.classes.name, names[kinds[view.questions.grid.current]])
    user.click_tab(page.parts, "Suggested")
    user.click_tile(view.suggested.grid, view.suggested.grid.keys[6])
    user.press(Qt.Key.Key_Return, Qt.KeyboardModifier.ShiftModifier)
    return shot(user)


def mistake(user, scratch):
    page = user.open("demo:clothes", "Regions")
    user.click_tile(page.lists.strip, page.lists.strip.keys[2])
    user.click_tab(page.tabs, "Why this class")
    return shot(user)


def export(user, scratch):
    user.open("demo:faces", "Smoothing")
    user.click(user.window.export_button)
    dialog = user.window.findChild(ExportDialog)
    QTest.qWait(1000)  # the preview is drawn again once the dialog has its size
    user.wait_until(dialog.activity.isHidden)
    picture = shot(user, dialog)
    user.click(dialog.close_button)
    user.window.activateWindow()
    return picture


def predict(user, scratch):
    folder, clothes = scratch / "new", load_dataset("demo:clothes")
    rows = np.flatnonzero(clothes.split == "test")[::20]
    write(clothes, rows, [folder / f"IMG_{number}.png" for number in range(len(rows))])
    write(load_dataset("demo:textures"), [0], [folder / "IMG_20.png"])
    user.open("demo:clothes", "Regions")
    page = user.go_to("Predict")
    user.choose(user.window.header.name, "Automatic")
    user.drop(folder)
    user.press(Qt.Key.Key_Down, on=page.decisions.table)
    return shot(user)


def parts(user, scratch):
    page = user.open("demo:parts", "Smoothing")
    user.click_tab(page.tabs, "Evidence")
    user.click_tile(page.lists.strip, page.lists.strip.keys[0])
    user.click(user.window.header.pin)
    user.click(page.bar.brush.toggle)
    top, left, height, width = MARK
    rows, cols = range(top + 1, top + height - 1), (left + 1, left + width - 2)
    user.drag_pixels(page.discriminant, *((row, col) for row in rows for col in cols))
    user.click(page.bar.brush.toggle)
    return shot(user)


def defects(user, scratch):
    user.window.resize(1280, 800)
    user.open("demo:defects", "Regions")
    # The boards' noise would make a large file.
    return shot(user).quantize(256, Image.Quantize.MAXCOVERAGE, 20, dither=Image.Dither.NONE)


def figure(user, scratch):
    flags = ["--prototypes", "1-6", "--dpi", "150", "-o", str(PICTURES / "figure.png")]
    main(["figure", "regions", "demo:clothes", *flags])


def report(user, scratch):
    flags = ["--n-prototypes", "3", "--compare", "single", "-o", str(DOCS / "demo-report.html")]
    main(["report", "demo:clothes", *flags])


if __name__ == "__main__":
    screens = regions, slider, textures, data, labelling, mistake, export, predict, parts, defects
    for draw in *screens, figure, report:
        if sys.argv[1:] and draw.__name__ not in sys.argv[1:]:
            continue
        with TemporaryDirectory() as scratch:
            user = fresh_user(scratch)
            QSettings().setValue(LOOKS_AHEAD, False)  # its offer would come and go
            user.window.activateWindow()  # without a window manager, it would get no keys
            apply_theme("light")
            if picture := draw(user, Path(scratch)):
                picture.save(PICTURES / f"{draw.__name__}.png", optimize=True)
            user.session.jobs.close()
            user.window.hide()

"""Redraw the manual's pictures from the demos: `python -m tests.make_screenshots`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageQt
from PyQt6.QtCore import Qt

from patchlens.core.data.parts import MARK
from patchlens.viewer.window.theme import apply_theme
from tests.benchmarks.bench_window import fresh_user

PICTURES = Path(__file__).parent.parent / "docs" / "pictures"


def shot(user):
    user.wait()
    user.wait_until(user.window.activity.isHidden)
    return ImageQt.fromqpixmap(user.window.grab()).convert("RGB")


def regions(user):
    page = user.open("demo:clothes", "Regions")
    for _ in range(2):
        user.press(Qt.Key.Key_Right, on=page)
    shot(user).save(PICTURES / "regions.png", optimize=True)


def slider(user):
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


def parts(user):
    page = user.open("demo:parts", "Smoothing")
    user.click_tab(page.tabs, "Evidence")
    user.type(page.control.box, "1")
    user.click_tile(page.lists.strip, page.lists.strip.keys[0])
    user.click(user.window.header.pin)
    user.click(page.bar.brush.toggle)
    top, left, height, width = MARK
    rows, cols = range(top + 1, top + height - 1), (left + 1, left + width - 2)
    user.drag_pixels(page.discriminant, *((row, col) for row in rows for col in cols))
    user.click(page.bar.brush.toggle)
    shot(user).save(PICTURES / "parts.png", optimize=True)


if __name__ == "__main__":
    PICTURES.mkdir(exist_ok=True)
    with TemporaryDirectory() as scratch:
        user = fresh_user(scratch)
        user.window.activateWindow()  # without a window manager, it would get no keys
        apply_theme("light")
        for draw in regions, slider, parts:
            draw(user)
        user.session.jobs.close()

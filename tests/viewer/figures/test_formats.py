"""The written files are read back."""

import base64
import io
import os
import re
import subprocess
import sys
import zlib
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from PIL import Image

from patchlens.viewer.figures.drawing.rendering import animation, remarks, still
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.panel import Outline, Panel, Strokes
from patchlens.viewer.figures.sheet import Gallery, Sheet
from tests.viewer.figures.paper import ODD_NAMES, drawn

SVG = "{http://www.w3.org/2000/svg}"
ROWS, COLS, REGION = 7, 5, (1, 2, 4, 2)
# Every pixel has a colour of its own, which tells its row and column.
PIXELS = np.dstack([*np.indices((ROWS, COLS)) * 20, np.full((ROWS, COLS), 201)]).astype(np.uint8)


def written(form, *outlines, dpi=150, title="", strokes=()):
    sheet = Sheet(title, {"one": Panel(PIXELS, outlines=outlines, strokes=strokes)})
    layout = Layout(83.3, dpi=dpi)
    return still(drawn(sheet, layout), layout, form)


def dots(png):
    return np.asarray(Image.open(io.BytesIO(png)))


@pytest.mark.parametrize("dpi", [97, 211])
def test_png_pixels_are_sharp_and_rectangles_lie_on_their_borders(dpi):
    plain = dots(written("png", dpi=dpi))
    # Where each pixel lies, by its colour. The frame covers a little of the outer ones.
    down, across = np.nonzero(
        (plain[..., None, :] == PIXELS[1:5, 2:4].reshape(-1, 3)).all(3).any(2)
    )
    top, bottom, left, right = down.min(), down.max() + 1, across.min(), across.max() + 1
    inside = plain[top:bottom, left:right]
    assert len(np.unique(inside.reshape(-1, 3), axis=0)) == 8
    assert (inside[[0, -1], [0, -1]] == PIXELS[[1, 4], [2, 3]]).all()

    marked = dots(written("png", Outline(*REGION, "#FFFFFF"), dpi=dpi))
    changed = (marked != plain).any(axis=2)
    for line, start, stop in (
        (changed[(top + bottom) // 2], left, right),
        (changed[:, (left + right) // 2], top, bottom),
    ):
        first, second = np.split(np.flatnonzero(line) + 0.5, 2)
        assert (first.mean(), second.mean()) == pytest.approx((start, stop), abs=1)


def test_png_has_the_size_that_was_asked_for():
    picture = Image.open(io.BytesIO(written("png", dpi=254)))
    assert picture.width == 833
    assert picture.info["dpi"] == pytest.approx((254, 254))


def numbers(text):
    return np.array(re.findall(r"-?\d+\.?\d*", text), float)


def test_svg_rectangles_lie_on_the_borders_of_upright_sharp_pixels():
    root = ElementTree.fromstring(written("svg", Outline(*REGION, "#ABCDEF")))
    [image] = root.iter(f"{SVG}image")
    link = image.get("{http://www.w3.org/1999/xlink}href")
    embedded = dots(base64.b64decode(link.split(",")[1]))[..., :3]
    block = len(embedded) // ROWS
    across, _, _, down, left, top = numbers(image.get("transform"))
    assert np.array_equal(embedded[:: int(np.sign(down))], PIXELS.repeat(block, 0).repeat(block, 1))
    top = min(top, top + down * len(embedded))
    [path] = [each for each in root.iter(f"{SVG}path") if "#abcdef" in each.get("style", "")]
    corners = (numbers(path.get("d")).reshape(-1, 2) - (left, top)) / np.abs([across, down]) / block
    assert corners[:4] == pytest.approx(np.array([(2, 1), (4, 1), (4, 5), (2, 5)]), abs=1e-3)


def streams(pdf):
    found = re.findall(rb"stream\n(.*?)\nendstream", pdf, re.DOTALL)
    return [zlib.decompress(each).decode("latin-1") for each in found]


def test_pdf_rectangles_lie_on_pixel_borders():
    pdf = written("pdf", Outline(*REGION, "#ABCDEF"))
    [page] = [" ".join(each.split()) for each in streams(pdf) if "/I1 Do" in " ".join(each.split())]
    left, bottom, width, _, _, height = numbers(page.split("/I1 Do")[0])[[-8, -7, -6, -5, -4, -3]]
    last = re.findall(r"((?:[\d.]+ [\d.]+ [ml] ){4})[\d. ]+l S", page)[-1]
    corners = (numbers(last).reshape(-1, 2) - (left, bottom)) / (width, abs(height)) * (COLS, ROWS)
    assert corners == pytest.approx(np.array([(2, 6), (4, 6), (4, 2), (2, 2)]), abs=1e-3)
    assert b"/Interpolate true" not in pdf


@pytest.mark.parametrize("name", [*ODD_NAMES[:2], "$\\alpha$ 日本語", "a\U0010fffdb"])
def test_svg_text_is_text_as_typed(name):
    root = ElementTree.fromstring(written("svg", title=name))
    assert [each.text for each in root.iter(f"{SVG}text")] == [name]


def test_pdf_text_is_in_an_embedded_font_with_its_letters():
    pdf = written("pdf", title="$ß$ <b>")
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    [letters] = [each for each in streams(pdf) if "beginbfrange" in each]
    assert all(f"<{ord(each):04x}>" in letters for each in "$ß<b>")


def test_control_characters_and_broken_names_leave_a_valid_svg():
    root = ElementTree.fromstring(written("svg", title="a\x00b\nc\udcff"))
    assert [each.text for each in root.iter(f"{SVG}text")] == ["a\ufffdb c\ufffd"]


@pytest.mark.filterwarnings("error")
def test_letters_without_a_font_are_named(monkeypatch):
    monkeypatch.setattr("patchlens.viewer.figures.drawing.fonts._installed", list)
    assert "has \U00012000," in remarks(drawn(Sheet("größer \U00012000", {}), Layout()), Layout())
    assert remarks(drawn(Sheet("größer γ ▲", {}), Layout()), Layout()) == ""


@pytest.mark.parametrize("form", ["png", "svg", "pdf"])
def test_bytes_repeat_whatever_the_time_and_the_persons_style(form, monkeypatch):
    strokes = (
        Strokes(np.array([[0, 0, 3, 3.0]]), "#000000", 1),
        Strokes(np.empty((0, 4)), "#000000", 1),
    )
    first = written(form, title="same", strokes=strokes)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with matplotlib.rc_context({"figure.facecolor": "red", "savefig.bbox": "tight"}):
        assert written(form, title="same", strokes=strokes) == first


def test_gif_has_a_frame_for_each_sheet_on_white_paper():
    greys = [np.full((4, 4, 3), level, np.uint8) for level in (0, 80, 160)]
    sheets = [Sheet("", {"one": Gallery([("", [Panel(grey)])])}) for grey in greys]
    gif = Image.open(io.BytesIO(animation(sheets, Layout(60))))
    assert gif.n_frames == 3
    for place, level in enumerate((0, 80, 160)):
        gif.seek(place)
        frame = np.asarray(gif.convert("RGB")).astype(int)
        assert np.abs(frame[40, 40] - level).max() <= 8
        assert frame[0, -1].tolist() == [255, 255, 255]


def test_a_notebooks_backend_that_is_not_installed_stops_nothing():
    code = "import os, patchlens.viewer.figures.drawing.rendering; print(os.environ['MPLBACKEND'])"
    backend = "module://matplotlib_inline.backend_inline"
    environment = os.environ | {"MPLBACKEND": backend}
    said = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert said.strip() == backend

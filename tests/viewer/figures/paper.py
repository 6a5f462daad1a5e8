"""What the tests of figures share: odd names, and a check of the ink that matplotlib lays down."""

from dataclasses import replace

import numpy as np
from matplotlib.textpath import TextPath

from patchlens.core.study.project import Project
from patchlens.core.study.study import open_study
from patchlens.viewer.figures.drawing.fonts import font_for
from patchlens.viewer.figures.drawing.marks import Label, Pixels
from patchlens.viewer.figures.drawing.rendering import page_of, styled
from tests.pictures import patterned

ODD_NAMES = ["_cost $5 & $6", "<b>größer", "=1+1, or a name that is far longer than any thumbnail"]
_outlines = {}


def study_of(folder, names, each=6, **changes):
    images, labels = patterned(len(names), each, noise=0.9)
    codes = np.unique(labels, return_inverse=True)[1]
    np.savez(folder / "set.npz", images=images, labels=np.array(names)[codes])
    project = Project(str(folder / "set.npz")).with_settings("similarity", pool_size=12)
    return open_study(replace(project, **changes))


def ink_of(x, y, label):
    """(left, top, right, bottom) of the letters' own outlines."""
    if (key := (label.text, label.bold)) not in _outlines:
        plain = label.text.replace("$", r"\$")
        points = TextPath((0, 0), plain, prop=font_for(label.text, 1, label.bold)).vertices
        _outlines[key] = *points.min(axis=0), *points.max(axis=0)
    left, low, right, high = np.multiply(_outlines[key], label.size)
    shift = {"left": 0, "center": (left + right) / 2, "right": right}[label.align]
    left, right = left - shift, right - shift
    if label.turned:
        return x - high, y - right, x - low, y - left
    return x + left, y - high, x + right, y - low


def assert_tidy(sheet, layout):
    """No text or picture leaves the page or touches another, but for text inside a picture."""
    page = page_of(sheet, layout)
    boxes, what = [], []
    with styled():
        for x, y, mark in page.marks():
            if isinstance(mark, Label) and mark.text.strip():
                boxes.append(ink_of(x, y, mark))
                what.append(mark.text)
            elif isinstance(mark, Pixels):
                boxes.append((x, y, x + mark.width, y + mark.height))
                what.append(None)
    starts, ends = np.hsplit(np.array(boxes), 2)
    outside = ((starts < 0) | (ends > (page.width, page.height))).any(axis=1)
    assert not outside.any(), [what[each] for each in np.flatnonzero(outside)]
    meets = ((starts[:, None] < ends - 1e-6) & (starts < ends[:, None] - 1e-6)).all(axis=2)
    for one, other in np.argwhere(np.triu(meets, 1)):
        inside = (starts[one] <= starts[other]).all() and (ends[other] <= ends[one]).all()
        assert what[one] is None, (what[one], what[other])
        assert what[other] is not None, "two pictures overlap"
        assert inside, what[other]
    return page


def text_of(page):
    """All its letters in the order of drawing, without the spaces at which lines may break."""
    text = "".join(mark.text for _, _, mark in page.marks() if isinstance(mark, Label))
    return text.replace(" ", "")

"""What the tests of figures share: odd names, and a check of the ink that matplotlib lays down."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
from matplotlib.image import AxesImage
from matplotlib.text import Text

from patchlens.core.study.project import Project
from patchlens.core.study.study import open_study
from patchlens.viewer.figures.drawing.rendering import figure_of, page_of, styled
from tests.pictures import patterned

ODD_NAMES = ["_cost $5 & $6", "<b>größer", "=1+1, or a name that is far longer than any thumbnail"]


def study_of(folder, names, each=6, **changes):
    images, labels = patterned(len(names), each, noise=0.9)
    codes = np.unique(labels, return_inverse=True)[1]
    np.savez(folder / "set.npz", images=images, labels=np.array(names)[codes])
    project = Project(str(folder / "set.npz")).with_settings("similarity", pool_size=12)
    return open_study(replace(project, **changes))


def drawn(sheet, layout):
    return figure_of(page_of(sheet, layout))


def texts_in(figure):
    """Those that matplotlib really draws, as it lays them out."""
    texts = []
    with styled(), patch.object(Text, "draw", lambda text, _: texts.append(text)):
        figure.draw_without_rendering()
    return [
        t for t in texts if t.get_visible() and t.get_text().strip() and not t.get_path_effects()
    ]


def assert_tidy(sheet, layout):
    """No text, picture or plot leaves the page or touches another, but for text inside one."""
    figure = drawn(sheet, layout)
    figure.set_dpi(720)
    for image in figure.findobj(AxesImage):
        image.set_visible(False)  # slow at this resolution, and no wider than its Axes
    texts = texts_in(figure)
    areas = [each for axes in figure.axes for each in ([axes] if axes.axison else axes.images)]
    with styled():
        boxes = [each.get_window_extent().padded(-6).extents for each in (*areas, *texts)]
    what = [None] * len(areas) + [text.get_text() for text in texts]
    starts, ends = np.hsplit(np.array(boxes), 2)
    outside = ((starts < 0) | (ends > figure.bbox.size)).any(axis=1)
    assert not outside.any(), [what[each] for each in np.flatnonzero(outside)]
    meets = ((starts[:, None] < ends) & (starts < ends[:, None])).all(axis=2)
    for one, other in np.argwhere(np.triu(meets, 1)):
        inside = (starts[one] - 6 <= starts[other]).all() and (ends[other] <= ends[one] + 6).all()
        assert what[one] is None, (what[one], what[other])
        assert what[other] is not None, "two pictures or plots overlap"
        assert inside, what[other]
    return figure


def text_of(figure):
    """All its letters, without the spaces at which lines may break."""
    return "".join(text.get_text() for text in texts_in(figure)).replace(" ", "").replace("\n", "")


def millimetres(figure):
    return figure.get_size_inches() * 25.4

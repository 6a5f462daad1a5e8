"""A person's own panels, words, limits and inks."""

from functools import cache

import numpy as np
import pytest
from matplotlib.collections import PolyCollection

from patchlens.core.errors import InputError
from patchlens.core.study.project import Project
from patchlens.core.study.study import open_study
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.choices import items, list_text
from patchlens.viewer.figures.drawing.rendering import bitmap
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.numbers import arrays_of
from patchlens.viewer.figures.registry import KINDS
from patchlens.viewer.figures.writing import Draft
from tests.pictures import write_folder
from tests.viewer.figures.paper import study_of, text_of

QUICK = {"methods": "svm", "repeats": 2, "sizes": "8", "draws": 2, "per_class": 2, "gammas": "1"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return study_of(tmp_path_factory.mktemp("set"), ["Q10", "Q2", "Q=1"], each=12)


@cache
def draft_of(study, name):
    """It keeps its result for as long as the choices allow, as in the export dialog."""
    return Draft(study, KINDS[name], None)


def figure_of(study, name, choices=None, **layout):
    chosen = KINDS[name].choose(QUICK | (choices or {}))
    return draft_of(study, name).figure(chosen, Layout(**layout))


@pytest.mark.parametrize("panels", ["errors", "b"])
def test_one_panel_alone_has_its_title_and_limits_and_no_footnote(study, panels):
    layout = {"panel_titles": "errors=Mine", "y_limits": "5:60", "x_limits": "b=:10"}
    figure = figure_of(study, "discriminant", panels=panels, caption="hidden", **layout)
    [axes] = figure.axes
    assert (axes.get_xlim(), axes.get_ylim()) == ((0, 10), (5, 60))
    assert [text.get_text() for text in figure.texts] == ["Mine"]


@pytest.mark.parametrize(
    "name", [each for each in KINDS if each not in ("model", "decision", "pinned", "defects")]
)
def test_a_renamed_class_keeps_its_old_name_nowhere(study, name):
    assert "Q" not in text_of(figure_of(study, name, class_names="Q10=x,Q2=y,Q=1=z"))


def test_a_persons_words_change_no_key(study):
    kind = KINDS["prototype"]
    draft = Draft(study, kind, choices := kind.choices())
    own = Layout(class_names="Q10=x", panel_titles="criterion=Mine")
    assert arrays_of(draft.numbers(choices, own)).keys() == arrays_of(draft.sheet(choices)).keys()


@pytest.mark.parametrize("name", ["classes", "regions", "confusion", "discriminant"])
def test_classes_stand_in_natural_order(study, name):
    choices = {"classes": "all"} if name == "discriminant" else {}
    text = text_of(figure_of(study, name, choices, caption="hidden"))
    assert text.rindex("Q2") < text.rindex("Q10")


def test_numbers_and_bands_can_be_hidden(study):
    def count(name, find, **layout):
        return sum(len(find(axes)) for axes in figure_of(study, name, **layout).axes)

    def texts(axes):
        return axes.texts

    def bands(axes):
        return axes.findobj(PolyCollection)

    assert count("prototype", texts) > count("prototype", texts, numbers="hidden") == 0
    assert count("regions", texts, numbers="shown") > count("regions", texts) == 0
    assert count("learning-curves", bands) > count("learning-curves", bands, bands="hidden") == 0


@pytest.mark.parametrize("name", ["prototype", "mistakes", "confusion"])
def test_grey_ink_leaves_no_colour(study, name):
    assert np.ptp(np.asarray(bitmap(figure_of(study, name, ink="grey"), 50)), axis=2).max() <= 1


def test_in_grey_a_larger_weight_is_lighter():
    assert (np.diff(colours.DIVERGING[::8] @ [0.299, 0.587, 0.114]) > 0).all()


def test_pictures_have_their_originals_detail_unless_the_working_copy_is_asked_for(tmp_path):
    images = np.random.default_rng(0).random((12, 128, 128))
    folder = write_folder(tmp_path / "set", images, np.repeat(["a", "b"], 6))
    study = open_study(Project(str(folder)).with_settings("similarity", pool_size=8))
    for detail, side in ("original", 128), ("working", 64):
        figure = figure_of(study, "prototype", panels="prototype", detail=detail)
        shown = figure.axes[0].images[0].get_array()
        assert len(np.unique(shown, axis=0)) == side
        assert figure.axes[0].get_xlim() == (0, 64)


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"panels": "nothing"}, "no panel 'nothing'. Choose from weights, errors, gammas"),
        ({"panel_titles": "Mine"}, "does not start with a panel"),
        ({"class_names": "nobody=x"}, "does not start with a class"),
        ({"y_limits": "weights=0:1"}, "does not start with a chart"),
        *(({"y_limits": text}, "gives no limits") for text in ("5", "9:1", "0:inf", "a:b")),
        ({"x_limits": "-1:1"}, "logarithmic"),
    ],
)
def test_an_edit_that_cannot_apply_is_named(study, layout, message):
    with pytest.raises(InputError, match=message):
        figure_of(study, "discriminant", **layout)


def test_a_list_comes_back_from_its_text():
    parts = ["a, b", ' "c"', "d\ne", "f"]
    assert items(list_text(parts)) == parts

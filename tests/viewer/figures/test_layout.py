import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from matplotlib.image import AxesImage

from patchlens.core.errors import InputError
from patchlens.core.results.sweep import solve_sweep
from patchlens.viewer.figures.chart import Axis, Chart, Series
from patchlens.viewer.figures.drawing.marks import MM
from patchlens.viewer.figures.drawing.outlines import border
from patchlens.viewer.figures.drawing.rendering import page_of, still
from patchlens.viewer.figures.editing import edited
from patchlens.viewer.figures.layout import TYPEFACES, Layout
from patchlens.viewer.figures.panel import Outline, Panel, Scale
from patchlens.viewer.figures.registry import KINDS
from patchlens.viewer.figures.sheet import Gallery, Matrix, Sheet
from tests.viewer.figures.paper import (
    ODD_NAMES,
    assert_tidy,
    drawn,
    millimetres,
    study_of,
    text_of,
    texts_in,
)

OF_REGIONS = "regions", "prototype", "explanation", "similarity-space", "stability"
OF_SWEEPS = "discriminant", "mistakes", "sweep"


@pytest.mark.parametrize(("count", "layout"), [(2, Layout(175, font_size=10)), (12, Layout(85))])
@pytest.mark.parametrize("family", [OF_REGIONS, OF_SWEEPS], ids=["regions", "sweeps"])
def test_nothing_is_clipped_or_overlaps(tmp_path, family, count, layout):
    names = [ODD_NAMES[2], *(f"{code} {ODD_NAMES[code % 3]}" for code in range(1, count))]
    study, result = study_of(tmp_path, names, each=4), None
    for kind in (KINDS[name] for name in family):
        choices = kind.choose({"label": names[0], "gammas": "0, 0.0121, 1000"})
        result = result or kind.compute(study, choices)
        sheet = kind.sheet(result, choices)
        assert "testedbyamodeltrainedwithoutit" in text_of(assert_tidy(sheet, layout))


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    study = study_of(tmp_path_factory.mktemp("sweep"), ["left", "right"])
    return solve_sweep(study, stops=[0, 1, 10])


def mixed_sheet(names, shape):
    outlines = tuple(Outline(0, 0, *shape, "#F0E442", str(step)) for step in range(6))
    pixels, scale = np.zeros((*shape, 3), np.uint8), Scale(names[0], names[-1], names[-1])
    panels = [Panel(pixels, name, name, outlines=outlines, scale=scale) for name in names]
    axis = Axis(names[0], (-1, len(names)), tuple(enumerate(names)))
    lines = tuple(Series(name, np.arange(2), np.arange(2), "#000000") for name in names)
    chart = Chart(names[0], axis, Axis(names[-1], (0, 1e-7)), lines, note=names[0])
    matrix = Matrix(names[0], names, np.full((len(names),) * 2, 1234), "true", "given")
    groups = [(name, panels[: place + 1]) for place, name in enumerate(names[:4])]
    parts = {"one": panels[0], "chart": chart, "matrix": matrix, "all": Gallery(groups, scale)}
    return Sheet(names[0], parts, names[-1])


@settings(max_examples=6, phases=[Phase.generate])
@given(
    st.lists(st.text("Wi_ gß$", min_size=1, max_size=30), min_size=1, max_size=9),
    st.sampled_from([(1, 40), (40, 1), (8, 8), (36, 18)]),
    st.floats(70, 250),
    st.sampled_from([5, 8, 12]),
)
def test_any_names_and_shapes_are_tidy_and_whole(names, shape, width, font):
    page = assert_tidy(mixed_sheet(names, shape), Layout(width, font_size=font))
    assert millimetres(page)[0] == pytest.approx(width)
    text = text_of(page)
    assert all(name.replace(" ", "") in text for name in names)


def test_a_matrix_of_many_long_names_is_numbered_and_lists_them():
    names = [f"{code} {ODD_NAMES[2]}" for code in range(40)]
    matrix = Matrix("Confusion", names, np.eye(40, dtype=int), "true", "given")
    text = text_of(assert_tidy(Sheet("", {"matrix": matrix}), Layout(85)))
    assert "40:\u00a0" + names[39].replace(" ", "") in text


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), min_size=2, max_size=25))
@settings(max_examples=10)
def test_numbers_of_crowded_regions_never_collide(corners):
    outlines = [Outline(*each, 4, 4, "#F0E442", str(at)) for at, each in enumerate(corners)]
    panel = Panel(np.zeros((16, 16, 3), np.uint8), outlines=tuple(outlines))
    figure = assert_tidy(Sheet("", {"one": panel}), Layout(60))
    assert {"0", "1"} <= {text.get_text() for text in figure.axes[0].texts}


@pytest.mark.parametrize("width", [85, 175])
@pytest.mark.parametrize(("count", "shape"), [(2, (60, 40)), (6, (32, 32)), (64, (36, 18))])
def test_a_strip_of_images_fills_the_width(width, count, shape):
    panels = [Panel(np.zeros((*shape, 3), np.uint8), "γ = 1000")] * count
    figure = drawn(Sheet("", {"strip": Gallery([("", panels)])}), Layout(width))
    assert max(each.get_window_extent().x1 for each in figure.axes[0].images) > 0.9 * figure.bbox.x1


@pytest.mark.parametrize(
    ("gammas", "panels"), [("0, 10", ""), ("0, 10", "gammas"), ("0,1,9,99", "")]
)
@pytest.mark.parametrize("width", [85, 175])
def test_discriminant_images_keep_a_numbered_bar_and_fill_the_width(sweep, width, gammas, panels):
    kind, layout = KINDS["discriminant"], Layout(width, panels=panels, typeface="times")
    figure = assert_tidy(edited(kind.sheet(sweep, kind.choose({"gammas": gammas})), layout), layout)
    every = texts_in(figure)
    texts = {text.get_text(): text for text in every}
    assert {"−1", "+1", "relative weight"} <= texts.keys()
    if not panels:
        largest = abs(sweep.estimators[1].coef_).max()
        [end] = [float(text) for text in texts if text.startswith("+") and text != "+1"]
        assert end == pytest.approx(largest, rel=0.05)
    dark, bright = (
        [text.get_position()[1] for text in every if text.get_text().startswith(word)]
        for word in ("darker", "brighter")
    )
    assert dark
    assert dark == bright
    right = max(each.get_window_extent().x1 for each in figure.findobj(AxesImage))
    assert right > 0.9 * figure.bbox.x1
    assert {text.get_fontname() for text in texts.values()} < set(TYPEFACES["times"])


@given(st.lists(st.tuples(*[st.integers(0, 8)] * 2, *[st.integers(1, 4)] * 2), min_size=1))
def test_merged_boxes_draw_the_border_of_their_area_and_nothing_inside(boxes):
    covered = np.zeros((14, 14), bool)
    for row, col, height, width in boxes:
        covered[row + 1 : row + 1 + height, col + 1 : col + 1 + width] = True
    pieces = np.array(border([Outline(*box, "") for box in boxes]))
    assert np.ptp(pieces, axis=1).sum() == np.diff(covered).sum() + np.diff(covered, axis=0).sum()


def test_the_words_under_small_pictures_can_be_hidden():
    sheet = Sheet("", {"": Gallery([("A", [Panel(np.zeros((8, 8, 3), np.uint8), "14 regions")])])})
    assert text_of(drawn(sheet, Layout())) == "A14regions"
    assert text_of(drawn(sheet, Layout(picture_labels="hidden"))) == "A"


def test_many_prototypes_are_cut_to_a_page_unless_they_were_chosen(tmp_path):
    study = study_of(tmp_path, [f"s{number}" for number in range(40)], each=4)
    kind, layout = KINDS["regions"], Layout()
    result = kind.compute(study, None)
    usual, chosen = (kind.sheet(result, kind.choose({"prototypes": each})) for each in ("", "1-4"))
    figure = drawn(usual, layout)
    assert millimetres(figure)[1] <= 235
    shown = len(figure.axes[0].images) // 40
    assert f"s39 ({shown} of 4)" in [text.get_text() for text in figure.texts]
    assert len({row[1] for row in usual.table.rows}) == 160
    assert page_of(chosen, layout).height > 235 * MM


def test_a_sweep_over_every_stop_fits_a_page(sweep):
    kind = KINDS["sweep"]
    assert page_of(kind.sheet(sweep, kind.choose({})), Layout()).height <= 235 * MM


def test_a_given_height_is_kept_or_refused_with_one_that_works():
    sheet = mixed_sheet(["one", "two"], (8, 8))
    assert millimetres(assert_tidy(sheet, Layout(175, 150)))[1] == pytest.approx(150)
    with pytest.raises(InputError, match="height of at least") as refusal:
        page_of(sheet, Layout(175, 20))
    needed = int(str(refusal.value).split("at least ")[1].split()[0])
    assert_tidy(sheet, Layout(175, needed))


def test_sizes_that_cannot_work_are_refused():
    sheet = mixed_sheet(["one", "two"], (8, 8))
    with pytest.raises(InputError, match="at least 204 mm wide"):
        page_of(sheet, Layout(85, font_size=36))
    assert_tidy(sheet, Layout(204, font_size=36))
    huge = Layout(1000, 1000, 2400)
    with pytest.raises(InputError, match="fewer dots"):
        still(drawn(sheet, huge), huge, "png")

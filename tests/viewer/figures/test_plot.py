import io
import sys
from subprocess import check_output

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from patchlens.core.data.loading import load_dataset
from patchlens.core.errors import InputError
from patchlens.core.results.assessment import Assessment
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.storage.models import load_model, save_model
from patchlens.core.study.project_files import save_project
from patchlens.viewer.figures import colours, plot
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.offer import Offer
from patchlens.viewer.figures.recipe import read_recipe
from patchlens.viewer.figures.registry import KINDS
from patchlens.viewer.figures.writing import Draft
from tests.pictures import patterned
from tests.viewer.figures.paper import assert_tidy, millimetres, study_of, text_of


@pytest.fixture
def study(tmp_path):
    return study_of(tmp_path, ["a", "b", "c"])


def test_every_form_of_a_source_gives_the_same_curve(study, tmp_path):
    path = study.project.source
    save_project(study.project, tmp_path / "p.plp")
    sources = path, tmp_path / "p.plp", study.project, study, load_dataset(path)
    options = {"gamma": 3, "panels": ["errors"], "y_limits": {"errors": (0, 70)}}
    figures = [plot("discriminant", each, width_mm="single", **options) for each in sources]
    curves = [figure.axes[0].get_legend_handles_labels()[0][0].get_ydata() for figure in figures]
    assert all(np.array_equal(curve, curves[0]) for curve in curves)
    assert isinstance(figures[0], Figure)
    assert (figures[0].axes[0].get_ylim(), millimetres(figures[0])[0]) == ((0, 70), 85)


def test_a_model_is_drawn_as_it_is_from_a_file_or_an_estimator_with_numbered_classes(tmp_path):
    images, labels = patterned(3, 4)
    svm = SmoothSVM(5).fit(images, np.unique(labels, return_inverse=True)[1])
    save_model(svm, file := tmp_path / "m.plm")
    weights = svm.coef_[2, 0]
    for source in svm, file, load_model(file):
        shown = plot("discriminant", source, label=2).axes[0].images[0].get_array()
        block = len(shown) // len(weights)
        assert np.array_equal(shown[::block, ::block], colours.shades(weights, abs(weights).max()))


def test_single_prototypes_are_picked():
    model = TrainableSimilarity(n_prototypes=2, pool_size=8).fit(*patterned(2, 4))
    assert len(plot("regions", model, picked=[1, 4]).axes[0].images) == 2


def test_a_figure_can_be_changed_saved_and_shown_in_a_notebook(study):
    figure = plot("roc", study, methods="pca")
    figure.axes[0].set_xlabel("mine")
    figure.savefig(file := io.StringIO(), format="svg")
    assert ">mine<" in file.getvalue()
    assert Image.open(io.BytesIO(figure._repr_png_())).width > 500


def test_plot_leaves_pyplot_qt_and_the_persons_settings_alone():
    code = """
import sys, matplotlib
before = dict(dict.items(matplotlib.rcParams))
from patchlens.viewer.figures import plot
plot("classes", "demo:faces")._repr_png_()
after = dict(dict.items(matplotlib.rcParams))
print(after == before, {"matplotlib.pyplot", "PyQt6"} & set(sys.modules))
"""
    assert check_output([sys.executable, "-c", code], text=True) == "True set()\n"


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("nothing", {}, "no figure 'nothing'"),
        ("regions", {"gamma": 1}, "no option gamma"),
        ("regions", {"width_mm": "wide"}, "width_mm must be"),
        ("regions", {"n_prototypes": -1}, "n_prototypes"),
    ],
)
def test_a_bad_option_is_named(study, kind, options, message):
    with pytest.raises(InputError, match=message):
        plot(kind, study, **options)


def test_the_drawn_training_pictures_are_those_that_the_svm_gets(study):
    figure = plot("training", study, per_class=2, caption="hidden")
    assert len(figure.axes[0].images) == 6
    assert "6trainingpictures" in text_of(plot("discriminant", study, per_class=2))


def test_a_pinned_model_stands_beside_the_current_one_and_no_recipe_claims_to_redo_it(
    study, tmp_path
):
    pair = Assessment.train(study, "similarity"), Assessment.train(study, "smooth")
    offer, kind = Offer("pinned", {"label": "b"}, pair), KINDS["pinned"]
    draft = Draft(offer.subject, kind, choices := kind.choose(offer.choices), pair)
    sheet = draft.sheet(choices)
    assert np.array_equal(sheet.parts["current"].values, pair[1].model.estimator.coef_[1, 0])
    picture = sheet.parts["picture"].values
    for role, each in zip(("pinned", "current"), pair, strict=True):
        evidence = each.model.estimator.explain(picture, "b").evidence
        assert np.allclose(sheet.parts[f"{role}-evidence"].values, evidence)
    assert_tidy(sheet, Layout(85))
    assert "no recipe" in draft.write(tmp_path / "p.svg", choices, Layout())
    with pytest.raises(InputError, match="holds no recipe"):
        read_recipe(tmp_path / "p.svg")

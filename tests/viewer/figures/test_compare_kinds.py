import numpy as np
import pytest

from patchlens.core.errors import InputError
from patchlens.core.study.project import Project
from patchlens.core.study.study import open_study
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.registry import KINDS
from tests.pictures import patterned
from tests.viewer.figures.paper import assert_tidy, text_of

QUICK = {"methods": "svm,crosscorr", "repeats": 2, "sizes": "1,999", "draws": 1, "gammas": "1"}


def sheet_of(name, path, choices=None, **arrays):
    np.savez(path / "set.npz", **arrays)
    kind, study = KINDS[name], open_study(Project(str(path / "set.npz")))
    chosen = kind.choose(QUICK | (choices or {}))
    return kind.sheet(kind.compute(study, chosen), chosen)


@pytest.mark.parametrize("classes", [2, 40])
@pytest.mark.parametrize(
    "name", ["comparison", "roc", "confusion", "learning-curves", "gamma-error"]
)
def test_a_narrow_figure_is_tidy_and_says_what_it_rests_on(name, classes, tmp_path):
    images, labels = patterned(classes, 7, (8, 6), noise=0.5)
    labels = np.char.add("_cost $5 & <b>größer ", labels)
    page = assert_tidy(sheet_of(name, tmp_path, images=images, labels=labels), Layout(85))
    assert "held-outpicturesin" in text_of(page)


def test_a_class_that_was_never_tested_has_no_roc(tmp_path):
    images, labels = patterned(3, 6)
    arrays = {"images": images, "labels": labels, "groups": np.maximum(np.arange(18), 5)}
    with pytest.raises(InputError, match="needs pictures of “class 00”"):
        sheet_of("roc", tmp_path, **arrays)
    assert sheet_of("roc", tmp_path, {"label": "class 01"}, **arrays).table.rows

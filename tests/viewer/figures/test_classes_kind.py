import numpy as np
import pytest

from patchlens.core.errors import InputError
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.topics.data import CLASSES_KIND as KIND
from tests.viewer.figures.paper import ODD_NAMES, assert_tidy, study_of


def sheet_of(study):
    return KIND.sheet(KIND.compute(study, KIND.choices()), KIND.choices())


def test_the_classes_that_take_part_are_shown_with_their_means(tmp_path):
    out = {"excluded": frozenset({"0"}), "excluded_classes": frozenset({"b"})}
    study = study_of(tmp_path, ["a", "b", "c"], **out)
    sheet = sheet_of(study)
    assert [row[:2] for row in sheet.table.rows] == [("a", 5), ("c", 6)]
    assert np.allclose(
        sheet.parts["means"].groups[0][1][0].values, study.data.images[1:6].mean(axis=0)
    )


@pytest.mark.parametrize("names", [ODD_NAMES, [f"person {number}" for number in range(40)]])
def test_nothing_overlaps(tmp_path, names):
    assert_tidy(sheet_of(study_of(tmp_path, names)), Layout(85))


def test_with_no_class_there_is_no_figure(tmp_path):
    with pytest.raises(InputError, match="Label some pictures"):
        sheet_of(study_of(tmp_path, ["", ""]))

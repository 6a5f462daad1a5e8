import numpy as np
import pytest

from patchlens.core.data.dataset import Dataset
from patchlens.core.prepare.box import Box
from patchlens.core.study.edits import spelled, with_class_renamed, with_label, with_reading
from patchlens.core.study.loaded import Loaded
from patchlens.core.study.project import Framing, Project

EDITED = Project(
    "set",
    framing=Framing(boxes={"1": Box(0, 0, 4, 4)}),
    labels={"1": "cat", "photo.jpg#2": "dog"},
    excluded_classes=frozenset({"0"}),
)


@pytest.mark.parametrize(
    ("option", "value", "labelled", "has_boxes", "has_classes"),
    [
        ("shape", (8, 8), ["1", "photo.jpg#2"], True, True),
        ("groups_from", "none", ["1", "photo.jpg#2"], True, True),
        ("label_column", "age", ["1", "photo.jpg#2"], True, False),
        ("pixel_order", "columns", ["1", "photo.jpg#2"], False, True),
        ("table", "other.csv", ["1"], True, False),
        ("picture_array", "masks", [], False, False),
    ],
)
def test_only_edits_that_keep_their_meaning_outlast_a_reading_option(
    option, value, labelled, has_boxes, has_classes
):
    project, has_dropped = with_reading(EDITED, option, value)
    assert getattr(project.reading, option) == value
    assert list(project.labels) == labelled
    assert (bool(project.framing.boxes), bool(project.excluded_classes)) == (has_boxes, has_classes)
    assert has_dropped == (option not in ("shape", "groups_from"))


def test_the_sources_own_label_is_no_edit():
    data = Loaded(Dataset.of(np.zeros((3, 2, 2)), ["a", "b", "b"]), photos=None)
    project = with_label(Project("set"), data, np.array([0, 1]), "a")
    assert project.labels == {"1": "a"}
    assert with_label(project, data, np.array([1]), "b") == Project("set")


def test_a_typed_label_joins_the_class_that_a_reader_would_put_it_in():
    assert [spelled(text, ["Cat", "a"]) for text in (" cAT ", "A", "dog")] == ["Cat", "A", "dog"]


def test_renamed_classes_can_swap_names_and_take_their_exclusion_along():
    data = Loaded(Dataset.of(np.zeros((2, 2, 2)), ["a", "b"]), photos=None)
    project = Project("set", excluded_classes=frozenset({"a"}))
    for old, new, others in ("a", "t", "b"), ("b", "a", "t"), ("t", "b", "a"):
        project = with_class_renamed(project, old, new, others)
    assert [project.class_names[own] for own in "ab"] == ["b", "a"]
    assert project.excluded_classes == {"b"}
    assert with_label(project, data, np.array([0, 1]), "a").labels == {"0": "a"}
    assert not with_class_renamed(project, "b", "a", "a").excluded_classes

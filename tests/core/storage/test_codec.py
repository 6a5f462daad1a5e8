import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchlens.core.settings import Setting
from patchlens.core.storage.codec import MismatchError, from_json, to_json


class Point(NamedTuple):
    x: float
    name: str = ""


@dataclass(frozen=True)
class Drawing:
    size: tuple[int, int]
    points: tuple[Point, ...] = ()
    named: Mapping[str, Point | None] = field(default_factory=dict)
    tags: frozenset[str] = frozenset()
    style: Literal["thin", "thick"] = "thin"
    zoom: int = Setting("Zoom", "", int, 1, 8).field(1)


POINTS = st.builds(Point, st.floats(allow_nan=False, allow_infinity=False), st.text())


@given(
    st.builds(
        Drawing,
        st.tuples(st.integers(), st.integers()),
        st.lists(POINTS).map(tuple),
        st.dictionaries(st.text(), POINTS | st.none()),
        st.frozensets(st.text()),
    )
)
def test_a_value_comes_back(drawing):
    assert from_json(Drawing, json.loads(json.dumps(to_json(drawing)))) == drawing


def test_numpy_scalars_become_plain_and_sets_sorted():
    value = np.int8(1), np.str_("a"), frozenset("cab")
    assert json.dumps(to_json(value)) == '[1, "a", ["a", "b", "c"]]'


def test_a_missing_field_takes_its_default():
    assert from_json(Drawing, {"size": [1, 2]}) == Drawing((1, 2))
    with pytest.raises(MismatchError, match=r"drawing\.size is missing"):
        from_json(Drawing, {})


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"size": [1]}, "size"),
        ({"size": [1, True]}, "size"),
        ({"size": [1, 2.0]}, "size"),
        ({"points": [{"x": float("nan")}]}, "points.x"),
        ({"points": [{"x": 10**400}]}, "points.x"),
        ({"named": {"a": {"x": "1"}}}, "named['a'].x"),
        ({"tags": "abc"}, "tags"),
        ({"style": "bold"}, "style"),
        ({"zoom": 10**400}, "zoom"),
        ({"zoom": 9}, "zoom must be"),
        ({"colour": 1}, "colour"),
    ],
)
def test_a_mismatch_names_its_place(change, named):
    with pytest.raises(MismatchError) as caught:
        from_json(Drawing, {"size": [1, 2]} | change)
    assert named in str(caught.value)

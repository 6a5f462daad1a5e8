import numpy as np
import pytest

from patchlens.core import AutoClassifier, Model, TrainableSimilarity
from patchlens.core.results.assessment import Assessment
from patchlens.core.results.regions import Regions
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.topics.regions import compared_panel
from patchlens.viewer.figures.topics.weights import discriminant_panel
from tests.pictures import patterned


@pytest.mark.parametrize("limit", [0.0, 1e-30, 5.0])
def test_zero_is_exactly_the_neutral_colour(limit):
    assert colours.shade(0.0, limit).upper() == colours.NEUTRAL


def test_the_ends_of_the_scale_say_whether_darker_or_brighter_speaks_for_the_class():
    images = np.random.default_rng(0).normal(0.5, 0.01, (8, 6, 6))
    images[4:, 2, 3] += 0.4
    model = SmoothSVM(0).fit(images, ["dark"] * 4 + ["light"] * 4)
    for label, end in ("light", -1), ("dark", 0):
        panel = discriminant_panel(model, label)
        assert panel.scale.low == f"darker speaks for {label}"
        assert panel.scale.high == f"brighter speaks for {label}"
        assert panel.pixels[2, 3].tolist() == colours.DIVERGING[end].tolist()


def test_strokes_lie_along_the_edges_of_their_class():
    rows, cols = np.indices((24, 24))
    falling, upright = rows > cols, cols > 11
    noise = np.random.default_rng(0).normal(0, 0.002, (8, 24, 24))
    images = 0.3 + 0.4 * np.array([falling] * 4 + [upright] * 4) + noise
    model = SmoothSVM(1, features="edges").fit(images, ["falling"] * 4 + ["upright"] * 4)
    angles = {}
    for strokes in discriminant_panel(model, "falling").strokes[-2:]:
        red, _, blue = colours.rgb(strokes.colour)
        along = (strokes.ends[:, 2:] - strokes.ends[:, :2]) @ [1, 1j]
        angles[colours.FOR if red > blue else colours.AGAINST] = (
            np.degrees(np.angle((along**2).sum()) / 2) % 180
        )
    assert angles[colours.FOR] == pytest.approx(45, abs=12)
    assert angles[colours.AGAINST] == pytest.approx(90, abs=12)


def test_a_member_that_sees_smaller_pictures_is_drawn_at_its_own_size():
    images, labels = patterned(2, 4, (32, 24))
    member = TrainableSimilarity(2).fit(images[:, ::2, ::2], labels)
    whole = AutoClassifier().fit(images, labels)
    whole = whole.with_learned(members_=(member,), weights_=np.ones(1), shares_=np.ones(1))
    regions = Regions.of(Assessment(Model.of(whole)))
    panel = compared_panel(regions, 0, regions.example_of(0))
    assert panel.pixels.shape[:2] == (16, 12)
    assert len(panel.outlines) == len(member.regions_[0])

import numpy as np
import pytest

from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.topics.weights import discriminant_panel


@pytest.mark.parametrize("limit", [0.0, 1e-30, 5.0])
def test_zero_is_exactly_the_neutral_colour(limit):
    assert colours.shade(0.0, limit).upper() == colours.NEUTRAL


def test_the_ends_of_the_scale_name_the_classes_that_the_colours_speak_for():
    images = np.random.default_rng(0).normal(0.5, 0.01, (8, 6, 6))
    images[4:, 2, 3] += 0.4
    model = SmoothSVM(0).fit(images, ["dark"] * 4 + ["light"] * 4)
    for label, rival, end in ("light", "dark", -1), ("dark", "light", 0):
        panel = discriminant_panel(model, label)
        assert (panel.scale.low, panel.scale.high) == (f"◀ {rival}", f"{label} ▶")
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

import os
import subprocess
import sys
from dataclasses import replace
from importlib.resources import files
from itertools import combinations
from operator import add

import cv2
import numpy as np
import onnx
import pytest
from scipy.special import erf, softmax
from skimage.data import astronaut

from patchlens.core.errors import InputError
from patchlens.core.features.network.tokens import Tokeniser, transformer_for
from patchlens.core.features.network.weights import DINOV2_SMALL
from patchlens.core.features.registry import network
from tests.make_graph import graphs_for
from tests.tiny_network import STORED_GRID, WIDTH, random_weights


def with_means(x, merged):
    """The tokens, with each cluster's mean in the place of all its members. Ward's rule joins the
    two clusters that add the least to the sum of squares.
    """

    def squares(group):
        return len(group) * x[group].var(axis=0).sum()

    groups = [[row] for row in range(1, len(x))]
    for _ in range(merged):
        one, other = min(
            combinations(groups, 2), key=lambda two: squares(add(*two)) - sum(map(squares, two))
        )
        groups = [each for each in groups if each not in (one, other)] + [one + other]
    means = x.copy()
    for group in groups:
        means[group] = x[group].mean(axis=0)
    return means


def plain_tokens(weights, picture, depth, merged=0):
    """The forward pass as the paper gives it, with one head, nothing folded and every token run."""

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-6)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def linear(x, name):
        matrix = weights[f"{name}.weight"]
        return x @ matrix.reshape(len(matrix), -1).T + weights[f"{name}.bias"]

    rgb = ((picture - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)
    tops, lefts = (range(0, side, 14) for side in picture.shape[:2])
    patches = np.array([rgb[:, y : y + 14, x : x + 14].ravel() for y in tops for x in lefts])
    stored = weights["embeddings.position_embeddings"][0]
    # OpenCV's bicubic kernel is PyTorch's.
    grid = stored[1:].reshape(STORED_GRID, STORED_GRID, WIDTH)
    positions = cv2.resize(grid, (len(lefts), len(tops)), interpolation=cv2.INTER_CUBIC)
    x = linear(patches, "embeddings.patch_embeddings.projection") + np.vstack(positions)
    x = np.vstack([weights["embeddings.cls_token"][0] + stored[0], x])
    own = 0
    for block in (f"encoder.layer.{number}" for number in range(depth)):
        if merged and block.endswith(".1"):
            own = x - with_means(x, merged)
            x = x - own
        q, k, v = (
            linear(norm(x, f"{block}.norm1"), f"{block}.attention.attention.{part}")
            for part in ("query", "key", "value")
        )
        update = linear(softmax(q @ k.T / 8, axis=1) @ v, f"{block}.attention.output.dense")
        x = x + weights[f"{block}.layer_scale1.lambda1"] * update
        wide = linear(norm(x, f"{block}.norm2"), f"{block}.mlp.fc1")
        update = linear(wide * (1 + erf(wide / 2**0.5)) / 2, f"{block}.mlp.fc2")
        x = x + weights[f"{block}.layer_scale2.lambda1"] * update
    return norm(x + own, "layernorm")


def tokeniser(**changes):
    return Tokeniser(network().checkpoint, replace(network().specified, **changes))


@pytest.mark.parametrize(
    ("grid", "depths", "merged"),
    [((16, 16), (1, 2, 3), 0), ((3, 11), (2,), 0), ((1, 1), (1, 3), 0), ((4, 5), (1, 2, 3), 11)],
)
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("int8", 1e-2)])
def test_the_tokens_are_those_of_a_plain_forward_pass(grid, depths, merged, precision, tolerance):
    picture = np.random.default_rng(0).random((14 * grid[0], 14 * grid[1], 3), "f")
    expected = np.array([plain_tokens(random_weights(), picture, at, merged) for at in depths])
    expected /= np.linalg.norm(expected, axis=2, keepdims=True)
    tokens = tokeniser(grid=grid, depths=depths, precision=precision, merged=merged).tokens(picture)
    np.testing.assert_allclose(tokens, expected, atol=tolerance)


def test_every_part_of_the_specification_changes_the_key():
    changes = {}, {"grid": (16, 15)}, {"depths": (1, 2)}, {"precision": "float32"}, {"merged": 0}
    assert len({tokeniser(**each).key(np.zeros((4, 4))) for each in changes}) == len(changes)


@pytest.mark.parametrize(
    "change",
    [
        *({"grid": each} for each in [(0, 4), (99, 99)]),
        *({"depths": each} for each in [(), (2, 1), (4,)]),
        *({"merged": each} for each in [-1, 256]),
    ],
)
def test_a_specification_that_cannot_run_is_refused(change):
    with pytest.raises(InputError):
        tokeniser(**change)


def test_the_real_weights_give_the_tokens_that_transformers_gives(real_network):
    picture = astronaut()[:224, 100:324].astype(np.float32) / 255
    tokens = transformer_for(DINOV2_SMALL, "float32").tokens(picture, (12,))[0]
    # From transformers' Dinov2Model: the first channels of the class token and of two patches.
    expected = [[0.2839, -1.195, 0.8994], [-1.7988, -3.3583, 1.4867], [0.9704, 3.3756, 1.3186]]
    np.testing.assert_allclose(tokens[[0, 1, 137], :3], expected, atol=5e-3)
    tokens /= np.linalg.norm(tokens, axis=1, keepdims=True)
    assert np.vecdot(tokeniser(merged=0).tokens(picture)[-1], tokens).mean() > 0.97
    assert np.vecdot(tokeniser().tokens(picture)[-1], tokens).mean() > 0.95


def test_the_shipped_graphs_are_those_that_their_script_writes(real_network):
    for name, written in graphs_for(DINOV2_SMALL.load()).items():
        content = (files("patchlens.assets") / f"{DINOV2_SMALL.graphs}-{name}.onnx").read_bytes()
        assert onnx.printer.to_text(onnx.load_from_string(content)) == onnx.printer.to_text(written)


def test_the_runtime_keeps_no_telemetry(tmp_path):
    work = (
        "from patchlens.core.features.network.vit import VisionTransformer\n"
        "from patchlens.core.features.network.weights import Checkpoint\n"
        f"VisionTransformer({network().checkpoint!r}, 'int8')\n"
    )
    inherited = {name: each for name, each in os.environ.items() if not name.startswith("ORT_")}
    home = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path))
    subprocess.run([sys.executable, "-c", work], env=inherited | home, check=True)
    assert not list(tmp_path.iterdir())

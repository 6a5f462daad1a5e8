import os
import subprocess
import sys
from importlib.resources import files

import cv2
import numpy as np
import onnx
from scipy.special import erf, softmax
from skimage.data import astronaut

from patchlens.core.features.network.encoder import encoder_for
from patchlens.core.features.network.vit import VisionTransformer
from patchlens.core.features.network.weights import DINOV2_SMALL, FOLDER_VARIABLE
from patchlens.core.features.registry import network
from tests.make_graph import graph_for
from tests.tiny_network import STORED_GRID, WIDTH, random_weights, write_checkpoint


def plain_tokens(weights, picture, depth):
    """The forward pass as the paper gives it, with one head and nothing folded."""

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-6)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def linear(x, name):
        matrix = weights[f"{name}.weight"]
        return x @ matrix.reshape(len(matrix), -1).T + weights[f"{name}.bias"]

    rgb = ((picture - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)
    starts = range(0, 224, 14)
    patches = np.array([rgb[:, y : y + 14, x : x + 14].ravel() for y in starts for x in starts])
    stored = weights["embeddings.position_embeddings"][0]
    # OpenCV's bicubic kernel is PyTorch's.
    grid = stored[1:].reshape(STORED_GRID, STORED_GRID, WIDTH)
    positions = cv2.resize(grid, (16, 16), interpolation=cv2.INTER_CUBIC).reshape(-1, WIDTH)
    x = linear(patches, "embeddings.patch_embeddings.projection") + positions
    x = np.vstack([weights["embeddings.cls_token"][0] + stored[0], x])
    for block in (f"encoder.layer.{number}" for number in range(depth)):
        q, k, v = (
            linear(norm(x, f"{block}.norm1"), f"{block}.attention.attention.{part}")
            for part in ("query", "key", "value")
        )
        update = linear(softmax(q @ k.T / 8, axis=1) @ v, f"{block}.attention.output.dense")
        x = x + weights[f"{block}.layer_scale1.lambda1"] * update
        wide = linear(norm(x, f"{block}.norm2"), f"{block}.mlp.fc1")
        update = linear(wide * (1 + erf(wide / 2**0.5)) / 2, f"{block}.mlp.fc2")
        x = x + weights[f"{block}.layer_scale2.lambda1"] * update
    return norm(x, "layernorm")


def test_the_graph_gives_the_tokens_of_a_plain_forward_pass(tmp_path, monkeypatch):
    weights, picture = random_weights(), np.random.default_rng(0).random((224, 224, 3), "f")
    expected = [plain_tokens(weights, picture, depth) for depth in (1, 2, 3)]
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    tokens = VisionTransformer(write_checkpoint(tmp_path)).tokens(picture)
    np.testing.assert_allclose(tokens, expected, atol=1e-4)


def test_the_real_weights_give_the_tokens_that_transformers_gives(real_network):
    picture = astronaut()[:224, 100:324].astype(np.float32) / 255
    tokens = encoder_for(network().checkpoint).network().tokens(picture)[-1]
    # From transformers' Dinov2Model: the first channels of the class token and of two patches.
    expected = [[0.2839, -1.195, 0.8994], [-1.7988, -3.3583, 1.4867], [0.9704, 3.3756, 1.3186]]
    np.testing.assert_allclose(tokens[[0, 1, 137], :3], expected, atol=5e-3)


def test_the_shipped_graph_is_the_one_that_its_script_writes(real_network):
    shipped = onnx.load_from_string((files("patchlens.assets") / DINOV2_SMALL.graph).read_bytes())
    written = graph_for(DINOV2_SMALL.load(), DINOV2_SMALL.depth)
    assert onnx.printer.to_text(shipped) == onnx.printer.to_text(written)


def test_the_runtime_keeps_no_telemetry(tmp_path):
    work = (
        "from patchlens.core.features.network.vit import VisionTransformer\n"
        "from patchlens.core.features.network.weights import Checkpoint\n"
        f"VisionTransformer({network().checkpoint!r})\n"
    )
    inherited = {name: each for name, each in os.environ.items() if not name.startswith("ORT_")}
    home = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path))
    subprocess.run([sys.executable, "-c", work], env=inherited | home, check=True)
    assert not list(tmp_path.iterdir())

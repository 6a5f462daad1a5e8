"""DINOv2's vision transformer (Oquab et al., 2023) on ONNX Runtime, built from its weights."""

import os
from collections.abc import Mapping
from importlib.resources import files

# Without this, ONNX Runtime keeps a device identifier and reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime

from patchlens.core.arrays import Floats
from patchlens.core.features.network.weights import SIDE, Checkpoint

PATCH = 14
GRID = SIDE // PATCH
# ImageNet's, which the network was trained with.
RGB_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
RGB_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


class VisionTransformer:
    """Runs one picture at a time on the calling thread, so no tokens depend on another picture."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        tensors = graph_tensors(checkpoint.load(), checkpoint.depth)
        values = [np.ascontiguousarray(tensor, np.float32) for tensor in tensors.values()]
        wrapped = [onnxruntime.OrtValue.ortvalue_from_numpy(each) for each in values]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.add_external_initializers(list(tensors), wrapped)
        graph = files("patchlens.assets").joinpath(checkpoint.graph).read_bytes()
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def tokens(self, picture: Floats) -> Floats:
        """(3 depths, 1 + patches, C), the class token first, from (SIDE, SIDE, 1 or 3) in 0..1."""
        rgb = ((picture - RGB_MEAN) / RGB_DEVIATION).reshape(GRID, PATCH, GRID, PATCH, 3)
        patches = np.zeros((1, 1 + GRID**2, 3 * PATCH**2), np.float32)
        patches[0, 1:] = rgb.transpose(0, 2, 4, 1, 3).reshape(GRID**2, -1)
        return np.concatenate(self._session.run(None, {"patches": patches}))


def graph_tensors(weights: Mapping[str, Floats], depth: int) -> dict[str, Floats]:
    """A checkpoint's `weights` as the graph takes them, by its names for them."""
    tensors = _shared_tensors(weights)
    for block in range(depth):
        tensors |= {f"{name}_{block}": own for name, own in _block_tensors(weights, block).items()}
    return tensors


def _shared_tensors(weights: Mapping[str, Floats]) -> dict[str, Floats]:
    projection = weights["embeddings.patch_embeddings.projection.weight"]
    stored = weights["embeddings.position_embeddings"][0]
    side = round((len(stored) - 1) ** 0.5)
    line = _bicubic(side, GRID)
    positions = np.kron(line, line) @ stored[1:]
    positions += weights["embeddings.patch_embeddings.projection.bias"]
    return {
        "embedding": projection.reshape(len(projection), -1).T,
        # The class token enters as a blank patch, with its value added to its position's.
        "positions": np.vstack([stored[0] + weights["embeddings.cls_token"][0], positions]),
        "scale": weights["layernorm.weight"],
        "shift": weights["layernorm.bias"],
    }


def _block_tensors(weights: Mapping[str, Floats], block: int) -> dict[str, Floats]:
    def own(name: str) -> Floats:
        return weights[f"encoder.layer.{block}.{name}"]

    qkv = [f"attention.attention.{part}" for part in ("query", "key", "value")]
    # Each layer scale is folded into the product before it.
    first, second = own("layer_scale1.lambda1"), own("layer_scale2.lambda1")
    return {
        "scale1": own("norm1.weight"),
        "shift1": own("norm1.bias"),
        "qkv": np.hstack([own(f"{part}.weight").T for part in qkv]),
        "qkv_bias": np.hstack([own(f"{part}.bias") for part in qkv]),
        "dense": own("attention.output.dense.weight").T * first,
        "dense_bias": own("attention.output.dense.bias") * first,
        "scale2": own("norm2.weight"),
        "shift2": own("norm2.bias"),
        "fc1": own("mlp.fc1.weight").T,
        "fc1_bias": own("mlp.fc1.bias"),
        "fc2": own("mlp.fc2.weight").T * second,
        "fc2_bias": own("mlp.fc2.bias") * second,
    }


def _bicubic(old: int, new: int) -> Floats:
    """(new, old): resamples a line as PyTorch does, with Keys' kernel at a = −0.75."""
    a = -0.75
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    d = abs(taps - centres)
    kernel = np.where(d <= 1, ((a + 2) * d - a - 3) * d**2 + 1, a * (((d - 5) * d + 8) * d - 4))
    return np.einsum("nt,nto->no", kernel, np.eye(old)[taps.clip(0, old - 1)])

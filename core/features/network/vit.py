"""DINOv2's vision transformer (Oquab et al., 2023) on ONNX Runtime, built from its weights."""

import os
from functools import cache, lru_cache, partial
from importlib.resources import files

# Without this, ONNX Runtime keeps a device identifier and reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime

from patchlens.core.arrays import Floats, Ints, Shape
from patchlens.core.features.network.merging import cluster_means, clusters
from patchlens.core.features.network.specification import PATCH, Precision
from patchlens.core.features.network.tensors import (
    Tensors,
    block_tensors,
    embedding_tensors,
    position_embeddings,
)
from patchlens.core.features.network.weights import Checkpoint

# ImageNet's, which the network was trained with.
RGB_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
RGB_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
NORM_EPSILON = 1e-6


class VisionTransformer:
    """Runs one picture at a time on the calling thread, so no tokens depend on another picture.

    Each block is a session of its own, so that a pass can stop after any of them.
    """

    def __init__(self, checkpoint: Checkpoint, precision: Precision) -> None:
        weights = checkpoint.load()
        self._embedding = _session(f"{checkpoint.graphs}-embedding", embedding_tensors(weights))
        self._blocks = [
            _session(f"{checkpoint.graphs}-{precision}", block_tensors(weights, block, precision))
            for block in range(checkpoint.depth)
        ]
        self._unmerged = 7 * checkpoint.depth // 12  # blocks, before any tokens are merged
        # numpy's product would wake BLAS's threads, while other pictures have the other cores.
        self._products = _session(f"{checkpoint.graphs}-products", {})
        self._scale, self._shift = weights["layernorm.weight"], weights["layernorm.bias"]
        embeddings = {name: weights[name] for name in weights if name.startswith("embeddings.")}
        self._positions = lru_cache(maxsize=4)(partial(position_embeddings, embeddings))

    def tokens(self, picture: Floats, depths: tuple[int, ...], merged: int = 0) -> Floats:
        """(depths, 1 + patches, C) after the final layer norm, with the class token first.

        picture : (H, W, 1 or 3) in 0..1, with sides that are multiples of PATCH
        merged : so many patches share another's token in the last blocks
        """
        grid = picture.shape[0] // PATCH, picture.shape[1] // PATCH
        tokens: Floats = _run(self._embedding, _patches(picture, grid)) + self._positions(grid)
        # Each patch has a place among the tokens, and keeps its difference from the one there.
        places: Ints = np.arange(len(tokens))
        differences, kept = np.zeros_like(tokens), []
        for done, block in enumerate(self._blocks[: max(depths)]):
            if merged and done == self._unmerged:
                places = clusters(_run(self._products, tokens[1:]), merged)
                means = cluster_means(tokens, places)
                tokens, differences = means, tokens - means[places]
            tokens = _run(block, tokens, places=places)
            if done + 1 in depths:
                kept.append(self._layer_norm(tokens[places] + differences))
        return np.array(kept)

    def _layer_norm(self, tokens: Floats) -> Floats:
        centred = tokens - tokens.mean(axis=-1, keepdims=True)
        variance = np.mean(centred**2, axis=-1, keepdims=True)
        return centred / np.sqrt(variance + NORM_EPSILON) * self._scale + self._shift


def _patches(picture: Floats, grid: Shape) -> Floats:
    """(1 + patches, 3 · PATCH²), row by row after a blank one for the class token."""
    rows, columns = grid
    planes = picture.reshape(rows, PATCH, columns, PATCH, -1).transpose(0, 2, 4, 1, 3)
    planes = planes.reshape(rows * columns, -1, PATCH**2)
    rgb = (planes - RGB_MEAN[:, None]) / RGB_DEVIATION[:, None]
    patches = np.zeros((1 + rows * columns, 3 * PATCH**2), np.float32)
    patches[1:] = rgb.reshape(rows * columns, -1)
    return patches


def _run(session: onnxruntime.InferenceSession, values: Floats, **others: Ints) -> Floats:
    return session.run(None, {"x": values[None], **others})[0][0]


def _session(graph: str, tensors: Tensors) -> onnxruntime.InferenceSession:
    _set_up_runtime()
    arrays = [np.ascontiguousarray(tensor) for tensor in tensors.values()]
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in arrays]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.add_external_initializers(list(tensors), values)
    content = files("patchlens.assets").joinpath(f"{graph}.onnx").read_bytes()
    return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])


@cache
def _set_up_runtime() -> None:
    # The Windows build does not read ORT_DISABLE_TELEMETRY.
    onnxruntime.disable_telemetry_events()
    # All blocks work in one arena. With one each, they would keep twelve times the memory.
    arena = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory = onnxruntime.OrtMemoryInfo("Cpu", arena, 0, onnxruntime.OrtMemType.DEFAULT)
    onnxruntime.create_and_register_allocator(memory, onnxruntime.OrtArenaCfg({}))

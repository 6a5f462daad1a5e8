"""A checkpoint's weights as the graphs take them, by the graphs' names for them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Floats, Shape
from patchlens.core.features.network.specification import Precision

# Weights take 7 bits, because AVX2 adds two products in 16 bits, which 8 would saturate.
LARGEST_LEVEL = 63

Weights = Mapping[str, Floats]
Tensors = dict[str, NDArray[Any]]


def embedding_tensors(weights: Weights) -> Tensors:
    projection = weights["embeddings.patch_embeddings.projection.weight"]
    return {"embedding": projection.reshape(len(projection), -1).T}


def position_embeddings(weights: Weights, grid: Shape) -> Floats:
    """(1 + patches, C): what is added to the embedded patches, with the class token first."""
    stored = weights["embeddings.position_embeddings"][0]
    side = round((len(stored) - 1) ** 0.5)
    down, across = (_bicubic(side, count) for count in grid)
    patches = across @ np.tensordot(down, stored[1:].reshape(side, side, -1), 1)
    patches += weights["embeddings.patch_embeddings.projection.bias"]
    # The class token enters as a blank patch, with its value added to its position's.
    class_token = stored[0] + weights["embeddings.cls_token"][0]
    return np.vstack([class_token, *patches], dtype=np.float32)


def block_tensors(weights: Weights, block: int, precision: Precision) -> Tensors:
    def own(name: str) -> Floats:
        return weights[f"encoder.layer.{block}.{name}"]

    def linear(name: str, layer: str, factor: Floats | float = 1.0) -> Tensors:
        matrix, bias = own(f"{layer}.weight").T * factor, own(f"{layer}.bias") * factor
        if precision == "float32":
            return {name: matrix, f"{name}_bias": bias}
        levels, step = _quantised(matrix)
        return {name: levels, f"{name}_step": step, f"{name}_bias": bias}

    return {
        "scale1": own("norm1.weight"),
        "shift1": own("norm1.bias"),
        **linear("query", "attention.attention.query"),
        **linear("key", "attention.attention.key"),
        **linear("value", "attention.attention.value"),
        # Each layer scale is folded into the product before it.
        **linear("dense", "attention.output.dense", own("layer_scale1.lambda1")),
        "scale2": own("norm2.weight"),
        "shift2": own("norm2.bias"),
        **linear("fc1", "mlp.fc1"),
        **linear("fc2", "mlp.fc2", own("layer_scale2.lambda1")),
    }


def _quantised(matrix: Floats) -> tuple[NDArray[np.int8], Floats]:
    """The levels of an (inputs, outputs) matrix, and the value of one level in each column."""
    step = np.maximum(abs(matrix).max(axis=0) / LARGEST_LEVEL, np.finfo(np.float32).tiny)
    return np.rint(matrix / step).astype(np.int8), step


def _bicubic(old: int, new: int) -> Floats:
    """(new, old): resamples a line as PyTorch does, with Keys' kernel at a = −0.75."""
    a = -0.75
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    d = abs(taps - centres)
    kernel = np.where(d <= 1, ((a + 2) * d - a - 3) * d**2 + 1, a * (((d - 5) * d + 8) * d - 4))
    return np.einsum("nt,nto->no", kernel, np.eye(old)[taps.clip(0, old - 1)])

"""DINOv2's vision transformer (Oquab et al., 2023) on ONNX Runtime, built from its weights."""

import os
import re
from collections.abc import Mapping, Sequence

# Without this, ONNX Runtime keeps a device identifier and reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime
from onnx import TensorProto, parser

from patchlens.core.arrays import Floats

PATCH = 14
HEAD_WIDTH = 64
# ImageNet's, which the network was trained with.
RGB_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
RGB_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)

_GRAPH = """
<ir_version: 9, opset_import: ["": 20, "com.microsoft": 1]>
dinov2 (float[1, tokens, values] patches) => ({outputs}) {{
    embedded = MatMul(patches, embedding)
    x0 = Add(embedded, positions)
    {body}
}}
"""
# A name that ends in `_` gets the block's number.
_BLOCK = """
    normed1_ = LayerNormalization<epsilon=1e-6>(x{before}, scale1_, shift1_)
    attended_ = com.microsoft.Attention<num_heads={heads}>(normed1_, qkv_, qkv_bias_)
    projected_ = MatMul(attended_, dense_)
    update1_ = Add(projected_, dense_bias_)
    mixed_ = Add(x{before}, update1_)
    normed2_ = LayerNormalization<epsilon=1e-6>(mixed_, scale2_, shift2_)
    wide_ = MatMul(normed2_, fc1_)
    biased_ = Add(wide_, fc1_bias_)
    active_ = Gelu(biased_)
    narrow_ = MatMul(active_, fc2_)
    update2_ = Add(narrow_, fc2_bias_)
    x{after} = Add(mixed_, update2_)
"""
_OUTPUT = "tokens{layer} = LayerNormalization<epsilon=1e-6>(x{layer}, scale, shift)\n"


class VisionTransformer:
    """Runs one picture at a time on the calling thread, so no picture's tokens depend on another.

    weights : by their names in the checkpoint
    layers : the blocks whose tokens are wanted, counted from 1
    side : of the square pictures, a multiple of PATCH
    """

    def __init__(self, weights: Mapping[str, Floats], layers: Sequence[int], side: int) -> None:
        self._grid, width = side // PATCH, len(weights["layernorm.weight"])
        tensors, body = _shared_tensors(weights, self._grid), ""
        for block in range(max(layers)):
            own = _block_tensors(weights, block)
            tensors |= {f"{name}_{block}": tensor for name, tensor in own.items()}
            text = _BLOCK.format(before=block, after=block + 1, heads=width // HEAD_WIDTH)
            body += re.sub(r"_\b", f"_{block}", text)
        body += "".join(_OUTPUT.format(layer=layer) for layer in layers)
        outputs = ", ".join(f"float[1, tokens, {width}] tokens{layer}" for layer in layers)
        self._session = _session(_GRAPH.format(outputs=outputs, body=body), tensors)

    def tokens(self, picture: Floats) -> Floats:
        """(layers, 1 + patches, C), the class token first, from (side, side, 1 or 3) in 0..1."""
        grid = self._grid
        rgb = ((picture - RGB_MEAN) / RGB_DEVIATION).reshape(grid, PATCH, grid, PATCH, 3)
        patches = np.zeros((1, 1 + grid**2, 3 * PATCH**2), np.float32)
        patches[0, 1:] = rgb.transpose(0, 2, 4, 1, 3).reshape(grid**2, -1)
        return np.concatenate(self._session.run(None, {"patches": patches}))


def _session(graph: str, tensors: dict[str, Floats]) -> onnxruntime.InferenceSession:
    model, values = parser.parse_model(graph), []
    for name, tensor in tensors.items():
        # Handed over apart from the graph: serialising them would hold the GIL for long.
        slot = model.graph.initializer.add(
            name=name,
            dims=tensor.shape,
            data_type=TensorProto.FLOAT,
            data_location=TensorProto.EXTERNAL,
        )
        slot.external_data.add(key="location", value=name)
        values.append(np.ascontiguousarray(tensor, np.float32))
    wrapped = [onnxruntime.OrtValue.ortvalue_from_numpy(each) for each in values]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_external_initializers(list(tensors), wrapped)
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


def _shared_tensors(weights: Mapping[str, Floats], grid: int) -> dict[str, Floats]:
    projection = weights["embeddings.patch_embeddings.projection.weight"]
    stored = weights["embeddings.position_embeddings"][0]
    side = round((len(stored) - 1) ** 0.5)
    line = _bicubic(side, grid)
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

"""Writes the network's ONNX graph, which holds no weights: `python -m tests.make_graph`.

It is built ahead of time, since importing `onnx` takes most of a second and stops every thread.
"""

import re
from pathlib import Path

from onnx import TensorProto, parser

from patchlens.core.features.network.vit import graph_tensors
from patchlens.core.features.network.weights import DINOV2_SMALL

HEAD_WIDTH = 64

GRAPH = """
<ir_version: 9, opset_import: ["": 20, "com.microsoft": 1]>
dinov2 (float[1, tokens, values] patches) => ({outputs}) {{
    embedded = MatMul(patches, embedding)
    x0 = Add(embedded, positions)
    {body}
}}
"""
# A name that ends in `_` gets the block's number.
BLOCK = """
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
OUTPUT = "tokens{layer} = LayerNormalization<epsilon=1e-6>(x{layer}, scale, shift)\n"


def graph_for(weights, depth):
    """Its outputs are the tokens after each third of the blocks.

    Early layers see texture and colour, which the last has learned to ignore.
    """
    width, layers = len(weights["layernorm.weight"]), [depth * third // 3 for third in (1, 2, 3)]
    body = ""
    for block in range(depth):
        text = BLOCK.format(before=block, after=block + 1, heads=width // HEAD_WIDTH)
        body += re.sub(r"_\b", f"_{block}", text)
    body += "".join(OUTPUT.format(layer=layer) for layer in layers)
    outputs = ", ".join(f"float[1, tokens, {width}] tokens{layer}" for layer in layers)
    model = parser.parse_model(GRAPH.format(outputs=outputs, body=body))
    for name, tensor in graph_tensors(weights, depth).items():
        slot = model.graph.initializer.add(
            name=name,
            dims=tensor.shape,
            data_type=TensorProto.FLOAT,
            data_location=TensorProto.EXTERNAL,
        )
        slot.external_data.add(key="location", value=name)
    return model


if __name__ == "__main__":
    DINOV2_SMALL.require()
    graph = graph_for(DINOV2_SMALL.load(), DINOV2_SMALL.depth)
    (Path(__file__).parents[1] / "assets" / DINOV2_SMALL.graph).write_bytes(
        graph.SerializeToString()
    )

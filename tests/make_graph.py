"""Writes the network's ONNX graphs, which hold no weights: `python -m tests.make_graph`.

They are built ahead of time, since importing `onnx` takes most of a second and stops every thread.
"""

import re
from pathlib import Path

from onnx import TensorProto, helper, parser

from patchlens.core.features.network.tensors import block_tensors, embedding_tensors
from patchlens.core.features.network.weights import DINOV2_SMALL

HEAD_WIDTH = 64

GRAPH = """
<ir_version: 9, opset_import: ["": 20, "com.microsoft": 1]>
dinov2 (float[1, tokens, values] x {others}) => (float[1, tokens, width] y) {{ {body} }}
"""
PLACES = ", int64[patches] places"
EMBEDDING = "y = MatMul(x, embedding)"
PRODUCTS = "turned = Transpose<perm=[0, 2, 1]>(x) y = MatMul(x, turned)"
BLOCK = """
    normed1 = LayerNormalization<epsilon=1e-6>(x, scale1, shift1)
    queries = Linear(normed1, query)
    keys = Linear(normed1, key)
    values = Linear(normed1, value)
    # A merged token is attended to once for each of its patches.
    all_keys = Gather<axis=1>(keys, places)
    all_values = Gather<axis=1>(values, places)
    attended = com.microsoft.MultiHeadAttention<num_heads={heads}>(queries, all_keys, all_values)
    update1 = Linear(attended, dense)
    mixed = Add(x, update1)
    normed2 = LayerNormalization<epsilon=1e-6>(mixed, scale2, shift2)
    wide = Linear(normed2, fc1)
    active = Gelu(wide)
    update2 = Linear(active, fc2)
    y = Add(mixed, update2)
"""
LINEAR_CALL = r"(?P<y>\w+) = Linear\((?P<x>\w+), (?P<w>\w+)\)"
LINEAR = {
    "float32": r"\g<y>_raw = MatMul(\g<x>, \g<w>) \g<y> = Add(\g<y>_raw, \g<w>_bias)",
    "int8": r"\g<y> = com.microsoft.DynamicQuantizeMatMul(\g<x>, \g<w>, \g<w>_step, , \g<w>_bias)",
}


def graphs_for(weights):
    """By name: the patches' embedding, the tokens' products, and one block in each precision."""
    block = BLOCK.format(heads=len(weights["layernorm.weight"]) // HEAD_WIDTH)
    graphs = {"embedding": _graph(EMBEDDING, embedding_tensors(weights))}
    graphs["products"] = _graph(PRODUCTS, {})
    for precision, linear in LINEAR.items():
        body = re.sub(LINEAR_CALL, linear, block)
        graphs[precision] = _graph(body, block_tensors(weights, 0, precision), PLACES)
    return graphs


def _graph(body, tensors, others=""):
    model = parser.parse_model(GRAPH.format(body=body, others=others))
    for name, tensor in tensors.items():
        slot = model.graph.initializer.add(
            name=name,
            dims=tensor.shape,
            data_type=helper.np_dtype_to_tensor_dtype(tensor.dtype),
            data_location=TensorProto.EXTERNAL,
        )
        slot.external_data.add(key="location", value=name)
    return model


def write_graphs(weights, stem):
    for name, graph in graphs_for(weights).items():
        Path(f"{stem}-{name}.onnx").write_bytes(graph.SerializeToString())


if __name__ == "__main__":
    DINOV2_SMALL.require()
    write_graphs(DINOV2_SMALL.load(), Path(__file__).parents[1] / "assets" / DINOV2_SMALL.graphs)

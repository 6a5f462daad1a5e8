"""A random network with DINOv2's form, small enough to encode a picture in a millisecond or two."""

from hashlib import sha256

import numpy as np
from safetensors.numpy import save

from patchlens.core.features.network.weights import FILE_NAME, Checkpoint
from tests.make_graph import write_graphs

WIDTH, DEPTH, STORED_GRID = 64, 3, 5


def random_weights(seed=0):
    rng = np.random.default_rng(seed)

    def around(mean, *shape):
        return rng.normal(mean, 0.05, shape).astype(np.float32)

    weights = {
        "embeddings.cls_token": around(0, 1, 1, WIDTH),
        "embeddings.position_embeddings": around(0, 1, 1 + STORED_GRID**2, WIDTH),
        "embeddings.patch_embeddings.projection.weight": around(0, WIDTH, 3, 14, 14),
        "embeddings.patch_embeddings.projection.bias": 20 * around(0, WIDTH),
        "layernorm.weight": around(1, WIDTH),
        "layernorm.bias": around(0, WIDTH),
    }
    for block in range(DEPTH):
        own = {f"layer_scale{number}.lambda1": around(0.5, WIDTH) for number in (1, 2)}
        for name in "norm1", "norm2":
            own |= {f"{name}.weight": around(1, WIDTH), f"{name}.bias": around(0, WIDTH)}
        attention = "attention.query", "attention.key", "attention.value", "output.dense"
        for name in *(f"attention.{each}" for each in attention), "mlp.fc1", "mlp.fc2":
            own |= {f"{name}.weight": around(0, WIDTH, WIDTH), f"{name}.bias": around(0, WIDTH)}
        weights |= {f"encoder.layer.{block}.{name}": each for name, each in own.items()}
    return weights


def write_checkpoint(folder, seed=0):
    content = save(weights := random_weights(seed))
    (folder / FILE_NAME).write_bytes(content)
    digest = sha256(content).hexdigest()
    write_graphs(weights, stem := str(folder / "tiny"))
    return Checkpoint("tests/tiny", "0" * 40, digest, len(content), "CC0", WIDTH, DEPTH, stem)

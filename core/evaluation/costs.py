"""The time that a picture's features take, which trials share and so do not spend themselves."""

from functools import cache
from time import thread_time
from timeit import repeat

import numpy as np

from patchlens.core.arrays import Bools
from patchlens.core.base.batch import Batch
from patchlens.core.features.extractor import Extractor
from patchlens.core.features.network.extractor import Network
from patchlens.core.features.network.specification import Specification
from patchlens.core.features.network.weights import Checkpoint

TIMED_PICTURES = 32


def extraction_seconds(extractor: Extractor, pictures: Batch, mask: Bools | None) -> float:
    """Processor time for one picture that is in no cache."""
    if isinstance(extractor, Network):
        return _network_seconds(extractor.checkpoint, extractor.specified)
    sample, start = pictures[:TIMED_PICTURES], thread_time()
    extractor.extract(sample, mask)
    return (thread_time() - start) / len(sample)


@cache
def _network_seconds(checkpoint: Checkpoint, specification: Specification) -> float:
    from patchlens.core.features.network.tokens import Tokeniser

    tokeniser = Tokeniser(checkpoint, specification)
    picture = np.random.default_rng(0).random(specification.shape, np.float32)
    # The first run also loads the weights.
    return min(repeat(lambda: tokeniser.tokens(picture), timer=thread_time, number=1, repeat=2))

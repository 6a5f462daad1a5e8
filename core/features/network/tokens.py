"""From pictures of any size to the network's tokens, one picture to a core."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from hashlib import sha256
from threading import Lock
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from patchlens.core.arrays import Floats, Shape
from patchlens.core.errors import InputError
from patchlens.core.features.network.specification import Precision, Specification
from patchlens.core.features.network.weights import Checkpoint

if TYPE_CHECKING:
    from patchlens.core.features.network.vit import VisionTransformer

MOST_THREADS = 8
# Part of every key. Raise it when the same picture would get other tokens or another encoding.
RECIPE = 2

Item = TypeVar("Item")
Result = TypeVar("Result")

_loading = Lock()


class Tokeniser:
    """Threads may share it. The weights are loaded when the first picture needs them."""

    def __init__(self, checkpoint: Checkpoint, specification: Specification) -> None:
        if specification.weights != checkpoint.identity:
            raise InputError(
                f"The model was trained with the weights {specification.weights!r:.140}, and this "
                f"release has {checkpoint.identity}. Train it again."
            )
        if max(specification.depths) > checkpoint.depth:
            raise InputError(f"The network has only {checkpoint.depth} blocks.")
        self.checkpoint, self.specification = checkpoint, specification

    def tokens(self, picture: Floats) -> Floats:
        """(depths, 1 + patches, C) in float32, each of length 1.

        The class token comes first, and then the patches row by row.

        picture : (H, W) or (H, W, 3) in 0..1, which is stretched to the specification's shape
        """
        specification = self.specification
        with _loading:
            transformer = transformer_for(self.checkpoint, specification.precision)
        picture = stretched(picture, specification.shape)
        tokens = transformer.tokens(picture, specification.depths, specification.merged)
        return tokens / np.linalg.norm(tokens, axis=2, keepdims=True)

    def key(self, picture: Floats, purpose: bytes = b"") -> str:
        """A cache key for something made of a picture's tokens. `purpose` says what that is."""
        header = f"{RECIPE} {self.specification} {picture.shape} {purpose.hex()} "
        return sha256(header.encode() + picture.astype(np.float32).tobytes()).hexdigest()


@cache
def transformer_for(checkpoint: Checkpoint, precision: Precision) -> "VisionTransformer":
    from patchlens.core.features.network.vit import VisionTransformer

    return VisionTransformer(checkpoint, precision)


def stretched(picture: Floats, shape: Shape) -> Floats:
    """(*shape, 1 or 3) from a picture in 0..1, by bicubic resampling."""
    from PIL import Image

    planes = [
        np.asarray(Image.fromarray(plane).resize(shape[::-1], Image.Resampling.BICUBIC))
        for plane in np.moveaxis(np.atleast_3d(picture).astype(np.float32, copy=False), 2, 0)
    ]
    return np.stack(planes, axis=2).clip(0, 1)


def on_all_cores(
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Generator[Result, None, None]:
    """`map` on threads. Items are taken only as cores come free, so few are held at once."""
    threads = thread_count()
    running: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads, "patchlens-network")
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        yield from (each.result() for each in running)
    finally:
        pool.shutdown(cancel_futures=True)


def thread_count() -> int:
    """How many pictures go through the network at once."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_THREADS)

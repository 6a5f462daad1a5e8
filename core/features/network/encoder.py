"""Pictures through the network, one to a core, each once: what is kept of their tokens."""

import os
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from hashlib import sha256
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Bools, Floats
from patchlens.core.features.network.cache import CACHE
from patchlens.core.features.network.weights import SIDE, Checkpoint

if TYPE_CHECKING:
    from patchlens.core.features.network.vit import VisionTransformer

CELLS = 8  # a side; a cell is the mean of 2×2 patch tokens
# Part of every key. Raise it when the same picture would get another encoding.
RECIPE = 1
MOST_THREADS = 8

# cells : (C, CELLS, CELLS), of the last layer
# class_token : (C,)
# extremes : (6 C,), each channel's maximum and minimum over the cells, at three depths
# extreme_cells : (6 C,), where each of those lies
Encoding = NDArray[Any]


class Encoder:
    """Threads may share it. The weights are loaded when the first picture needs them."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, width = checkpoint, checkpoint.width
        self.dtype = np.dtype(
            [
                ("cells", "<f2", (width, CELLS, CELLS)),
                ("class_token", "<f2", (width,)),
                ("extremes", "<f2", (6 * width,)),
                ("extreme_cells", "u1", (6 * width,)),
            ]
        )
        self._network: VisionTransformer | None = None
        self._lock = Lock()

    def key(self, picture: Floats, masked: Bools) -> str:
        """Names the encoding of a float32 picture in 0..1. masked : (CELLS, CELLS), left out"""
        digest = sha256(f"{self._checkpoint.sha256} {RECIPE} {picture.shape}".encode())
        digest.update(masked.tobytes() + picture.tobytes())
        return digest.hexdigest()

    def cached(self, key: str) -> Encoding | None:
        content = CACHE.get(key)
        return None if content is None else np.frombuffer(content, self.dtype)[0]

    def encode(
        self, pictures: Iterable[tuple[str, Floats]], masked: Bools
    ) -> Generator[Encoding, None, None]:
        """Pictures with their keys. Each is cached when it is done, so stopping loses nothing."""
        network, threads = self.network(), thread_count()
        running: deque[Future[Encoding]] = deque()
        pool = ThreadPoolExecutor(threads, "patchlens-network")
        try:
            for key, picture in pictures:
                running.append(pool.submit(self._encoded, network, key, picture, masked))
                if len(running) > threads:
                    yield running.popleft().result()
            yield from (each.result() for each in running)
        finally:
            pool.shutdown(cancel_futures=True)

    def network(self) -> "VisionTransformer":
        from patchlens.core.features.network.vit import VisionTransformer

        with self._lock:
            if self._network is None:
                self._network = VisionTransformer(self._checkpoint)
            return self._network

    def _encoded(
        self, network: "VisionTransformer", key: str, picture: Floats, masked: Bools
    ) -> Encoding:
        if (encoding := self.cached(key)) is None:
            encoding = self.summary(network.tokens(stretched(picture)), masked)
            CACHE.put(key, encoding.tobytes())
        return encoding

    def summary(self, tokens: Floats, masked: Bools) -> Encoding:
        """From (layers, 1 + patches, C). It is rounded alike whether fresh or cached."""
        tokens = tokens / np.linalg.norm(tokens, axis=2, keepdims=True)
        layers, _, width = tokens.shape
        cells = tokens[:, 1:].reshape(layers, CELLS, 2, CELLS, 2, width).mean(axis=(2, 4))
        seen = cells[:, ~masked]
        encoding = np.zeros(1, self.dtype)[0]
        encoding["cells"] = np.moveaxis(cells[-1], 2, 0) * ~masked
        encoding["class_token"] = tokens[-1, 0]
        encoding["extremes"] = np.append(seen.max(axis=1), seen.min(axis=1))
        where = np.append(seen.argmax(axis=1), seen.argmin(axis=1))
        encoding["extreme_cells"] = np.flatnonzero(~masked)[where]
        return encoding


encoder_for = cache(Encoder)


def stretched(picture: Floats) -> Floats:
    """(SIDE, SIDE, 1 or 3) from a float32 picture in 0..1, by bicubic resampling."""
    from PIL import Image

    planes = [
        np.asarray(Image.fromarray(plane).resize((SIDE, SIDE), Image.Resampling.BICUBIC))
        for plane in np.moveaxis(np.atleast_3d(picture), 2, 0)
    ]
    return np.stack(planes, axis=2).clip(0, 1)


def thread_count() -> int:
    """How many pictures go through the network at once."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_THREADS)

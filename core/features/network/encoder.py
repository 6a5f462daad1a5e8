"""What classifiers keep of a picture's tokens. Each picture goes through the network once."""

from collections.abc import Callable, Generator, Iterable
from functools import cache
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Bools, Floats
from patchlens.core.features.network.cache import CACHE
from patchlens.core.features.network.specification import GRID, Specification
from patchlens.core.features.network.tokens import Tokeniser, on_all_cores
from patchlens.core.features.network.weights import Checkpoint

POOLED = 2  # tokens along the side of a cell
CELLS = GRID // POOLED  # along the side of a picture

# cells : (C, CELLS, CELLS), of the last depth; each is the mean of its tokens
# class_token : (C,)
# extremes : (6 C,), each channel's maximum and minimum over the cells, at three depths
# extreme_cells : (6 C,), where each of those lies
# deviations : (3 C,), each channel's standard deviation over the tokens, at three depths
Encoding = NDArray[Any]


@cache
def encoding_type(width: int) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("cells", "<f2", (width, CELLS, CELLS)),
            ("class_token", "<f2", (width,)),
            ("extremes", "<f2", (6 * width,)),
            ("extreme_cells", "u1", (6 * width,)),
            ("deviations", "<f2", (3 * width,)),
        ]
    )


@cache
def _spelled(dtype: np.dtype[np.void]) -> bytes:
    """Cached, as this takes longer than hashing a small picture."""
    return str(dtype).encode()


class Encoder:
    """masked : (CELLS, CELLS), true at the cells that are left out"""

    def __init__(self, checkpoint: Checkpoint, specification: Specification, masked: Bools) -> None:
        self._tokeniser, self._masked = Tokeniser(checkpoint, specification), masked
        self._dtype = encoding_type(checkpoint.width)

    def key(self, picture: Floats) -> str:
        """Names the encoding of a picture in 0..1."""
        return self._tokeniser.key(picture, _spelled(self._dtype) + self._masked.tobytes())

    def cached(self, key: str) -> Encoding | None:
        content = CACHE.get(key)
        return None if content is None else np.frombuffer(content, self._dtype)[0]

    def encode(self, pictures: Iterable[tuple[str, Floats]]) -> Generator[Encoding, None, None]:
        """Pictures with their keys. Each is cached when it is done, so stopping loses nothing."""
        return on_all_cores(lambda keyed: self._encoded(*keyed), pictures)

    def token_maps(self, key: str, picture: Callable[[], Floats]) -> Floats:
        """(depths, GRID, GRID, C) in float16, made on demand: they are ten times an encoding.

        key : of the picture's encoding. The picture is read only if they are not cached
        """
        key = sha256(f"tokens of {key}".encode()).hexdigest()
        if (content := CACHE.get(key)) is None:
            content = self._tokeniser.tokens(picture())[:, 1:].astype("<f2").tobytes()
            CACHE.put(key, content)
        width = self._tokeniser.checkpoint.width
        return np.frombuffer(content, "<f2").reshape(-1, GRID, GRID, width)

    def _encoded(self, key: str, picture: Floats) -> Encoding:
        if (encoding := self.cached(key)) is None:
            encoding = self._summary(self._tokeniser.tokens(picture))
            CACHE.put(key, encoding.tobytes())
        return encoding

    def _summary(self, tokens: Floats) -> Encoding:
        """From (depths, 1 + patches, C). It is rounded alike whether fresh or cached."""
        depths, _, width = tokens.shape
        patches = tokens[:, 1:].reshape(depths, CELLS, POOLED, CELLS, POOLED, width).swapaxes(2, 3)
        cells = patches.mean(axis=(3, 4))
        is_seen = ~self._masked
        seen = cells[:, is_seen]
        encoding = np.zeros(1, self._dtype)[0]
        encoding["cells"] = np.moveaxis(cells[-1], 2, 0) * is_seen
        encoding["class_token"] = tokens[-1, 0]
        encoding["extremes"] = np.append(seen.max(axis=1), seen.min(axis=1))
        where = np.append(seen.argmax(axis=1), seen.argmin(axis=1))
        encoding["extreme_cells"] = np.flatnonzero(is_seen)[where]
        encoding["deviations"] = patches[:, is_seen].std(axis=(1, 2, 3)).ravel()
        return encoding

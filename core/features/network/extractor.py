"""A pretrained network's patch tokens as features, from the most detail that the source has."""

from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, closing
from contextvars import ContextVar
from dataclasses import dataclass
from math import ceil, log2
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Bools, Floats, Shape, resized_mask, to_grey, unmasked
from patchlens.core.base.batch import Batch, Original
from patchlens.core.context import set_within
from patchlens.core.errors import InputError
from patchlens.core.features.extractor import Channel, Extractor, numbered_channels
from patchlens.core.features.network.cache import CACHE
from patchlens.core.features.network.encoder import CELLS, POOLED, Encoder, Encoding, encoding_type
from patchlens.core.features.network.specification import GRID, MERGED, Specification
from patchlens.core.features.network.weights import DINOV2_SMALL, Checkpoint
from patchlens.core.progress import track, track_slow

BLANK = 0.45  # the network's mean grey, which draws the least attention to a mask
# Fewer pictures than this are done too soon to be worth a progress report of their own.
WORTH_REPORTING = 16

_is_dry_run = ContextVar("is_dry_run", default=False)
# The cache keys of each original that was read, so that its file is not read again to find them.
_keys_of: WeakKeyDictionary[Original, dict[Hashable, str]] = WeakKeyDictionary()


def dry_run() -> AbstractContextManager[None]:
    """Every feature is 1 inside the block, so that a model's shapes are checked without weights."""
    return set_within(_is_dry_run, True)


@dataclass(frozen=True)
class Network(Extractor):
    """All fields but the checkpoint are learned, so new pictures are seen as in training.

    specification : of the network that it was trained with
    reads_source : training pictures were read again, since their source had more detail
    black, white : the values that the network gets as 0 and 1
    """

    title = "DINOv2"
    label = "Network"
    help = "Train on what a pretrained network sees. It suits cells, defects, textures and photos."
    drawn_as = "contributions"
    uses_colour = True
    is_computed = True
    is_embedding = True

    checkpoint: Checkpoint = DINOV2_SMALL
    specification: Specification | None = None
    reads_source: bool = False
    is_grey: bool = False
    black: float = 0.0
    white: float = 1.0

    @property
    def channels(self) -> tuple[Channel, ...]:
        return numbered_channels(self.checkpoint.width)

    @property
    def specified(self) -> Specification:
        """Its `specification`, or before training the one that new models get."""
        if self.specification:
            return self.specification
        # Early blocks see texture and colour, which the last has learned to ignore.
        thirds = tuple(self.checkpoint.depth * third // 3 for third in (1, 2, 3))
        return Specification(self.checkpoint.identity, (GRID, GRID), thirds, merged=MERGED)

    def __post_init__(self) -> None:
        if self.specified.grid != (GRID, GRID) or len(self.specified.depths) != 3:
            raise InputError(f"Classifiers take {GRID}×{GRID} patches at three depths.")

    def encoder(self, mask: Bools | None) -> Encoder:
        on_grid = self.mask_on_grid(mask)
        masked = np.zeros((CELLS, CELLS), bool) if on_grid is None else on_grid
        return Encoder(self.checkpoint, self.specified, masked)

    def grid(self, shape: Shape) -> Shape:
        return CELLS, CELLS

    def learn(self, pictures: Batch, mask: Bools | None) -> dict[str, Any]:
        self.checkpoint.require()
        black, white = _value_range(pictures.pixels, mask)
        return {
            "specification": self.specified,
            "reads_source": pictures.has_more_detail(self.specified.shape),
            "is_grey": pictures.pixels.ndim == 3,
            "black": black,
            "white": white,
        }

    def fill_cache(self, pictures: Batch, mask: Bools | None) -> None:
        # More than the cache holds would be gone again before they are used.
        room = CACHE.disk_bytes // (2 * self._encoding_type.itemsize)
        if self._key(mask) not in pictures.features:
            for _ in self._encodings(pictures[:room], mask):
                pass

    def are_cached(self, pictures: Batch, mask: Bools | None) -> Bools:
        """(N,): whether each picture's features can be had without a pass."""
        encoder, inputs = self.encoder(mask), _Inputs(self, pictures, mask)
        return np.array(
            [encoder.cached(inputs.key(row)) is not None for row in range(len(pictures))]
        )

    def extract(self, pictures: Batch, mask: Bools | None) -> Floats:
        return self.encoded(pictures, mask, "cells")

    def maps(self, pictures: Batch | Floats, mask: Bools | None = None) -> Floats:
        return self.extract(Batch.of(pictures), mask)

    def encoded(self, pictures: Batch, mask: Bools | None, part: str) -> Floats:
        """(N, ...) in float32: one part of each picture's `Encoding`."""
        if (carried := pictures.features.get(self._key(mask))) is not None:
            return carried[part].astype(np.float32)
        values = np.ones((len(pictures), *self._encoding_type[part].shape), "f4")
        for index, encoding in self._encodings(pictures, mask):
            values[index] = encoding[part]
        return values

    def token_maps(self, picture: Batch, mask: Bools | None, depths: int = 3) -> Floats:
        """(depths, C, GRID, GRID) for a batch of one, at the last so many depths.

        The first call for a picture takes a pass.
        """
        if _is_dry_run.get():
            return np.ones((depths, self.checkpoint.width, GRID, GRID))
        inputs = _Inputs(self, picture, mask)
        tokens = self.encoder(mask).token_maps(inputs.key(0), lambda: inputs.picture(0))
        return np.moveaxis(tokens[-depths:].astype(np.float32), 3, 1)

    def within_cells(self, weights: Floats, picture: Batch, mask: Bools | None) -> Floats:
        """weights : (C, CELLS, CELLS) for the last depth, or (depths, C, CELLS, CELLS)"""
        shape, blocks = (picture.shape[1], picture.shape[2]), (CELLS, POOLED, CELLS, POOLED)
        weights = weights.reshape(-1, *weights.shape[-3:])
        tokens = self.token_maps(picture, mask, len(weights))
        tokens = np.moveaxis(tokens, 1, 3).reshape(len(weights), *blocks, -1)
        weights = np.ascontiguousarray(np.moveaxis(weights, 1, 3), np.float32)[:, :, None, :, None]
        products = np.vecdot(tokens, weights).sum(axis=0, dtype=np.float64) / POOLED**2
        # A wholly masked token has no pixel to be drawn on, so it counts in no mean.
        is_seen = resized_mask(unmasked(mask, shape), (GRID, GRID)).reshape(blocks)
        counts = np.maximum(is_seen.sum(axis=(1, 3), keepdims=True), 1)
        means = np.sum(products, axis=(1, 3), keepdims=True, where=is_seen) / counts
        return self.to_pixels((products - means).reshape(GRID, GRID), shape, mask)

    @property
    def _encoding_type(self) -> np.dtype[np.void]:
        return encoding_type(self.checkpoint.width)

    def _row_type(self, shape: Shape) -> np.dtype[Any]:
        return self._encoding_type

    def _fill(self, features: NDArray[Any], pictures: Batch, mask: Bools | None) -> None:
        for index, encoding in self._encodings(pictures, mask):
            features[index] = encoding

    def _encodings(self, pictures: Batch, mask: Bools | None) -> Iterator[tuple[int, Encoding]]:
        """Each picture's index and encoding, the cached ones first."""
        if _is_dry_run.get() or not len(pictures):
            return
        encoder, inputs = self.encoder(mask), _Inputs(self, pictures, mask)
        missing: list[int] = []
        for index in track(range(len(pictures)), "Looking for cached features"):
            # After many misses the rest are likely new too, and their files are read only once.
            is_put_off = len(missing) >= WORTH_REPORTING and inputs.must_be_read(index)
            if is_put_off or (encoding := encoder.cached(inputs.key(index))) is None:
                missing.append(index)
            else:
                yield index, encoding
        if missing:
            report = track_slow if len(missing) >= WORTH_REPORTING else track
            with closing(encoder.encode(map(inputs.keyed, missing))) as new:
                yield from zip(missing, report(new, "Running DINOv2", len(missing)), strict=True)


class _Inputs:
    """What the network is shown of each picture in a stack. No picture depends on another."""

    def __init__(self, network: Network, pictures: Batch, mask: Bools | None) -> None:
        self._network, self._pictures, self._mask = network, pictures, mask
        self._encoder = network.encoder(mask)
        if network.reads_source:
            pictures.require_detail()
        self._view = network._key(mask), pictures.value_range

    def must_be_read(self, index: int) -> bool:
        """Whether its key takes reading its file."""
        return self._network.reads_source and self._view not in self._known_keys(index)

    def key(self, index: int) -> str:
        return self._known_keys(index).get(self._view) or self.keyed(index)[0]

    def keyed(self, index: int) -> tuple[str, Floats]:
        """Its key and its `picture`."""
        picture, keys = self.picture(index), self._known_keys(index)
        if self._view not in keys:
            keys[self._view] = self._encoder.key(picture)
        return keys[self._view], picture

    def _known_keys(self, index: int) -> dict[Hashable, str]:
        if self._pictures.originals is None or not self._network.reads_source:
            return {}
        original: Original = self._pictures.originals[index]
        original.check()
        return _keys_of.setdefault(original, {})

    def picture(self, index: int) -> Floats:
        """In float32, in 0..1, and blanked where it is masked."""
        network, picture = self._network, self._pictures.pixels[index]
        if network.reads_source:
            picture = self._pictures.most_detailed(index, network.specified.shape)
        if network.is_grey:
            picture = to_grey(picture[None])[0]
        black, white = network.black, network.white
        picture = ((picture.clip(black, white) - black) / (white - black)).astype(np.float32)
        if self._mask is not None:
            picture[resized_mask(self._mask, picture.shape[:2])] = BLANK
        return picture


def _value_range(pictures: Floats, mask: Bools | None) -> tuple[float, float]:
    """0 and 1, unless the pictures are signed, very dark, or mostly on a larger scale.

    The bounds are powers of two, the same in every fold, so that folds share cached features.
    """
    seen = pictures if mask is None else pictures[:, ~mask]
    within = tuple(range(1, seen.ndim))
    lows = seen.min(axis=within)
    peaks = np.maximum(seen.max(axis=within), -lows)
    peak, usual = float(peaks.max()), float(np.quantile(peaks, 0.75, method="lower"))
    if peak >= 2:  # a few pictures on another scale must not turn the rest black
        peak = 1 if usual < 2 else min(peak, 2 * usual)
    white = 1.0 if peak == 0 or 1 / 8 < peak < 2 else 2.0 ** ceil(log2(peak))
    return (-white if np.median(lows) < -white / 4 else 0.0), white

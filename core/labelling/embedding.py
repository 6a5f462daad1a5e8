"""One vector for each picture, in which several kinds of feature count equally."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from patchlens.core.arrays import (
    Bools,
    Floats,
    area_means,
    blanked,
    evenly,
    gaussian,
    resized_mask,
    white_level,
)
from patchlens.core.base.batch import Batch
from patchlens.core.features.edges import Edges
from patchlens.core.features.extractor import Extractor
from patchlens.core.features.network.extractor import Network
from patchlens.core.features.pixels import Colour
from patchlens.core.progress import checkpoint, track

# The principal axes come from a sample, so that time and memory grow linearly with the pictures.
SAMPLE, DIMENSIONS = 1024, 512
AT_ONCE = 128  # pictures
SIDE = 32  # edges and colour are taken from pictures of at most this size
LEVELS = 8  # of each colour channel's histogram

Parts = Callable[[Batch], list[Floats]]


def embed(pictures: Batch, extractor: Extractor, mask: Bools | None) -> Floats:
    """(N, D) in float32: a 1 for the intercept, and then values with a total variance of 1."""
    extractor = replace(extractor, **extractor.learn(pictures, mask))
    extractor.fill_cache(pictures, mask)
    sampled = evenly(np.arange(len(pictures)), SAMPLE)
    white = _white(blanked(pictures.pixels[sampled], mask))
    parts: Parts = partial(_parts, extractor=extractor, mask=mask, white=white)
    mean, axes, on_sample = _principal_axes(parts, pictures[sampled])
    vectors = np.ones((len(pictures), 1 + axes.shape[1]), np.float32)
    vectors[sampled, 1:] = on_sample
    others = np.setdiff1d(np.arange(len(pictures)), sampled)
    for start in track(range(0, len(others), AT_ONCE), "Comparing pictures"):
        rows = others[start : start + AT_ONCE]
        vectors[rows, 1:] = (np.hstack(parts(pictures[rows])) - mean) @ axes
    return vectors


def _white(pixels: Floats) -> float:
    """What to divide by, so that dim pictures and those in 0..255 fill the histogram too."""
    return max(white_level(pixels), float(pixels.max()))


def _principal_axes(parts: Parts, sample: Batch) -> tuple[Floats, Floats, Floats]:
    """The mean (D,) of the joined parts, their axes (D, k), and the sample on those axes."""
    starts = track(range(0, len(sample), AT_ONCE), "Describing pictures")
    chunks = [parts(sample[start : start + AT_ONCE]) for start in starts]
    each = [np.concatenate(part) for part in zip(*chunks, strict=True)]
    variances = np.array([part.var(axis=0, dtype=np.float64).sum() for part in each])
    # A part that never varies, such as the colour of grey pictures, gets no weight.
    varies = variances > 1e-10
    weights = varies / np.sqrt(np.where(varies, variances, 1) * max(varies.sum(), 1))
    scales = np.repeat(weights, [part.shape[1] for part in each]).astype(np.float32)
    values = np.hstack(each)
    mean = values.mean(axis=0)
    values -= mean
    values *= scales
    checkpoint()
    squares, directions = np.linalg.eigh(np.dot(values, values.T).astype(np.float64))
    checkpoint()
    # Smaller eigenvalues are the rounding of float32, which their axes would magnify.
    kept = np.flatnonzero(squares > 1e-5 * squares.max())[::-1][:DIMENSIONS]
    lengths, directions = np.sqrt(squares[kept]), directions[:, kept]
    axes = scales[:, None] * np.dot(values.T, (directions / lengths).astype(np.float32))
    return mean, axes, directions * lengths


def _parts(pictures: Batch, extractor: Extractor, mask: Bools | None, white: float) -> list[Floats]:
    """(N, D) for each kind of feature."""
    small, small_mask = _small(pictures, mask)
    small = small / white
    edges = Edges().maps(small, small_mask)
    if extractor.is_embedding:
        parts = [edges[..., ::2, ::2], *_network_parts(pictures, extractor, mask)]
    else:
        parts = [edges[..., ::2, ::2], *_plain_parts(edges, Colour().maps(small, small_mask))]
    return [part.reshape(len(pictures), -1).astype(np.float32) for part in parts]


def _network_parts(pictures: Batch, extractor: Extractor, mask: Bools | None) -> list[Floats]:
    """The picture as a whole, its layout, its middle, and small things wherever they lie."""
    pictures = extractor.prepared(pictures, mask)
    maps = extractor.maps(pictures, mask)
    whole = maps.mean(axis=(2, 3))
    whole /= np.linalg.norm(whole, axis=1, keepdims=True).clip(1e-9)
    if isinstance(extractor, Network):
        whole = np.hstack([extractor.encoded(pictures, mask, "class_token"), whole])
        extremes = extractor.encoded(pictures, mask, "extremes")
    else:
        extremes = np.hstack([maps.max(axis=(2, 3)), maps.min(axis=(2, 3))])
    return [whole, area_means(maps, (4, 4)), _middle(maps), extremes]


def _plain_parts(edges: Floats, colours: Floats) -> list[Floats]:
    """Where edges and colours lie, and how much there is of each wherever it lies."""
    levels = np.linspace(0, 1, LEVELS, dtype=np.float32)[:, None, None, None, None]
    in_bins = np.maximum(1 - (LEVELS - 1) * abs(colours - levels), 0)
    histograms = [in_bins.mean(axis=(3, 4)), _middle(in_bins)]
    return [
        area_means(edges, (4, 4)),
        np.hstack([_middle(edges), edges.mean(axis=(2, 3)), edges.std(axis=(2, 3))]),
        area_means(colours - colours.mean(axis=(2, 3), keepdims=True), (8, 8)),
        np.sqrt(np.concatenate(histograms)).swapaxes(0, 1),
    ]


def _small(pictures: Batch, mask: Bools | None) -> tuple[Floats, Bools | None]:
    shape = min(pictures.shape[1], SIDE), min(pictures.shape[2], SIDE)
    planes = Colour().maps(pictures, mask)
    small_mask = None if mask is None else resized_mask(mask, shape)
    if small_mask is not None and small_mask.all():
        small_mask = None  # the painted pixels are black already
    return np.moveaxis(area_means(planes, shape), 1, 3), small_mask


def _middle(maps: Floats) -> Floats:
    """The mean over the last two axes, weighted towards the middle, where a crop's subject is."""
    down, across = (gaussian(1, side, side / 6)[0] for side in maps.shape[-2:])
    return maps @ across @ down

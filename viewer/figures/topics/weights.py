"""A linear model's weights as a panel, drawn as its extractor asks."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from patchlens.core.arrays import Floats
from patchlens.core.baselines.pca import PCAFisher
from patchlens.core.features.extractor import Channel
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.panel import Panel, Scale, Strokes, as_rgb
from patchlens.viewer.figures.topics.cells import GAP_KEY, GAP_SCALE, gap_panel
from patchlens.viewer.figures.topics.classes import class_name, class_scale
from patchlens.viewer.figures.topics.pictures import grey_mean

WEIGHT_SCALE = Scale.between("against the class", "for it")
MOST_CELLS = 20  # strokes along the longer side
# Bands of strength, as fractions of the strongest. Each is drawn thicker than the one before.
STRENGTHS = (0.22, 0.4, 0.6, 1.0)


def gamma_text(gamma: float) -> str:
    return f"γ = {gamma:.10g}"


def discriminant_panel(
    estimator: SmoothSVM, label: str, channel: int | None = None, backdrop: Floats | None = None
) -> Panel:
    """The weights that speak for `label`, each panel scaled to its own largest.

    channel : one of the features' channels; with None, all of them
    backdrop : (H, W), the picture under the strokes; by default the mean strength of edges
    """
    output, sign = estimator.output_for(label)
    weights, kinds = sign * estimator.coef_[output], estimator.extractor.channels
    caption = gamma_text(estimator.gamma_)
    drawn_as = estimator.extractor.drawn_as if channel is None else "image"
    if drawn_as == "strokes":
        behind = estimator.mean_.sum(axis=0) if backdrop is None else backdrop
        panel, what = _stroke_panel(weights, kinds, behind), "strongest edges"
    elif drawn_as == "contributions":
        panel = gap_panel(estimator, label)
        what = panel.title
    else:
        shown = slice(None) if channel is None else slice(channel, channel + 1)
        values, names = np.hstack(list(weights[shown])), tuple(kind.name for kind in kinds[shown])
        limit, has_several = float(np.abs(values).max()), len(names) > 1
        panel = Panel(colours.shades(values, limit), values=values, channels=names * has_several)
        what = f"{names[0]}: " * (channel is not None) + f"weights to ±{limit:.2g}"
    mask = estimator.extractor.mask_on_grid(estimator.mask)
    if mask is not None:
        mask = np.tile(mask, len(panel.channels) or 1)
    return replace(
        panel,
        mask=panel.mask if drawn_as == "contributions" else mask,
        caption=caption,
        title=caption,
        details=(what,) if estimator.converged_ else (what, "did not converge"),
        scale=panel.scale or class_scale(estimator, label),
        key=caption,
    )


def linear_panel(estimator: SmoothSVM | PCAFisher, label: str, channel: int | None = None) -> Panel:
    """The discriminant image of a model without its data, named after its class."""
    if isinstance(estimator, SmoothSVM):
        panel = discriminant_panel(estimator, label, channel, grey_mean(estimator))
    else:
        output, sign = estimator.output_for(label)
        weights = sign * estimator.coef_[output]
        limit, scale = float(abs(weights).max()), class_scale(estimator, label)
        pixels, title = colours.shades(weights, limit), f"weights to ±{limit:.2g}"
        panel = Panel(pixels, title=title, values=weights, scale=scale, mask=estimator.mask)
    name, key = class_name(label), f"Discriminant images: {label}"
    return replace(panel, caption=name, title=name, details=(panel.title, *panel.details), key=key)


def shared_scale(panel: Panel) -> Scale:
    """One colour bar for the discriminant images of several classes, of which this is one."""
    return GAP_SCALE if panel.scale is GAP_SCALE else WEIGHT_SCALE


def _stroke_panel(weights: Floats, kinds: tuple[Channel, ...], backdrop: Floats) -> Panel:
    """In each cell, a stroke along the edge that speaks most for the class, and one against."""
    oriented = [index for index, kind in enumerate(kinds) if kind.angle is not None]
    angles = np.array([kinds[index].angle for index in oriented])
    is_signed = np.array([kinds[index].signed for index in oriented])
    height, width = backdrop.shape
    side = -(-max(height, width) // MOST_CELLS)
    (down, rows), (across, cols) = _cells(height, side), _cells(width, side)
    pooled = (down @ weights @ across.T)[oriented]
    centres = cols + 1j * rows[:, None]
    strongest = np.abs(pooled).max() or 1
    strokes = []
    for (low, high), sign in product(pairwise(STRENGTHS), (-1, 1)):
        best, strength = (sign * pooled).argmax(axis=0), (sign * pooled).max(axis=0) / strongest
        drawn = (strength > low) & (strength <= high)
        normal = np.exp(1j * angles[best[drawn]])
        # A signed edge stands towards its light side, so that opposite ones do not hide each other.
        middle = centres[drawn] + 0.14 * side * normal * is_signed[best[drawn]]
        half = 0.6 * side * np.sqrt(strength[drawn]) * 1j * normal
        start, end = middle - half, middle + half
        ends = np.stack([start.real, start.imag, end.real, end.imag], axis=1)
        colour = colours.shade(sign * (0.4 + 0.55 * high), 1)
        strokes.append(Strokes(ends.clip(0, [width, height] * 2), colour, 0.26 * side * high))
    light = (backdrop - backdrop.min()) / (np.ptp(backdrop) or 1)
    most, least = weights.max(axis=0), weights.min(axis=0)
    leading = np.where(most >= -least, most, least)
    pixels = as_rgb((115 + 60 * light).astype(np.uint8))
    return Panel(pixels, values=leading, strokes=tuple(strokes))


def _cells(size: int, side: int) -> tuple[Floats, Floats]:
    """The (cells, size) matrix that averages over cells along one axis, and their centres."""
    count = -(-size // side)
    member = (np.arange(size) * count // size == np.arange(count)[:, None]).astype(np.float32)
    averaging = member / member.sum(axis=1, keepdims=True)
    return averaging, averaging @ (np.arange(size) + 0.5)


def key_to(panel: Panel) -> str:
    """The sentence of a caption on how a discriminant image is drawn."""
    if panel.scale is GAP_SCALE:
        return f"{GAP_KEY} Each image is scaled to its own largest cell."
    channels = f" Its channels, from the left: {', '.join(panel.channels)}." * bool(panel.channels)
    return f"Each image is scaled to its own largest weight.{channels}"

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
from patchlens.viewer.figures.topics.classes import class_scale, spoken
from patchlens.viewer.figures.topics.pictures import grey_mean
from patchlens.viewer.figures.topics.squares import GAP_KEY, GAP_SCALE, gap_panel

WEIGHT_SCALE = Scale("against the class", "relative weight", "for it", limit=1)
MOST_SQUARES = 20  # strokes along the longer side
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
    caption, scale = gamma_text(estimator.gamma_), class_scale(estimator, label)
    drawn_as = estimator.extractor.drawn_as if channel is None else "image"
    if estimator.extractor.drawn_as == "image":
        scale = _brightness_scale(spoken(label))
    if drawn_as == "strokes":
        behind = estimator.mean_.sum(axis=0) if backdrop is None else backdrop
        panel = replace(_stroke_panel(weights, kinds, behind), title="strongest edges", scale=scale)
    elif drawn_as == "contributions":
        panel = gap_panel(estimator, label)
    elif channel is not None:
        panel = replace(_shaded_panel(weights[channel], scale), title=kinds[channel].name)
    else:
        names = tuple(kind.name for kind in kinds) if len(kinds) > 1 else ()
        panel = replace(_shaded_panel(np.hstack(list(weights)), scale), channels=names)
    mask = estimator.extractor.mask_on_grid(estimator.mask)
    if mask is not None:
        mask = np.tile(mask, len(panel.channels) or 1)
    warning = "" if estimator.converged_ else "did not converge"
    return replace(
        panel,
        mask=panel.mask if drawn_as == "contributions" else mask,
        caption=caption,
        title=caption,
        details=tuple(filter(None, [panel.title, warning])),
        key=caption,
    )


def linear_panel(estimator: SmoothSVM | PCAFisher, label: str, channel: int | None = None) -> Panel:
    """The discriminant image of a model without its data, named after its class."""
    if isinstance(estimator, SmoothSVM):
        panel = discriminant_panel(estimator, label, channel, grey_mean(estimator))
    else:
        output, sign = estimator.output_for(label)
        panel = _shaded_panel(sign * estimator.coef_[output], _brightness_scale(spoken(label)))
        panel = replace(panel, mask=estimator.mask)
    name, key = spoken(label), f"Discriminant images: {label}"
    details = tuple(filter(None, [panel.title, *panel.details]))
    return replace(panel, caption=name, title=name, details=details, key=key)


def shared_scale(panel: Panel, is_one_class: bool = False) -> Scale:
    """One colour bar for several discriminant images like this one, each scaled to its largest."""
    assert panel.scale
    if panel.scale is GAP_SCALE:
        return GAP_SCALE
    if is_one_class:
        return WEIGHT_SCALE._replace(low=panel.scale.low, high=panel.scale.high)
    return _brightness_scale("the class") if panel.scale.is_of_brightness else WEIGHT_SCALE


def _brightness_scale(name: str) -> Scale:
    """A negative weight does not speak against a class: it speaks for it where a pixel is dark."""
    low, high = f"darker speaks for {name}", f"brighter speaks for {name}"
    return WEIGHT_SCALE._replace(low=low, high=high, is_of_brightness=True)


def _shaded_panel(weights: Floats, scale: Scale) -> Panel:
    limit = float(np.abs(weights).max())
    scale = scale._replace(middle="weight", limit=limit)
    return Panel(colours.shades(weights, limit), values=weights, scale=scale)


def _stroke_panel(weights: Floats, kinds: tuple[Channel, ...], backdrop: Floats) -> Panel:
    """In each square, a stroke along the edge that speaks most for the class, and one against."""
    oriented = [index for index, kind in enumerate(kinds) if kind.angle is not None]
    angles = np.array([kinds[index].angle for index in oriented])
    is_signed = np.array([kinds[index].signed for index in oriented])
    height, width = backdrop.shape
    side = -(-max(height, width) // MOST_SQUARES)
    (down, rows), (across, cols) = _squares(height, side), _squares(width, side)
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


def _squares(size: int, side: int) -> tuple[Floats, Floats]:
    """The (squares, size) matrix that averages over squares along one axis, and their centres."""
    count = -(-size // side)
    member = (np.arange(size) * count // size == np.arange(count)[:, None]).astype(np.float32)
    averaging = member / member.sum(axis=1, keepdims=True)
    return averaging, averaging @ (np.arange(size) + 0.5)


def key_to(panel: Panel) -> str:
    """The sentence of a caption on how a discriminant image is drawn."""
    if panel.scale is GAP_SCALE:
        return f"{GAP_KEY} Each image is scaled to its own largest square."
    key = "Each image is scaled to its own largest weight."
    if panel.strokes:
        return f"Strokes lie along the edges that speak most for and against the class. {key}"
    if panel.channels:
        key += f" Its channels, from the left: {', '.join(panel.channels)}."
    if not (panel.scale and panel.scale.is_of_brightness):
        return f"Where a weight is positive, this edge speaks for the class. {key}"
    return (
        "Where a weight is positive, a brighter pixel speaks for the class; where it is negative, "
        f"a darker one does. {key}"
    )

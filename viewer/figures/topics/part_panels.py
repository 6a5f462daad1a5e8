"""A part with its hot spot, and one place of it beside its best match among the good prototypes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image

from patchlens.core.arrays import Bools, Floats, Shape
from patchlens.core.results.parts import Part, Parts, Square
from patchlens.core.similarity.one_class.classifier import OneClassSimilarity
from patchlens.viewer.figures.colours import HALO, SKY, Bytes
from patchlens.viewer.figures.heat import HOT, heat_overlay
from patchlens.viewer.figures.panel import Contour, Outline, Panel, Scale, Strokes, as_rgb
from patchlens.viewer.figures.sheet import Gallery
from patchlens.viewer.figures.topics.captions import signed
from patchlens.viewer.figures.topics.classes import class_name, spoken
from patchlens.viewer.figures.topics.pictures import picture_name

HOT_SPOT, TRUE_MASK, PLACE = "#FF4A2E", SKY, "#FFFFFF"
BEYOND = "#D5DEEB"  # tinted, so that it is not taken for part of a grey picture
HOT_SHARES = 0.25, 0.8  # the least and the most of the peak's heat at the hot spot's outline
LINE_WIDTH = 1 / 360  # of a picture's longer side
OVERLAY_SIDE = 400  # heat and masks are drawn at this size at most
CLOSE_UP_SQUARES, CLOSE_UP_SIDE = 7, 280
EXPLANATION = (
    "The model compares every place of a part with good parts, and tints it yellow to orange where "
    "it differs more than good parts do."
)
HEAT_SCALE = Scale(
    "0",
    "difference from good parts",
    f"{HOT:g}+",
    heat_overlay(np.linspace(0, HOT, 255)[None], (1, 255))[0],
)


def outcome(parts: Parts, score: float) -> str:
    """Such as "flagged +0.84"."""
    return f"{'flagged' if parts.is_flagged(score) else 'passed'} {signed(score)}"


def verdict_sentence(part: Part) -> str:
    """What the model makes of a part, and whether its label agrees."""
    parts, example, study = part.parts, part.example, part.parts.assessment.study
    if study is None or example.row is None or not (study.whole or study).data.labels[example.row]:
        return "Flagged." if part.is_flagged else "Passed."
    if study.data.labels[example.row] == study.data.normal:
        start = "False alarm" if part.is_flagged else "Rightly passed"
    else:
        start = "Rightly flagged" if part.is_flagged else "Missed"
    return f"{start}: it is labelled {spoken(parts.label_of(example.row))}."


def basis_sentence(part: Part) -> str:
    """Its score, and whether the model has seen it, which makes it look better than a new one."""
    threshold = f"{part.parts.estimator.threshold_:.3g}".replace("-", "−")
    scores = f"scores {signed(part.score)}, and parts above {threshold} are flagged."
    if part.example.row is None:
        return f"It {scores}"
    if not part.is_in_training:
        return f"It {scores} The model did not train on this picture."
    trained = "This picture trained the model"
    if part.prototype is not None:
        trained += f" as prototype {part.prototype + 1}"
    if part.held_out_score is None:
        return f"It {scores} {trained}, so its score and tint are optimistic."
    return f"Held out of training, it {scores} {trained}, so its tint is optimistic."


def part_panel(part: Part) -> Panel:
    """Under its heat, with the hot spot of a flagged part and the true mask outlined."""
    heat, shape = part.comparison.heat, part.picture.shape[:2]
    strokes: list[Strokes] = []
    if part.truth is not None:
        strokes += _contour(_resized(part.truth, _within(shape)), 0.01, shape, TRUE_MASK)
    if part.has_hot_spot:
        # An odd factor keeps each square's own value, and with it the peak.
        smooth = _resized(heat, (5 * heat.shape[0], 5 * heat.shape[1]))
        # Good parts reach a heat of 1, but around a strong peak that outlines too much.
        level = np.clip(1, *np.multiply(HOT_SHARES, heat.max()))
        strokes += _contour(smooth, float(level), shape, HOT_SPOT)
    rows, cols = (np.arange(n) * squares // n for n, squares in zip(shape, heat.shape, strict=True))
    return Panel(
        as_rgb(part.picture),
        caption=outcome(part.parts, part.score),
        title=picture_name(part.example.name),
        values=heat[np.ix_(rows, cols)],
        strokes=tuple(strokes),
        scale=HEAT_SCALE,
        overlay=heat_overlay(heat, _within(shape)),
        mask=part.parts.estimator.mask,
    )


def printed(panel: Panel) -> Panel:
    """With its heat in its pixels. On paper, a picture under an overlay would be a pale grey."""
    assert panel.overlay is not None
    picture = Image.fromarray(panel.pixels).convert("RGBA")
    picture.alpha_composite(Image.fromarray(panel.overlay).resize(picture.size))
    pixels = np.asarray(picture.convert("RGB"))
    return replace(panel, pixels=pixels, overlay=None, strokes=_widened(panel.strokes, 1.7))


def _widened(strokes: Sequence[Strokes], factor: float) -> tuple[Strokes, ...]:
    return tuple(each._replace(width=factor * each.width) for each in strokes)


def tile_panel(part: Part) -> Panel:
    """`part_panel` for a gallery of a study's parts."""
    panel = printed(part_panel(part))
    assert part.example.row is not None
    label = class_name(part.parts.label_of(part.example.row))
    # A gallery gives all its tiles one width, however tall they are.
    strokes = _widened(panel.strokes, 2 * panel.pixels.shape[1] / max(panel.pixels.shape[:2]))
    return replace(panel, caption=f"{label} {signed(part.score)}".strip(), strokes=strokes)


def outlines_key(parts: Sequence[Part]) -> str:
    """What the outlines on these parts mean."""
    sentences = []
    if any(each.has_hot_spot for each in parts):
        sentences.append("The hot spot of a flagged part is outlined in red.")
    if any(each.truth is not None and each.truth.any() for each in parts):
        sentences.append("The true defect, as the source marks it, is outlined in blue.")
    return " ".join(sentences)


def prototype_gallery(estimator: OneClassSimilarity) -> Gallery:
    """The small copies that the model holds."""
    panels = [_good_panel(estimator, *each) for each in enumerate(estimator.prototypes_)]
    return Gallery([("", panels)], title="Good prototypes")


def prototype_panel(parts: Parts, prototype: int, picture: Bytes | None = None) -> Panel:
    """picture : in place of the small copy that the model holds"""
    study, row = parts.assessment.study, parts.prototype_rows[prototype]
    picture = parts.estimator.prototypes_[prototype] if picture is None else picture
    details = (str(study.data.names[row]),) if study and row is not None else ()
    return replace(_good_panel(parts.estimator, prototype, picture), details=details)


def _good_panel(estimator: OneClassSimilarity, prototype: int, picture: Bytes) -> Panel:
    number = str(prototype + 1)
    return Panel(as_rgb(picture), number, f"Good prototype {number}", mask=estimator.mask)


class Place(NamedTuple):
    """One square of a part. A painted-out square has no match."""

    square: Square
    whole: Panel  # the part, with the square marked
    close_up: Panel
    sentence: str
    prototype: int | None = None
    match_whole: Panel | None = None
    match_close_up: Panel | None = None


def place_of(part: Part, panel: Panel, square: Square) -> Place:
    """panel : the part's own"""
    grid = part.comparison.heat.shape
    title = "The worst place" if square == part.peak else "The chosen place"
    untinted = replace(panel, pixels=as_rgb(part.picture))
    own = square, _marked(panel, square, grid), _close_up(untinted, square, grid, title)
    if (match := part.best_match(square)) is None:
        return Place(*own, "This place is painted out, so the model does not look at it.")
    good = prototype_panel(
        part.parts, match.prototype, part.parts.prototype_picture(match.prototype)
    )
    heat = f"{match.heat:.2f}" if match.heat < 100 else f"{match.heat:,.0f}"
    return Place(
        *own,
        f"Here it differs from good parts by {heat}. A good part seldom exceeds 1.",
        match.prototype,
        _marked(good, match.square, grid),
        _close_up(good, match.square, grid, "Its best match"),
    )


def _marked(panel: Panel, square: Square, grid: Shape) -> Panel:
    height, width = np.divide(panel.pixels.shape[:2], grid).tolist()
    outline = Outline(square[0] * height, square[1] * width, height, width, PLACE, bold=True)
    return replace(panel, outlines=(outline,))


def _close_up(panel: Panel, square: Square, grid: Shape, title: str) -> Panel:
    """The squares around one, with nothing drawn over them. They may reach beyond the picture."""
    reach, side = CLOSE_UP_SQUARES // 2, CLOSE_UP_SIDE // CLOSE_UP_SQUARES
    (top, left), (bottom, right) = (np.add(square, each) / grid for each in (-reach, reach + 1))

    def cut(image: Image.Image, size: int, how: Image.Resampling, fill: str | int) -> Bytes:
        box = np.multiply((left, top, right, bottom), image.size * 2).tolist()
        return np.asarray(image.transform((size, size), Image.Transform.EXTENT, box, how, 1, fill))

    pixels = cut(Image.fromarray(panel.pixels), CLOSE_UP_SIDE, Image.Resampling.BICUBIC, BEYOND)
    mask = panel.mask
    if mask is not None:
        mask = cut(Image.fromarray(mask), 4 * CLOSE_UP_SQUARES, Image.Resampling.NEAREST, 0) > 0
    outline = Outline(reach * side, reach * side, side, side, PLACE, bold=True)
    return Panel(pixels, title=title, outlines=(outline,), mask=mask)


def _within(shape: Shape) -> Shape:
    """In the same proportions, with OVERLAY_SIDE as its longer side."""
    height, width = (max(1, side * OVERLAY_SIDE // max(shape)) for side in shape)
    return height, width


def _resized(values: Floats | Bools, shape: Shape) -> Floats:
    image = Image.fromarray(values.astype(np.float32))
    return np.asarray(image.resize(shape[::-1], Image.Resampling.BILINEAR))


def _contour(values: Floats, level: float, shape: Shape, colour: str) -> list[Strokes]:
    """The border of all that lies above `level`, over a dark rim. `values` span `shape`."""
    from skimage.measure import find_contours  # slow to import, and few commands need it

    lines = find_contours(np.pad(values, 1), level)
    if not lines:
        return []
    scale = np.divide(shape, values.shape)
    points = [((line - 0.5) * scale).clip(0, shape)[:, ::-1] for line in lines]
    ends = np.concatenate([np.hstack([line[:-1], line[1:]]) for line in points])
    width = LINE_WIDTH * max(shape)
    return [Contour(ends, HALO, 1.7 * width), Contour(ends, colour, width)]

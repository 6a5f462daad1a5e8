"""Sheets changed as a person asks: fewer panels, and other titles and limits."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf, isfinite

import numpy as np

from patchlens.core.arrays import evenly
from patchlens.core.errors import InputError
from patchlens.viewer.figures.chart import Axis, Chart
from patchlens.viewer.figures.choices import items, pairs
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.sheet import Gallery, Part, Sheet, retitled

STRETCHED = "Each picture's contrast is stretched."


def edited(sheet: Sheet, layout: Layout) -> Sheet:
    """The sheet with the layout's panels, titles and limits."""
    parts = dict(sheet.parts)
    # A panel goes by its name, or by the letter that it has in the whole figure.
    names = {name: name for name in parts} | {chr(97 + at): name for at, name in enumerate(parts)}
    for name, title in pairs(layout.panel_titles, list(names), "panel").items():
        parts[names[name]] = retitled(parts[names[name]], title)
    for side, text in ("x", layout.x_limits), ("y", layout.y_limits):
        charts = [name for name in names if isinstance(parts[names[name]], Chart)]
        if text and not charts:
            raise InputError("This figure has no chart, so it has no axis limits. Leave them out.")
        spans = pairs(text, charts, "chart") if "=" in text else dict.fromkeys(charts, text)
        for name, span in spans.items():
            axis = _limited(getattr(parts[names[name]], side), span)
            parts[names[name]] = replace(parts[names[name]], **{side: axis})  # type: ignore[arg-type]
    if unknown := [name for name in items(layout.panels) if name not in names]:
        raise InputError(f"There is no panel {unknown[0]!r:.40}. Choose from {', '.join(parts)}.")
    parts = {names[name]: parts[names[name]] for name in items(layout.panels)} or parts
    if len(parts) < len(sheet.parts):
        sheet = replace(sheet, table=None)  # so that the numbers are those of these panels
    has_pictures = any(panel.is_picture for part in parts.values() for panel in panels_in(part))
    note = f"{sheet.note} {STRETCHED}" if has_pictures and layout.contrast == "each" else sheet.note
    return replace(sheet, title=layout.title or sheet.title, parts=parts, note=note.strip())


def shortened(sheet: Sheet, most: int) -> Sheet:
    """With at most so many panels in each group that can be cut, which its heading then says."""

    def cut(heading: str, panels: Sequence[Panel]) -> tuple[str, Sequence[Panel]]:
        count = f" ({most:,} of {len(panels):,})" if len(panels) > most else ""
        return heading + count, [panels[at] for at in evenly(np.arange(len(panels)), most)]

    galleries = {
        name: replace(part, groups=[cut(*group) for group in part.groups])
        for name, part in sheet.parts.items()
        if isinstance(part, Gallery) and part.can_shorten
    }
    return replace(sheet, parts={**sheet.parts, **galleries})


def panels_in(part: Part) -> list[Panel]:
    if isinstance(part, Gallery):
        return [panel for _, panels in part.groups for panel in panels]
    return [part] if isinstance(part, Panel) else []


def _limited(axis: Axis, text: str) -> Axis:
    """text : "LOW:HIGH". An end that is left out stays as it is."""
    if not text:
        return axis
    try:
        ends = zip(text.replace("−", "-").split(":"), axis.span, strict=True)
        low, high = (float(end) if end.strip() else own for end, own in ends)
    except ValueError:
        low, high = inf, inf
    if not (low < high and isfinite(high - low)):
        raise InputError(f"{text!r:.40} gives no limits. Write the lower one first, as in 0:20.")
    if (axis.scale == "log" and low <= 0) or (axis.scale == "symlog" and low < 0):
        raise InputError(f"The axis of {axis.label} is logarithmic, and cannot start at {low:g}.")
    return replace(axis, span=(low, high), ticks=() if axis.counts else axis.ticks)

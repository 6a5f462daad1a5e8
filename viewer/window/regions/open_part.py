"""Which part the page of good parts opens, and at which place, found on a worker."""

from typing import NamedTuple

from patchlens.core.results.assessment import Assessment, Example
from patchlens.core.results.parts import Part, Parts
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.topics.part_panels import Place, part_panel, place_of
from patchlens.viewer.window.pinned import pinned_sentence


class OpenPart(NamedTuple):
    part: Part
    panel: Panel
    place: Place
    pinned_text: str


def open_part(
    parts: Parts, example: Example | None, before: OpenPart | None, pinned: Assessment | None
) -> OpenPart | None:
    """The chosen part, or else the most suspicious. A model without data may have neither."""
    if example is None and (study := parts.assessment.study):
        example = Example.of(study, int(parts.ranked[0]))
    if example is None:
        return None
    part = parts.look_at(example)
    panel, square = part_panel(part), part.peak
    # A place that the person chose stays while the same part is judged anew.
    if before and before.part.example.name == example.name:
        is_chosen = before.place.square != before.part.peak
        if is_chosen and before.part.comparison.heat.shape == part.comparison.heat.shape:
            square = before.place.square
    pinned_text = pinned_sentence(pinned, example) if pinned else ""
    return OpenPart(part, panel, place_of(part, panel, square), pinned_text)

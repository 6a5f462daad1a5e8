"""Which prototype the Regions page opens, and its match with a picture, found on a worker."""

from typing import NamedTuple

from patchlens.core.results.assessment import Assessment, Example
from patchlens.core.results.regions import PictureMatches, Regions, match_picture
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.window.pinned import pinned_panel, pinned_sentence


class OpenPrototype(NamedTuple):
    match: PictureMatches
    explains: bool  # the decision, by the prototype that contributes most to it
    pinned_panel: Panel | None = None
    pinned_text: str = ""


def open_prototype(
    regions: Regions,
    prototype: int | None,
    example: Example | None,
    is_new: bool,
    before: PictureMatches | None,
    pinned: Assessment | None,
    explains: bool,
) -> OpenPrototype:
    """Unless a `prototype` is asked for, a newly chosen mistake opens at its main cause.

    is_new : `example` has been chosen since `before` was shown
    explains : open at the main cause of a right decision too
    """
    explains = explains or bool(
        prototype is None and example and is_new and regions.assessment.judge(example).is_mistake
    )
    if prototype is None and not explains:
        prototype = _still_open(regions, before)
    match = match_picture(regions, example or regions.example_of(prototype or 0), prototype)
    if pinned is None:
        return OpenPrototype(match, explains)
    open_one = regions.label_of(match.prototype), regions.picture_of(match.prototype)
    beside = pinned_panel(pinned, *open_one), pinned_sentence(pinned, match.verdict.example)
    return OpenPrototype(match, explains, *beside)


def _still_open(regions: Regions, before: PictureMatches | None) -> int:
    """After training: a picture that has just become a prototype, or the one that was open."""
    if before is None:
        return regions.best_prototype()
    if before.regions.estimator is regions.estimator:
        return before.prototype
    compared, was_open = before.verdict.example.batch, before.regions.picture_of(before.prototype)
    is_promoted = before.regions.prototype_of(compared) is None
    found = map(regions.prototype_of, [compared, was_open] if is_promoted else [was_open])
    best = regions.best_prototype(before.regions.label_of(before.prototype))
    return next((each for each in found if each is not None), best)

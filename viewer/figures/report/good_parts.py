"""The report's section on a model of good parts: where parts differ from them."""

from patchlens.core.progress import track
from patchlens.core.results.assessment import Assessment
from patchlens.core.results.parts import Part, Parts
from patchlens.viewer.figures.report.images import LARGE, Images, Tile, bar_of
from patchlens.viewer.figures.report.sections import Section
from patchlens.viewer.figures.topics.part_panels import (
    EXPLANATION,
    HEAT_SCALE,
    basis_sentence,
    outlines_key,
    part_panel,
    place_of,
    printed,
    verdict_sentence,
)

OF_EACH = 4  # found defects, false alarms and misses


def good_parts_section(assessment: Assessment, images: Images) -> Section | None:
    """None for any other model, and where no part was held out."""
    if not assessment.model.finds_defects:
        return None
    parts = Parts.of(assessment)
    groups = {
        heading: [parts.look_at_row(row) for row in track(rows, "Comparing parts")]
        for heading, rows in _chosen_rows(parts).items()
        if rows
    }
    if not groups:
        return None
    images.has_detail = True
    return {
        "explanation": EXPLANATION,
        "groups": {name: [_shown(each, images) for each in own] for name, own in groups.items()},
        "key": outlines_key([each for group in groups.values() for each in group]),
        "bar": bar_of(HEAT_SCALE),
    }


def _chosen_rows(parts: Parts) -> dict[str, list[int]]:
    """The clearest defects, the worst mistakes of both kinds, and a part that passes."""
    ranked, alarms, misses = parts.ranked[: len(parts.scores)].tolist(), *parts.mistakes
    wrong = {*alarms, *misses}
    right = [row for row in ranked if row not in wrong]
    found = [row for row in right if parts.is_flagged(parts.scores[row])]
    passed = right[len(found) :]
    return {
        f"Defects that are found, {_of(found)}": found[:OF_EACH],
        f"False alarms, {_of(alarms)}": alarms[:OF_EACH],
        f"Misses, {_of(misses, 'lowest')}": misses[::-1][:OF_EACH],
        "A good part with a middling score": passed[len(passed) // 2 :][:1],
    }


def _of(rows: list[int], end: str = "highest") -> str:
    some = f"the {OF_EACH} of {len(rows):,} with the {end} scores"
    return some if len(rows) > OF_EACH else "all shown"


def _shown(part: Part, images: Images) -> tuple[list[Tile], str]:
    """The part, its worst place and that place's best match, and the sentences under them."""
    place = place_of(part, printed(part_panel(part)), part.peak)
    tiles = [images.tile(each, LARGE, part.example.row) for each in (place.whole, place.close_up)]
    if place.match_close_up and place.prototype is not None:
        row = part.parts.prototype_rows[place.prototype]
        tiles.append(images.tile(place.match_close_up, LARGE, row))
    return tiles, f"{verdict_sentence(part)} {basis_sentence(part)}"

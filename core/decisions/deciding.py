"""Sources go through a model a batch at a time, and come out as decisions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Floats
from patchlens.core.classifier import Classifier, class_scores, decide
from patchlens.core.data.dataset import Skipped
from patchlens.core.data.sources import Source
from patchlens.core.data.streaming import stream
from patchlens.core.decisions.unfamiliarity import DEFAULT_SHARE, detector_of
from patchlens.core.prepare.alignment import Aligner, Match
from patchlens.core.prepare.box import Box

COLUMNS = ("name", "label", "score", "unfamiliar")


class Decision(NamedTuple):
    name: str
    label: object  # the best class, even for an unfamiliar picture
    score: float  # for `label`, as `explain` gives it
    sureness: float  # 0 for a tie: the lead over the next class, or the distance to the threshold
    unfamiliar: bool
    distance: float  # from the training pictures
    match: Match | None = None  # where the picture was found in its photo, if the model aligns

    @property
    def is_poor_match(self) -> bool:
        return self.match is not None and self.match.poor

    def judged(self, threshold: float) -> "Decision":
        """Flagged by another threshold. A poor match always is: the thing itself was not found."""
        return self._replace(unfamiliar=self.distance > threshold or self.is_poor_match)


@dataclass(frozen=True, eq=False)
class DecisionBatch:
    decisions: tuple[Decision, ...]
    images: Floats  # as the model saw them; drop them to keep memory level
    skipped: tuple[Skipped, ...]


def decide_sources(
    model: Classifier, sources: Source | Iterable[Source], share: float = DEFAULT_SHARE
) -> Iterator[DecisionBatch]:
    """Decide on every picture of `sources`, after the model's `aligner_` or `crop_` has framed it.

    share : of known pictures, how many to flag as unfamiliar
    """
    threshold = detector_of(model).threshold(share)
    aligner: Aligner | None = getattr(model, "aligner_", None)
    crop: Box | None = getattr(model, "crop_", None)
    matches: dict[str, Match] = {}

    def align(name: str, original: Floats) -> Box:
        assert aligner
        matches[name] = aligner.locate(original)
        return matches[name].box

    locate = align if aligner else (lambda *_: crop) if crop else None
    for names, images, skipped in stream(sources, model.shape_, locate):
        decisions = _decisions(model, names, images, threshold)
        if aligner:
            decisions = [d._replace(match=matches[d.name]).judged(threshold) for d in decisions]
            matches.clear()
        yield DecisionBatch(tuple(decisions), images, skipped)


def _decisions(
    model: Classifier, names: Sequence[str], images: Floats, threshold: float
) -> list[Decision]:
    scores = model.decision_function(images)
    codes = decide(scores, model.threshold_)
    own = class_scores(scores)[np.arange(len(codes)), codes]
    if scores.ndim == 1:
        sureness = abs(scores - model.threshold_)
    else:
        sureness = own - np.partition(scores, -2, axis=1)[:, -2]
    distances = detector_of(model).distances(images)
    columns = model.classes_[codes], own, sureness, distances > threshold, distances
    return list(map(Decision, names, *(column.tolist() for column in columns)))


def least_sure_first(decisions: Sequence[Decision]) -> list[int]:
    """Places in `decisions`. Poor matches lead, since their scores mean nothing."""
    sureness = np.array([-1 if each.is_poor_match else each.sureness for each in decisions])
    return np.argsort(sureness, kind="stable").tolist()


def table_rows(decisions: Iterable[Decision], reject: bool = False) -> Iterator[tuple[object, ...]]:
    """Rows under COLUMNS, for `write_table`. With `reject`, an unfamiliar picture has no label."""
    for each in decisions:
        label = "" if reject and each.unfamiliar else each.label
        yield each.name, label, each.score, "true" if each.unfamiliar else "false"

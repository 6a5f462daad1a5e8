"""Many decisions in arrays, to be sorted, looked at and judged again without reading again."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from time import monotonic
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Bools, Ints
from patchlens.core.base.classifier import with_members
from patchlens.core.data.dataset import Skipped
from patchlens.core.decisions.deciding import (
    Decision,
    DecisionBatch,
    best_classes,
    columns_of,
    table_rows,
)
from patchlens.core.decisions.model import Model
from patchlens.core.decisions.run_summary import RunSummary
from patchlens.core.prepare.alignment import Match
from patchlens.core.progress import track
from patchlens.core.results.spool import Spool
from patchlens.core.storage.atomic import PathLike
from patchlens.core.storage.tables import save_table

_RECORD = np.dtype(
    [
        ("code", "i4"),
        ("score", "f8"),
        ("margin", "f8"),
        ("novelty", "f8"),
        ("poor", "?"),
        ("probability", "f8"),
        ("peak", "f8", 2),
    ]
)
SECONDS_BETWEEN = 0.3  # the least time between two results of one run


@dataclass(frozen=True, eq=False)
class Predictions:
    """A picture's index is its number in reading order.

    names, pictures, matches : by index; later results share them, so they may be longer
    """

    model: Model
    records: NDArray[Any]
    names: Sequence[str]
    pictures: Spool
    matches: Mapping[int, Match]
    skipped: tuple[Skipped, ...]
    cautions: tuple[str, ...]
    is_complete: bool

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def unfamiliar(self) -> Bools:
        threshold = self.model.detector.threshold(self.model.rejection.share)
        return (self.records["novelty"] > threshold) | self.records["poor"]

    @cached_property
    def least_sure_first(self) -> Ints:
        """Indices. Poor matches lead, since their scores cannot be trusted."""
        # With two classes, the margin gives the same order, and also follows the threshold.
        by_probability = self.model.calibration and len(self.model.estimator.classes_) > 2
        sureness = self.records["probability" if by_probability else "margin"]
        return np.argsort(np.where(self.records["poor"], -1, sureness), kind="stable")

    def decision(self, index: int) -> Decision:
        code, score, margin, novelty, _, probability, place = self.records[index].item()
        label, unfamiliar = self.model.estimator.classes_.item(code), self.unfamiliar.item(index)
        match, known = self.matches.get(index), probability if self.model.calibration else None
        peak = tuple(place.tolist()) if self.model.finds_defects else None
        name = self.names[index]
        return Decision(name, label, score, margin, unfamiliar, novelty, match, known, peak)

    def judged(self, model: Model) -> Self:
        """The same scores, decided by a `model` that differs only in threshold and rejection."""
        if model is self.model:
            return self
        records = self.records
        if model.estimator.threshold_ != self.model.estimator.threshold_:
            records = records.copy()
            scores = records["score"] * (2 * records["code"] - 1)
            judged = best_classes(scores, model.estimator.threshold_)
            records["code"], records["score"], records["margin"] = judged
            if model.calibration:
                records["probability"] = records["code"].choose(
                    model.calibration.probabilities(scores).T
                )
        return replace(self, model=model, records=records)

    def save(self, path: PathLike) -> None:
        """The table that `patchlens predict` writes, in reading order."""
        decisions = map(self.decision, track(range(len(self)), "Writing the table"))
        rows = table_rows(decisions, self.model.rejection.reject, self.model.defect)
        save_table(path, columns_of(self.model), rows)


def collect_predictions(model: Model, batches: Iterable[DecisionBatch]) -> Iterator[Predictions]:
    """Yield the predictions so far, a few times a second. The last result is complete."""
    codes = {label: code for code, label in enumerate(model.estimator.classes_.tolist())}
    parts, summary = [np.empty(0, _RECORD)], RunSummary(model)
    has_network = any(each.extractor.is_embedding for each in with_members(model.estimator))
    pictures = Spool(keeps_sources=has_network or model.finds_defects)
    names: list[str] = []
    matches: dict[int, Match] = {}
    skipped: list[Skipped] = []
    due = 0.0

    def so_far(is_complete: bool) -> Predictions:
        parts[:] = [np.concatenate(parts)]
        rest = tuple(skipped), summary.cautions(), is_complete
        return Predictions(model, parts[0], names, pictures, matches, *rest)

    for batch in batches:
        decisions = batch.decisions
        rows = [
            (codes[d.label], d.score, d.margin, d.novelty, d.is_poor_match, d.probability, d.peak)
            for d in decisions
        ]
        parts.append(np.array(rows, _RECORD))
        matches |= {index: d.match for index, d in enumerate(decisions, len(names)) if d.match}
        names += [each.name for each in decisions]
        skipped += batch.skipped
        pictures.add(batch.pictures)
        summary.add(batch)
        if monotonic() > due:
            yield so_far(is_complete=False)
            due = monotonic() + SECONDS_BETWEEN
    yield so_far(is_complete=True)

"""Many decisions in arrays, to be sorted, looked at and judged again without reading again."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from time import monotonic
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Bools, Ints
from patchlens.core.classifier import Classifier
from patchlens.core.data.dataset import Skipped
from patchlens.core.decisions.deciding import (
    COLUMNS,
    Decision,
    DecisionBatch,
    best_classes,
    table_rows,
)
from patchlens.core.decisions.novelty import DEFAULT_SHARE, detector_of
from patchlens.core.decisions.spool import Spool
from patchlens.core.decisions.tally import Tally
from patchlens.core.prepare.alignment import Match
from patchlens.core.progress import track
from patchlens.core.storage.atomic import PathLike
from patchlens.core.storage.tables import save_table

_RECORD = np.dtype(
    [("code", "i4"), ("score", "f8"), ("sureness", "f8"), ("distance", "f8"), ("poor", "?")]
)
SECONDS_BETWEEN = 0.3  # of two ledgers of one run


@dataclass(frozen=True, eq=False)
class Ledger:
    """A picture's place is its number in reading order.

    names, pictures, matches : by place; shared with the later ledgers of the run, so maybe longer
    """

    model: Classifier
    records: NDArray[Any]
    names: Sequence[str]
    pictures: Spool
    matches: Mapping[int, Match]
    skipped: tuple[Skipped, ...]
    cautions: tuple[str, ...]
    is_complete: bool
    share: float = DEFAULT_SHARE

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def unfamiliar(self) -> Bools:
        threshold = detector_of(self.model).threshold(self.share)
        return (self.records["distance"] > threshold) | self.records["poor"]

    @cached_property
    def least_sure_first(self) -> Ints:
        """Places. Poor matches lead, since their scores cannot be trusted."""
        sureness = np.where(self.records["poor"], -1, self.records["sureness"])
        return np.argsort(sureness, kind="stable")

    def decision(self, place: int) -> Decision:
        code, score, sureness, distance, _ = self.records[place].item()
        label, unfamiliar = self.model.classes_.item(code), self.unfamiliar.item(place)
        match = self.matches.get(place)
        return Decision(self.names[place], label, score, sureness, unfamiliar, distance, match)

    def judged(self, model: Classifier, share: float) -> Self:
        """With another share flagged, and by `model`: the same one but for its threshold."""
        if model is self.model and share == self.share:
            return self
        records = self.records
        if model.threshold_ != self.model.threshold_:
            records = records.copy()
            scores = records["score"] * (2 * records["code"] - 1)
            judged = best_classes(scores, model.threshold_)
            records["code"], records["score"], records["sureness"] = judged
        return replace(self, model=model, records=records, share=share)

    def save(self, path: PathLike, reject: bool) -> None:
        """The table that `patchlens predict` writes, in reading order."""
        decisions = map(self.decision, track(range(len(self)), "Writing the table"))
        save_table(path, COLUMNS, table_rows(decisions, reject))


def ledgers(model: Classifier, batches: Iterable[DecisionBatch]) -> Iterator[Ledger]:
    """Ever longer ledgers of the model's `batches`, a few in a second. The last is complete."""
    codes = {label: code for code, label in enumerate(model.classes_.tolist())}
    parts, tally, pictures = [np.empty(0, _RECORD)], Tally(model), Spool()
    names: list[str] = []
    matches: dict[int, Match] = {}
    skipped: list[Skipped] = []
    due = 0.0

    def so_far(is_complete: bool) -> Ledger:
        parts[:] = [np.concatenate(parts)]
        rest = tuple(skipped), tally.cautions(), is_complete
        return Ledger(model, parts[0], names, pictures, matches, *rest)

    for batch in batches:
        decisions = batch.decisions
        rows = [
            (codes[d.label], d.score, d.sureness, d.distance, d.is_poor_match) for d in decisions
        ]
        parts.append(np.array(rows, _RECORD))
        matches |= {place: d.match for place, d in enumerate(decisions, len(names)) if d.match}
        names += [each.name for each in decisions]
        skipped += batch.skipped
        pictures.add(batch.images)
        tally.add(batch)
        if monotonic() > due:
            yield so_far(is_complete=False)
            due = monotonic() + SECONDS_BETWEEN
    yield so_far(is_complete=True)

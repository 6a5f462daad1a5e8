"""Sources go through a model a batch at a time, and come out as decisions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from patchlens.core.arrays import Floats, Ints
from patchlens.core.base.batch import Batch
from patchlens.core.base.classifier import Classifier
from patchlens.core.base.metrics import class_scores, decide, lead
from patchlens.core.data.dataset import Skipped
from patchlens.core.data.folders.tree import printable
from patchlens.core.data.originals import concatenated, entries_of
from patchlens.core.data.sources import Source
from patchlens.core.data.streaming import Chunk
from patchlens.core.decisions.model import Model
from patchlens.core.prepare.alignment import Match
from patchlens.core.prepare.box import Box
from patchlens.core.similarity.one_class.classifier import OneClassSimilarity
from patchlens.core.similarity.one_class.comparison import Comparison

COLUMNS = ("name", "label", "score", "unfamiliar", "probability")
PEAK_COLUMNS = ("peak_x", "peak_y")  # follow those, for a model that finds defects
# Files that are named one by one are scored together: one alone costs more than reading it.
FEWEST_AT_ONCE = 64


class Decision(NamedTuple):
    name: str
    label: object  # the best class, even for an unfamiliar picture
    score: float  # for `label`, as `explain` gives it
    margin: float  # 0 for a tie: how far it is ahead of the next class, or past the threshold
    unfamiliar: bool  # a poor match always is: the thing itself may have been missed
    novelty: float  # the larger, the less it resembles the training pictures
    match: Match | None = None  # where the picture was found in its photo, if the model aligns
    probability: float | None = None  # of `label`, if the model is calibrated
    peak: tuple[float, float] | None = None  # the hottest place: x and y in the original's pixels

    @property
    def is_poor_match(self) -> bool:
        return self.match is not None and self.match.poor

    def is_rejected(self, reject: bool, defect: str | None) -> bool:
        """Whether it is left without its label. A defect keeps that, however unfamiliar it is."""
        return reject and self.unfamiliar and str(self.label) != defect


@dataclass(frozen=True, eq=False)
class DecisionBatch:
    decisions: tuple[Decision, ...]
    pictures: Batch  # as the model saw them; drop them to keep memory level
    skipped: tuple[Skipped, ...] = ()
    boxed: int = 0  # how many of them a table's box has cut out
    heat: tuple[Floats, ...] = ()  # of each picture, if the model finds defects

    @property
    def images(self) -> Floats:
        return self.pictures.pixels


def decide_sources(
    model: Model | Classifier,
    sources: Source | Iterable[Source],
    share: float | None = None,
    **options: Any,
) -> Iterator[DecisionBatch]:
    """Decide on every picture of `sources`, once the model has cropped or aligned it.

    share : of known pictures, how many to flag as unfamiliar; by default, the model's own
    options : fields of `Reading`; by default, pictures are read as those in training were
    """
    model = Model.of(model)
    threshold = model.detector.threshold(model.rejection.share if share is None else share)
    matches: dict[str, Match] = {}
    batches = model.framer.stream(sources, model.estimator, matches, **options)
    for batch in batches if model.framer.aligner else _gathered(batches):
        decided = decide_pictures(model, batch.names, batch.pictures, threshold, matches)
        matches.clear()
        yield replace(decided, skipped=batch.skipped, boxed=batch.boxed)


def decide_pictures(
    model: Model,
    names: Sequence[str],
    images: Batch,
    threshold: float,
    matches: Mapping[str, Match],
) -> DecisionBatch:
    """Decide on framed pictures. Those with a novelty score above `threshold` are unfamiliar."""
    estimator, calibration = model.estimator, model.calibration
    compared: list[Comparison] = []
    if isinstance(estimator, OneClassSimilarity):
        compared = estimator.comparisons(images)
        every = np.array([each.score for each in compared])
    else:
        every = estimator.decision_function(images)
    codes, scores, margins = best_classes(every, estimator.threshold_)
    novelty = model.detector.scores(images)
    probabilities = [None] * len(codes)
    if calibration:
        probabilities = calibration.probabilities(every)[np.arange(len(codes)), codes].tolist()
    found = list(map(matches.get, names))
    is_poor = np.array([match is not None and match.poor for match in found], dtype=bool)
    columns = estimator.classes_[codes], scores, margins, (novelty > threshold) | is_poor, novelty
    peaks = [_peak(each, images[row]) for row, each in enumerate(compared)] or [None] * len(codes)
    values = *(column.tolist() for column in columns), found, probabilities, peaks
    heat = tuple(each.heat for each in compared)
    return DecisionBatch(tuple(map(Decision, names, *values)), images, heat=heat)


def _peak(comparison: Comparison, picture: Batch) -> tuple[float, float] | None:
    """x and y in the whole photo, also if the picture was cut from it by a turned box."""
    height, width = picture.original_size(0)
    box = next((each.box for each in entries_of(picture)), None) or Box(0, 0, width, height)
    down, across = comparison.peak((1, 1))
    x, y = box.point_at(across, down)
    return round(x, 1), round(y, 1)


def best_classes(scores: Floats, threshold: float) -> tuple[Ints, Floats, Floats]:
    """Each picture's class, its score and its margin, from the result of `decision_function`."""
    codes = decide(scores, threshold)
    own = class_scores(scores)[np.arange(len(codes)), codes]
    return codes, own, abs(scores - threshold) if scores.ndim == 1 else lead(scores)


def columns_of(model: Model) -> tuple[str, ...]:
    return COLUMNS + PEAK_COLUMNS if model.finds_defects else COLUMNS


def table_rows(
    decisions: Iterable[Decision], reject: bool = False, defect: str | None = None
) -> Iterator[tuple[object, ...]]:
    """Rows under `columns_of`. With `reject`, an unfamiliar picture has no label but `defect`."""
    for each in decisions:
        label = "" if each.is_rejected(reject, defect) else each.label
        probability = "" if each.probability is None else each.probability
        unfamiliar = "true" if each.unfamiliar else "false"
        yield each.name, label, each.score, unfamiliar, probability, *(each.peak or ())


def source_of(name: str, sources: Sequence[Path]) -> tuple[str, str]:
    """The source of a picture that `decide_sources` has named, and its name within that source."""
    if len(sources) < 2:
        return "".join(map(str, sources)), name
    for source in sources:
        path = printable(source.as_posix())
        if name.startswith(f"{path}/"):
            return str(source), name.removeprefix(f"{path}/")
        if path in (name, name.rpartition("#")[0]):
            return str(source), name.rpartition("/")[2]
    raise ValueError(f"{name} is from none of the sources")


def _gathered(batches: Iterable[Chunk]) -> Iterator[Chunk]:
    waiting: list[Chunk] = []
    count = 0
    for batch in batches:
        waiting.append(batch)
        count += len(batch.names)
        if count >= FEWEST_AT_ONCE:
            yield _joined(waiting)
            waiting, count = [], 0
    if waiting:
        yield _joined(waiting)


def _joined(batches: list[Chunk]) -> Chunk:
    if len(batches) == 1:
        return batches[0]
    return Chunk(
        tuple(name for each in batches for name in each.names),
        concatenated(each.pictures for each in batches),
        tuple(skipped for each in batches for skipped in each.skipped),
        sum(each.boxed for each in batches),
    )

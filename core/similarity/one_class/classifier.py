"""Learns from good parts, and says how far and where a new part differs from them."""

from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any, Self
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray

from patchlens.core.arrays import (
    Floats,
    Ints,
    Labels,
    Shape,
    blanked,
    evenly,
    resized,
    to_bytes,
    white_level,
)
from patchlens.core.base.batch import Batch, Images, one_picture
from patchlens.core.base.calibration import Calibration
from patchlens.core.base.classifier import Classifier, Explanation, learned
from patchlens.core.base.folds import numbered
from patchlens.core.base.training_set import TrainingSet, groups_for, labels_for
from patchlens.core.data.vocabulary import GOOD
from patchlens.core.errors import InputError
from patchlens.core.features.descriptors import Describer, DescriptorSample
from patchlens.core.features.extractor import Extractor
from patchlens.core.features.registry import FEATURES, Features, extractor_for
from patchlens.core.features.squares import coarser, squares_of
from patchlens.core.progress import track
from patchlens.core.settings import YES_OR_NO, Setting
from patchlens.core.similarity.one_class.classes import good_and_defective
from patchlens.core.similarity.one_class.comparison import Comparison
from patchlens.core.similarity.one_class.matching import Matches
from patchlens.core.similarity.one_class.reference import (
    MaxShift,
    Reference,
    deciding,
    in_parts,
    typical,
)
from patchlens.core.similarity.one_class.scales import Scale, departures

# More pictures than these add time and nothing else, so an even sample of them is used.
MOST_GOOD, MOST_DEFECTIVE = 200, 40
FOLDS = 5
HELD_OUT = 40  # good pictures are enough to set the scale by
FALSE_ALARMS = 0.05  # the share of good parts that a score of 0 is meant to flag
# Among few good parts the worst sets the scale, and a single odd one would hide most defects. So
# from FEWEST_TO_DOUBT parts on, it counts as at most this multiple of the next.
ODDEST, FEWEST_TO_DOUBT = 1.25, 8
DRAWN_ON = 4  # prototypes get synthetic defects
SHOWN_SQUARE = 10  # pixels along the side of a square in the prototypes' pictures

PROTOTYPES = Setting(
    "Good prototypes", "How many good pictures a new part is compared with.", int, 1, 16
)
MAX_SHIFT = Setting(
    "Largest shift",
    "How many squares away a match may lie. Nearby matches also find misplaced parts; auto uses "
    "them if the good parts are aligned.",
    int,
    words={"auto": "auto", "anywhere": None},
)
SCALES = Setting(
    "Scales",
    "With 2, parts are also compared on a coarse grid, which sees more at once.",
    int,
    1,
    2,
)
SYNTHETIC_DEFECTS = Setting(
    "Synthetic defects",
    "Also learn from scratches and stains that are drawn on copies of good pictures.",
    words=YES_OR_NO,
)
ROBUST = Setting(
    "Robust scale", "Keep one odd part among few good ones from hiding defects.", words=YES_OR_NO
)


@dataclass(eq=False)
class OneClassSimilarity(Classifier):
    """The score is the mean heat of a picture's worst squares, less 1. It is higher for a defect.

    Heat is a square's departure from the good parts (see `reference`), on one scale for all
    pictures: about one good part in twenty has worst squares that reach 1.

    normal : the label of the good pictures. All others are defective, and are optional.

    classes_ : the good class, and then the defect
    references_ : the good squares on each grid, the finest first
    prototypes_ : (prototypes, H, W) or (prototypes, H, W, 3) in 8 bits, to show beside a part
    checksums_ : of each prototype's pixels, by which it is found among the training pictures
    unit_ : the departure that is a heat of 1
    counts_ : the good and the defective pictures that it learned from
    """

    normal: str | int | None = None
    features: Features = FEATURES.field("dinov2")  # noqa: RUF009
    n_prototypes: int = PROTOTYPES.field(16)
    max_shift: MaxShift = MAX_SHIFT.field("auto")  # noqa: RUF009
    scales: int = SCALES.field(2)
    synthetic_defects: bool = SYNTHETIC_DEFECTS.field(True)
    robust: bool = ROBUST.field(True)

    references_: tuple[Reference, ...] = learned()
    prototypes_: NDArray[np.uint8] = learned()
    checksums_: tuple[int, ...] = learned()
    unit_: float = learned()
    counts_: tuple[int, int] = learned()

    @property
    def extractor(self) -> Extractor:
        fine = squares_of(extractor_for(self.features), self.scales)
        return replace(fine, **self.extractor_fields_ or {})

    @property
    def reference_(self) -> Reference:
        """On the finest grid, which is the one that heat is given on."""
        return self.references_[0]

    def fit_to(self, training: TrainingSet, *, calibrate: bool = False) -> Self:
        """The folds that set the scale also calibrate, if they hold out defects."""
        return super().fit_to(training)

    def training_set(
        self, images: Images, labels: ArrayLike | None, groups: ArrayLike | None
    ) -> TrainingSet:
        """Pictures with no labels at all are taken as good."""
        pictures = Batch.of(images)
        labels = getattr(images, "labels", None) if labels is None else labels
        if labels is None or (np.asarray(labels).astype(str) == "").all():
            labels = [GOOD if self.normal is None else self.normal] * len(pictures)
        classes, codes = good_and_defective(labels_for(None, labels, len(pictures)), self.normal)
        good, defective = np.flatnonzero(codes == 0), np.flatnonzero(codes)
        if len(good) < 2:
            raise InputError(
                "Training needs at least two good pictures, to see how good parts differ. "
                "Ten or more do better."
            )
        rows = np.sort(np.append(evenly(good, MOST_GOOD), evenly(defective, MOST_DEFECTIVE)))
        whole = TrainingSet(pictures, classes, codes, groups_for(images, groups, len(pictures)))
        return whole if len(rows) == len(codes) else whole.subset(rows)

    def prepared(self, pictures: Batch) -> Batch:
        fine = replace(self.extractor, **self.extractor.learn(pictures, self.mask))
        for scale in self._scales(fine, pictures.pixels.shape[1:3]):
            pictures = scale.extractor.prepared(pictures, self.mask)
        return pictures

    def _fit(self, training: TrainingSet) -> None:
        pictures, codes = self.prepared(training.pictures), training.codes
        scales, every = self._scales(self.extractor, self.shape_), np.arange(len(codes))

        def prototypes_of(rows: Ints) -> Ints:
            fine, good = scales[0], rows[codes[rows] == 0]
            return typical(partial(fine.squares, pictures), good, self.n_prototypes, fine.seen)

        def fitted(rows: Ints, prototypes: Ints, shifts: list[MaxShift]) -> list[Reference]:
            good, defective, found = rows[codes[rows] == 0], rows[codes[rows] == 1], []
            for scale, shift, change in zip(scales, shifts, changes, strict=True):
                squares = partial(scale.squares, pictures)
                reference = Reference.of(squares, good, prototypes, scale.seen, shift)
                if change is not None:  # first, since it helps to find a real defect's squares
                    reference = reference.with_synthetic(change)
                if len(defective):
                    reference = reference.with_defects(squares, defective)
                found.append(reference)
            return found

        prototypes = prototypes_of(every)
        # A change says next to nothing of the picture that it was drawn on, so all folds share it.
        drawn_on = pictures[evenly(prototypes, DRAWN_ON)]
        changes = [scale.damage(drawn_on) if self.synthetic_defects else None for scale in scales]
        self.references_ = tuple(fitted(every, prototypes, [self.max_shift] * len(scales)))
        self.prototypes_ = self._to_show(pictures[prototypes])
        self.checksums_ = _checksums(pictures[prototypes])
        self.counts_ = int((codes == 0).sum()), int(codes.sum())
        held_out, scores = _held_out_rows(training), []
        for rows in track(held_out, "Scoring held-out good parts"):
            others = np.setdiff1d(every, rows)
            fold = fitted(others, prototypes_of(others), [r.max_shift for r in self.references_])
            scores += [
                fold[0].scores(departures(scales, fold, pictures[r])[0]) for r in in_parts(rows)
            ]
        self._set_scale(np.concatenate(scores), codes[np.concatenate(held_out)])

    def _set_scale(self, scores: Floats, codes: Ints) -> None:
        """From held-out pictures. A new good part takes each rank among them equally often."""
        good = np.sort(scores[codes == 0])
        if self.robust and len(good) >= FEWEST_TO_DOUBT:
            good[-1] = min(good[-1], ODDEST * good[-2])
        rank = min(ceil((1 - FALSE_ALARMS) * (len(good) + 1)), len(good))
        # Identical good pictures score 0, and rounding alone must not make a copy defective.
        self.unit_ = max(float(good[rank - 1]), 1e-2)
        self.calibration_ = Calibration.of_defects(scores / self.unit_ - 1, codes)

    def _scales(self, fine: Extractor, shape: Shape) -> list[Scale]:
        return [
            Scale(each, self.mask, shape) for each in [fine, *coarser(fine, shape)][: self.scales]
        ]

    def _fill_cache(self, pictures: Batch) -> None:
        for scale in self._scales(self.extractor, self.shape_):
            scale.extractor.fill_cache(pictures, self.mask)

    def _to_show(self, prototypes: Batch) -> NDArray[np.uint8]:
        """The prototypes from their originals, and black where they are painted out."""
        rows, columns = self.reference_.seen.shape
        scale = SHOWN_SQUARE * min(1.0, 31 / (rows * columns) ** 0.5)  # a backbone's may be finer
        shape, shown = (ceil(scale * rows), ceil(scale * columns)), []
        for row in range(len(prototypes)):
            picture = prototypes.most_detailed(row, shape)
            shown.append(resized(blanked(picture[None], self.mask), shape))
        pictures = np.concatenate(shown)
        pictures -= min(pictures.min(), 0)
        return to_bytes(pictures, max(white_level(pictures), float(pictures.max())))

    def _scores(self, pictures: Batch) -> Floats:
        self._fill_cache(pictures)
        parts = in_parts(np.arange(len(pictures)))
        heat = np.concatenate([self._heat(pictures[rows])[0] for rows in parts])
        return self.reference_.scores(heat)[:, None] - 1

    def _heat(self, pictures: Batch) -> tuple[Floats, Matches]:
        scales = self._scales(self.extractor, self.shape_)
        found, matches = departures(scales, self.references_, pictures)
        return found / self.unit_, matches

    def _evidence(self, picture: Batch, output: int) -> tuple[Floats, float]:
        heat, count = self._heat(picture)[0][0], deciding(self.reference_.seen)
        worst = np.argsort(heat, axis=None)[-count:]
        evidence = np.zeros(heat.shape)
        evidence.flat[worst] = heat.flat[worst] / count
        return self.extractor.to_pixels(evidence, self.shape_, self.mask), -1.0

    def explain(self, image: Images, label: Any = None) -> Explanation:
        """The worst squares, as evidence for a defect unless `label` is the good class."""
        self.check_trained()
        return super().explain(image, self.classes_.tolist()[1] if label is None else label)

    def compare(self, image: Images, without: int | None = None) -> Comparison:
        """One picture's heat in every square, with its peak and each square's best match.

        without : a prototype that nothing may match, such as the picture itself
        """
        if without is None:
            return self.comparisons(one_picture(image))[0]
        kept, others = np.delete(np.arange(len(self.prototypes_)), without), copy(self)
        others.references_ = tuple(
            replace(r, templates=r.templates[kept]) for r in self.references_
        )
        found = others.compare(image)
        return replace(found, prototypes=kept[found.prototypes])

    def prototypes_among(self, images: Images) -> list[int | None]:
        """Each prototype's row in `images`, if it is there."""
        found = _checksums(self.scaled(self._checked(images)))
        return [found.index(each) if each in found else None for each in self.checksums_]

    def comparisons(self, images: Images) -> list[Comparison]:
        """`compare` for each of many pictures, at the cost of `decision_function`."""
        pictures = self.scaled(self._checked(images))
        found: list[Comparison] = []
        self._fill_cache(pictures)
        for rows in track(list(in_parts(np.arange(len(pictures)))), "Scoring pictures"):
            heat, matches = self._heat(pictures[rows])
            scores = self.reference_.scores(heat) - 1
            found += list(map(Comparison, scores.tolist(), heat, *matches[1:]))
        return found

    def _true_classes(self, labels: Labels) -> Labels:
        """Good or defective, of whatever kind."""
        return self.classes_[(labels.astype(str) != str(self.classes_[0])).astype(np.intp)]

    def describe(self, training: TrainingSet, size: int) -> DescriptorSample:
        """By outlines alone: what the network sees is in the score already."""
        describer = Describer(training.shape, self.mask, self.extractor.uses_colour)
        return DescriptorSample.of(training, describer, size)


def _checksums(pictures: Batch) -> tuple[int, ...]:
    return tuple(crc32(each.tobytes()) for each in pictures.pixels)


def _held_out_rows(training: TrainingSet) -> list[Ints]:
    """The test rows of the first folds that hold out enough good pictures, by whole groups."""
    rows, is_good = np.arange(len(training.codes)), training.codes == 0
    groups = rows if training.groups is None else numbered(training.groups)
    good_groups = np.unique(groups[is_good])
    if len(good_groups) < 2:  # one long video, for example, is cut into blocks
        groups = np.where(is_good, FOLDS * (is_good.cumsum() - 1) // is_good.sum(), FOLDS + rows)
        good_groups = np.unique(groups[is_good])
    order = np.append(good_groups, np.setdiff1d(groups, good_groups))
    count = min(FOLDS, len(good_groups))
    folds: list[Ints] = [
        np.flatnonzero(np.isin(groups, order[fold::count])) for fold in range(count)
    ]
    held_out = np.cumsum([is_good[fold].sum() for fold in folds])
    return folds[: held_out.searchsorted(HELD_OUT) + 1]

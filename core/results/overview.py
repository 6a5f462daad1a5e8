"""Where each picture of a study stands, for the Data page and `patchlens info`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from patchlens.core.arrays import Ints
from patchlens.core.data.dataset import MODEL_LABELLED
from patchlens.core.data.folders.tree import natural_key
from patchlens.core.data.originals import entries_of
from patchlens.core.data.summary import Summary, summarise
from patchlens.core.study.study import Study
from patchlens.core.text import counted

ALL, TRAINING, HELD_OUT, UNLABELLED = "all", "in training", "held out", "unlabelled"
EXCLUDED, POOR, CONFLICTS = "excluded", "poor matches", "copies with different labels"
SAMPLED_PHOTOS = 9
PHOTO_SIDE = 320  # pixels; most crops are smaller than this, and no camera's photos are


@dataclass(frozen=True, eq=False)
class Overview:
    """A study's pictures, sorted into those that a person may want to look at.

    rows : for each of the states above. Poor matches come first, starting with the worst. A match
        is poor until it is accepted or corrected. Copies are listed next to each other.
    labels : those that are in use, in natural order
    summary : without excluded pictures and poor matches, but with the classes that take no part
    """

    study: Study
    rows: dict[str, Ints]
    labels: list[str]
    trained: Counter[str]  # pictures, by class
    held_out: Counter[str]
    summary: Summary | None = None

    def has_rows_of(self, other: "Overview") -> bool:
        mine, theirs = self.study.data.names, other.study.data.names
        return mine is theirs or np.array_equal(mine, theirs)

    def find(self, state: str, label: str | None = None) -> Ints:
        rows = self.rows[state]
        return rows if label is None else rows[(self.study.labels == label)[rows]]


def survey(study: Study) -> Iterator[Overview]:
    """The overview at once, and again with its summary, which takes seconds in a large set."""
    project, split, matches = study.project, study.split, study.loaded.matches
    names = study.loaded.names.tolist()
    excluded = np.array([name in project.excluded for name in names])
    poor = np.array([study.is_poor_match(name) for name in names]) & ~excluded
    worst_first = np.array(sorted(np.flatnonzero(poor), key=lambda r: matches[names[r]].score), int)
    rows = {
        ALL: np.concatenate([worst_first, np.flatnonzero(~poor)]),
        TRAINING: split.train,
        HELD_OUT: split.test,
        MODEL_LABELLED: np.flatnonzero(study.data.is_model_labelled),
        UNLABELLED: np.flatnonzero((study.labels == "") & ~excluded),
        EXCLUDED: np.flatnonzero(excluded),
        POOR: worst_first,
        CONFLICTS: worst_first[:0],
    }
    labels = sorted(set(study.labels.tolist()) - {""}, key=natural_key)
    trained, held_out = (
        Counter(study.labels[part].tolist()) for part in (split.train, split.tested)
    )
    overview = Overview(study, rows, labels, trained, held_out)
    yield overview

    usable = study.data.relabelled(np.where(excluded | poor, "", study.labels))
    summary = summarise(usable)
    conflicts = np.concatenate([rows[CONFLICTS], *summary.conflicts])
    yield replace(overview, rows=rows | {CONFLICTS: conflicts}, summary=summary)


def overview_of(study: Study) -> Overview:
    """The overview with its summary."""
    *_, complete = survey(study)
    return complete


def pictures_in_use(study: Study) -> str:
    """Such as "faces · 198 of 200 pictures · 25×25 · 2 classes"."""
    data, used = study.data, np.count_nonzero(study.data.labels != "")
    pictures = counted(len(data), "picture")
    if 0 < used < len(data):
        pictures = f"{used:,} of {pictures}"
    classes = counted(len(data.classes), "class") if len(data.classes) else "no labels"
    return f"{data.title} · {pictures} · {data.shape[0]}×{data.shape[1]} · {classes}"


def has_whole_photos(study: Study) -> bool:
    """Whether most originals are large and have no box, so that they may need alignment."""
    sample = study.loaded.data.batch[:: -(-len(study.data) // SAMPLED_PHOTOS)]
    entries = entries_of(sample)
    is_whole = [not each.box and max(each.picture.shape()) >= PHOTO_SIDE for each in entries]
    return 2 * sum(is_whole) > len(sample)

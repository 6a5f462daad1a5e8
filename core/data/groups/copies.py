"""The one test of whether two pictures show the same object.

A pair is registered, and the correlation r of its texture is compared with the correlation c that
both pictures reach with look-alikes. Drawings, shapes and parts of one design all agree once they
are registered, so only the excess is evidence, and it counts by the area that has any texture:

    evidence = area^1.5 × (atanh r − atanh c)
"""

from typing import Any, NamedTuple

import numpy as np

from patchlens.core.arrays import Floats, Ints, Strings, batches
from patchlens.core.data.groups.detail import SIDE, blurred, local_contrast, texture, thumbnails
from patchlens.core.data.groups.keypoints import Keypoints, Proposals, describe, strongest_places
from patchlens.core.data.groups.partitions import connected, identical_pictures
from patchlens.core.data.groups.registration import compared
from patchlens.core.progress import track

ENOUGH, ENOUGH_ACROSS_CLASSES = 0.14, 0.28  # evidence: two classes seldom share an object
# Values of r that unrelated photos stay below, and that near copies and plain copies exceed.
UNRELATED, NEAR_COPY, PLAIN_COPY = 0.37, 0.8, 0.98
FULL_EVIDENCE_SIDE = 24  # smaller pictures hold less evidence
ROUNDS = 4  # a picture's closest partners may all be in one clump, so joined clumps search again
RIVAL_RANK = 8  # among a picture's search results, the one that is taken for a mere look-alike
REFERENCES = 16  # random pictures of a class, among which its look-alikes are also sought
FEWEST_REFERENCES = 8  # a smaller class may well be one picture and its copies


class Ties(NamedTuple):
    """Pairs of pictures that show the same object."""

    pairs: Ints  # (P, 2)
    correlation: Floats  # (P,) r
    evidence: Floats  # (P,)


def find_ties(images: Floats, labels: Strings, known: Ints) -> Ties:
    """Enough pairs to chain the pictures of each object, except within `known` groups (N,)."""
    rows, first = np.arange(len(images)), identical_pictures(images)
    repeats, distinct = rows[first != rows], rows[first == rows]
    ones = np.ones(len(repeats))
    found = [Ties(np.column_stack([first[repeats], repeats]), ones, np.inf * ones)]
    if len(distinct) > 1:
        search = _Search(np.asarray(images)[distinct], labels[distinct], known[distinct])
        found += [each._replace(pairs=distinct[each.pairs]) for each in search.ties()]
    return Ties(*map(np.concatenate, zip(*found, strict=True)))


def near_copy_groups(images: Floats) -> Ints:
    """(N,) For each picture, the first row that a chain of near copies reaches."""
    ties = find_ties(images, np.full(len(images), ""), np.arange(len(images)))
    return connected(len(images), ties.pairs[ties.correlation > NEAR_COPY])


class _Search:
    """Proposes and tests pairs among distinct pictures."""

    def __init__(self, images: Floats, labels: Strings, known: Ints) -> None:
        self.labels, self.known, self.rows = labels, known, np.arange(len(images))
        self.resolution = min(1, (images.shape[1] * images.shape[2]) ** 0.5 / FULL_EVIDENCE_SIDE)
        self.squares = thumbnails(images)
        # For each picture, atanh r with its closest look-alike, and between others of its class.
        self.closest, self.typical = np.full((2, len(images)), np.nan)
        steps = track([*batches(len(images), 16 * SIDE**2)], "Describing the pictures")
        parts = zip(*(_described(self.squares[rows]) for rows in steps), strict=True)
        self.contrast, places, by_contrast, by_texture, by_shadows = map(np.concatenate, parts)
        self.view = Keypoints(places, by_contrast)
        self.other_views = Keypoints(places, by_texture), Keypoints(places[:, :1], by_shadows)
        matches = self.view.nearest(self.rows, self.rows)
        self.best, self.rivals = self.view.ranked(matches, 0, RIVAL_RANK)

    def ties(self) -> list[Ties]:
        by_class, view = np.argsort(self.labels, kind="stable"), self.other_views[0]
        [files] = view.ranked(view.between(np.column_stack([by_class[:-1], by_class[1:]])), 0)
        found = [self._tested([files.take(files.correlation > 0.45)], is_next_file=True)]
        wanted: Ints = self.rows
        groups, proposed = wanted, [_promising(self.best, self.rivals)]
        for _ in track(range(ROUNDS), "Finding pictures of one object"):
            for view in self.other_views:
                matches = view.nearest(wanted, groups)
                proposed.append(_promising(*view.ranked(matches, 0, RIVAL_RANK)))
            found.append(self._tested(proposed, is_next_file=False))
            before, groups = groups, connected(len(groups), np.vstack([t.pairs for t in found]))
            if (before == groups).all():
                break
            wanted, proposed = np.flatnonzero(np.bincount(groups)[groups] > 1), []
        return found

    def _tested(self, proposed: list[Proposals], is_next_file: bool) -> Ties:
        pairs, warps, _ = map(np.concatenate, zip(*proposed, strict=True))
        is_one_class = np.equal(*self.labels[pairs.T])
        _, kept = np.unique(np.sort(pairs) @ [len(self.rows), 1], return_index=True)
        kept = kept[np.not_equal(*self.known[pairs[kept].T]) | ~is_one_class[kept]]
        pairs, needed = pairs[kept], np.where(is_one_class[kept], ENOUGH, ENOUGH_ACROSS_CLASSES)
        correlation, area = compared(self.squares, self.contrast, pairs, warps[kept])
        weight = self.resolution * area**1.5
        may_pass = (correlation > UNRELATED) & (weight * _fisher(correlation) > needed)
        self._measure_look_alikes(np.unique(pairs[may_pass]))
        usual, typical = self.closest[pairs], self.typical[pairs]
        # Where a class shares little, a very close look-alike is itself a further copy. Unlabelled
        # pictures share little even if they are of a few designs, so they must be plain copies.
        is_capped = (self.labels[pairs] != "") | (correlation[:, None] > PLAIN_COPY)
        usual = np.where(is_capped, np.minimum(usual, 3 * typical + 0.15), usual)
        if is_next_file:  # it was not picked for its likeness, so it competes with less
            usual = 0.75 * usual + 0.25 * typical
        evidence = weight * (_fisher(correlation) - usual.mean(axis=1))
        passes = may_pass & (evidence > needed)
        return Ties(pairs[passes], correlation[passes], evidence[passes])

    def _measure_look_alikes(self, pictures: Ints) -> None:
        """Fill in `closest` and `typical` for these pictures."""
        pictures = pictures[np.isnan(self.closest[pictures])]
        shuffled = np.random.default_rng(0).permutation(self.rows)
        for label in np.unique(self.labels[pictures]):
            own, members = (rows[self.labels[rows] == label] for rows in (pictures, shuffled))
            others = (members if len(members) >= FEWEST_REFERENCES else shuffled)[:REFERENCES]
            if np.isnan(self.typical[members[0]]):
                average = self._among(others, others, len(others) // 2)
                self.typical[members] = np.median(self._agreement(average))
            look_alikes = self._among(own, others, len(others) // 8), self.rivals.take(own)
            self.closest[own] = np.maximum(*map(self._agreement, look_alikes))

    def _among(self, pictures: Ints, others: Ints, rank: int) -> Proposals:
        """Each picture with its partner of this rank among `others`."""
        pairs = np.column_stack([pictures.repeat(len(others)), np.tile(others, len(pictures))])
        return self.view.ranked(self.view.between(pairs[pairs[:, 0] != pairs[:, 1]]), rank)[0]

    def _agreement(self, proposals: Proposals) -> Floats:
        correlation, _ = compared(self.squares, self.contrast, proposals.pairs, proposals.warps)
        return _fisher(correlation.clip(0))


def _described(squares: Floats) -> list[Any]:
    """The pictures' local contrast, their keypoints' places, and three descriptions of those.

    Contrast finds noisy copies, texture finds one cell among many round ones, and the darker half
    of a picture finds overexposed copies.
    """
    contrast, grain = local_contrast(squares), blurred(texture(squares), 1.0)
    medians = np.sort(squares.reshape(len(squares), -1))[:, SIDE**2 // 2, None, None]
    places, shadows = strongest_places(grain), local_contrast(np.minimum(squares, medians))
    rings = describe(contrast, places), describe(grain, places), describe(shadows, places[:, :1])
    return [contrast, places, *rings]


def _promising(best: Proposals, rivals: Proposals) -> Proposals:
    """Those worth registering: much closer than their rivals, or very close anyway."""
    return best.take(1 - best.correlation < np.maximum(0.7 * (1 - rivals.correlation), 0.1))


def _fisher(correlation: Floats) -> Floats:
    """Shrunk first, because differences close to 1 come from resampling and not from the object."""
    return np.arctanh(0.93 * correlation)

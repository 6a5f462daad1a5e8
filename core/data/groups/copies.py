"""The one test of whether two pictures show the same object.

A pair is registered, and the correlation r of its texture is compared with the correlation c that
both pictures reach with look-alikes. Drawings, shapes and parts of one design all agree once they
are registered, so only the excess is evidence, and it counts by the area that has any texture:

    evidence = area^1.25 × (atanh r − atanh c)
"""

from typing import Any, NamedTuple

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints, Strings, batches
from patchlens.core.data.groups.detail import SIDE, blurred, local_contrast, texture, thumbnails
from patchlens.core.data.groups.keypoints import Keypoints, Proposals, describe, strongest_places
from patchlens.core.data.groups.partitions import connected, identical_pictures
from patchlens.core.data.groups.registration import compared, registered, textured_area
from patchlens.core.progress import track

ENOUGH, ENOUGH_ACROSS_CLASSES = 0.145, 0.29  # evidence: two classes seldom share an object
# Values of r that unrelated photos stay below, and that near copies and plain copies exceed.
UNRELATED, NEAR_COPY, PLAIN_COPY = 0.37, 0.8, 0.98
FULL_EVIDENCE_SIDE = 24  # smaller pictures hold less evidence
ROUNDS = 4  # a picture's closest partners may all be in one clump, so joined clumps search again
RIVAL_RANK = 8  # among a picture's search results, the one that is taken for a mere look-alike
REFERENCES = 16  # random pictures of a class, among which its look-alikes are also sought
TEXTURE_POWER = 1.5  # r is seldom higher than this power of the local contrast's correlation
FEWEST_REFERENCES = 8  # a smaller class may well be one picture and its copies


class Ties(NamedTuple):
    """Pairs of pictures that show the same object."""

    pairs: Ints  # (P, 2)
    correlation: Floats  # (P,) r
    evidence: Floats  # (P,)


def find_ties(images: Floats, labels: Strings, known: Ints, least: float = UNRELATED) -> Ties:
    """Enough pairs to chain the pictures of each object, except within `known` groups (N,).

    least : the r that a pair must exceed
    """
    rows, first = np.arange(len(images)), identical_pictures(images)
    repeats, distinct = rows[first != rows], rows[first == rows]
    ones = np.ones(len(repeats))
    found = [Ties(np.column_stack([first[repeats], repeats]), ones, np.inf * ones)]
    if len(distinct) > 1:
        side = (images.shape[1] * images.shape[2]) ** 0.5
        squares = thumbnails(images)[distinct]
        search = _Search(squares, side, labels[distinct], known[distinct], least)
        found += [each._replace(pairs=distinct[each.pairs]) for each in search.ties()]
    return Ties(*map(np.concatenate, zip(*found, strict=True)))


def near_copy_groups(images: Floats) -> Ints:
    """(N,) For each picture, the first row that a chain of near copies reaches."""
    ties = find_ties(images, np.full(len(images), ""), np.arange(len(images)), NEAR_COPY)
    return connected(len(images), ties.pairs)


class _Search:
    """Proposes and tests pairs among distinct pictures."""

    def __init__(
        self, squares: Floats, side: float, labels: Strings, known: Ints, least: float
    ) -> None:
        self.least = least
        self.labels, self.known, self.rows = labels, known, np.arange(len(squares))
        self.squares, self.resolution = squares, min(1, side / FULL_EVIDENCE_SIDE)
        self.shuffled = np.random.default_rng(0).permutation(self.rows)
        # For each picture, atanh r with a look-alike from the search and from its class, and
        # between others of its class. Each is measured when it is first needed.
        self.with_rival, self.in_class, self.typical = np.full((3, len(squares)), np.nan)
        steps = track([*batches(len(squares), 16 * SIDE**2)], "Describing the pictures")
        parts = zip(*(_described(squares[rows]) for rows in steps), strict=True)
        self.contrast, self.areas, places, *rings = map(np.concatenate, parts)
        by_contrast, by_texture, by_shadows = rings
        self.view = Keypoints(places, by_contrast)
        self.other_views = Keypoints(places, by_texture), Keypoints(places[:, :1], by_shadows)
        matches = self.view.nearest(self.rows, self.rows)
        self.best, self.rivals = self.view.ranked(matches, 0, RIVAL_RANK)

    def ties(self) -> list[Ties]:
        by_class, view = np.argsort(self.labels, kind="stable"), self.other_views[0]
        [files] = view.ranked(view.between(np.column_stack([by_class[:-1], by_class[1:]])), 0)
        files = self._new([files.take(files.correlation > 0.45)], np.empty((0, 2), int))
        found = [self._tested(files, is_next_file=True)]
        tied = found[0].pairs
        wanted: Ints = self.rows
        groups, proposed = wanted, [_promising(self.best, self.rivals)]
        for turn in track(range(ROUNDS), "Finding pictures of one object"):
            for view in (self.view, self.other_views[0]) if turn else self.other_views:
                matches = view.nearest(wanted, groups)
                proposed.append(_promising(*view.ranked(matches, 0, RIVAL_RANK)))
            found.append(self._tested(self._new(proposed, tied), is_next_file=False))
            tied = np.vstack([tied, found[-1].pairs])
            before, groups = groups, connected(len(groups), tied)
            if (before == groups).all():
                break
            # A clump that has not grown would only find the same partners again.
            wanted, proposed = np.flatnonzero(np.isin(groups, groups[groups != before])), []
        return found

    def _tested(self, proposals: Proposals, is_next_file: bool) -> Ties:
        exact = registered(self.contrast, proposals)
        # Comparing texture costs twice as much as registering, so hopeless pairs go first.
        exact = exact.take(exact.correlation > self.least)
        areas = self.areas[exact.pairs].min(axis=1)
        exact = exact.take(self._may_pass(exact.pairs, exact.correlation**TEXTURE_POWER, areas))
        correlation, area = compared(self.squares, exact)
        kept = (correlation > self.least) & self._may_pass(exact.pairs, correlation, area)
        pairs, correlation = exact.pairs[kept], correlation[kept]
        evidence = self._evidence(pairs, correlation, self._weight(area[kept]), is_next_file)
        passes = evidence > self._needed(pairs)
        return Ties(pairs[passes], correlation[passes], evidence[passes])

    def _new(self, proposed: list[Proposals], tied: Ints) -> Proposals:
        """Each pair once, unless it is `tied` (P, 2) already, or in one class and group."""
        every = Proposals(*map(np.concatenate, zip(*proposed, strict=True)))
        pairs = np.vstack([tied, every.pairs])
        _, firsts = np.unique(np.sort(pairs) @ [len(self.rows), 1], return_index=True)
        new = every.take(firsts[firsts >= len(tied)] - len(tied))
        return new.take(np.not_equal(*self.known[new.pairs.T]) | self._spans_classes(new.pairs))

    def _evidence(
        self, pairs: Ints, correlation: Floats, weight: Floats, is_next_file: bool
    ) -> Floats:
        typical, needed = self.typical[pairs], self._needed(pairs)
        # Where a class shares little, a very close look-alike is a further copy, so c has a limit.
        # Unlabelled pictures also share little if they are of a few designs, so they get none.
        has_limit = (self.labels[pairs] != "") | (correlation[:, None] > PLAIN_COPY)
        limit = np.where(has_limit, 3 * typical + 0.15, _fisher(np.ones(1)))
        is_doubtful = weight * (_fisher(correlation) - limit.mean(axis=1)) <= 2 * needed

        def evidence() -> Floats:
            closest = np.fmax(self.with_rival[pairs], self.in_class[pairs])
            # Both look-alikes may have been registered poorly.
            usual = np.fmin(np.maximum(closest, 1.2 * typical), limit)
            if is_next_file:  # it was not picked for its likeness, so it competes with less
                usual = 0.75 * usual + 0.25 * typical
            return weight * (_fisher(correlation) - usual.mean(axis=1))

        # The rival alone refutes most pairs, which saves the search in their classes.
        pictures = np.unique(pairs[is_doubtful])
        pictures = pictures[np.isnan(self.with_rival[pictures])]
        self.with_rival[pictures] = self._agreement(self.rivals.take(pictures))
        pictures = np.unique(pairs[is_doubtful & (evidence() > needed)])
        self._search_classes(pictures[np.isnan(self.in_class[pictures])])
        return evidence()

    def _may_pass(self, pairs: Ints, correlation: Floats, area: Floats) -> Bools:
        """Whether the evidence would be enough if c were merely typical, which is its least."""
        weight = self._weight(area)
        surplus = weight * _fisher(correlation) - self._needed(pairs)
        is_unknown = (surplus > 0) & np.isnan(self.typical[pairs]).any(axis=1)
        for label in np.unique(self.labels[pairs[is_unknown]]):
            others = self._references(label)
            self.typical[self.labels == label] = np.median(self._among(others, others, 1 / 2))
        return surplus > weight * self.typical[pairs].mean(axis=1)

    def _weight(self, area: Floats) -> Floats:
        return self.resolution * area**1.25

    def _needed(self, pairs: Ints) -> Floats:
        return np.where(self._spans_classes(pairs), ENOUGH_ACROSS_CLASSES, ENOUGH)

    def _spans_classes(self, pairs: Ints) -> Bools:
        return np.not_equal(*self.labels[pairs.T])

    def _search_classes(self, pictures: Ints) -> None:
        for label in np.unique(self.labels[pictures]):
            own = pictures[self.labels[pictures] == label]
            self.in_class[own] = self._among(own, self._references(label), 1 / 8)

    def _references(self, label: str) -> Ints:
        members = self.shuffled[self.labels[self.shuffled] == label]
        return (members if len(members) >= FEWEST_REFERENCES else self.shuffled)[:REFERENCES]

    def _among(self, pictures: Ints, others: Ints, quantile: float) -> Floats:
        """atanh r of each picture with the one of `others` that ranks at this quantile for it."""
        pairs = np.column_stack([pictures.repeat(len(others)), np.tile(others, len(pictures))])
        matches = self.view.between(pairs[pairs[:, 0] != pairs[:, 1]])
        return self._agreement(*self.view.ranked(matches, int(quantile * len(others))))

    def _agreement(self, proposals: Proposals) -> Floats:
        correlation, _ = compared(self.squares, registered(self.contrast, proposals))
        return _fisher(correlation.clip(0))


def _described(squares: Floats) -> list[Any]:
    """The pictures' local contrast, textured area and keypoints, and three descriptions of those.

    Contrast finds noisy copies, texture finds one cell among many round ones, and the darker half
    of a picture finds overexposed copies.
    """
    contrast, textures = local_contrast(squares), texture(squares)
    grain = blurred(textures, 1.0)
    medians = np.sort(squares.reshape(len(squares), -1))[:, SIDE**2 // 2, None, None]
    places, shadows = strongest_places(grain), local_contrast(np.minimum(squares, medians))
    rings = describe(contrast, places), describe(grain, places), describe(shadows, places[:, :1])
    return [contrast, textured_area(textures, contrast), places, *rings]


def _promising(best: Proposals, rivals: Proposals) -> Proposals:
    """Those worth registering: much closer than their rivals, or very close anyway."""
    return best.take(1 - best.correlation < np.maximum(0.7 * (1 - rivals.correlation), 0.1))


def _fisher(correlation: Floats) -> Floats:
    """Shrunk first, because differences close to 1 come from resampling and not from the object."""
    return np.arctanh(0.93 * correlation)

"""Match a saved project's pictures with the source as it is now, so that edits follow them."""

import unicodedata
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import count
from zlib import crc32

import numpy as np

from patchlens.core.arrays import Floats, Shape
from patchlens.core.data.decoding import decode
from patchlens.core.data.entries import Entry
from patchlens.core.data.folders.tree import PAGE_OR_BOX
from patchlens.core.prepare.box import Box, overlap
from patchlens.core.progress import track
from patchlens.core.study.loaded import Loaded
from patchlens.core.study.project import Identity, Project
from patchlens.core.text import counted, listed

# If another picture has taken an edited picture's name, the edits are kept under NAME//1. No real
# path contains two slashes.
SET_ASIDE = "//"
SAME_OBJECT = 0.5  # intersection over union, the usual threshold in detection benchmarks


def with_identities(project: Project, loaded: Loaded) -> Project:
    """`project` with what is needed to recognise its pictures later. No file is read."""
    data, edited, entries = loaded.data, project.edited, loaded.photos.entries
    identities = {}
    # The photo's other objects are recorded too, so none inherits the edits of a deleted one.
    photos = {loaded.digests.get(name, project.digests.get(name)) for name in edited}
    for row, (name, digest) in enumerate(loaded.digests.items()):
        if digest in photos:
            box, cut = entries[name].box, loaded.boxes.get(name)
            identities[name] = Identity(_pixel_digest(data.images[row]), data.shape, box, cut)
    absent = edited - loaded.digests.keys()
    return replace(
        project,
        digests={n: project.digests[n] for n in absent if n in project.digests} | loaded.digests,
        identities={n: each for n, each in project.identities.items() if n in absent} | identities,
    )


def matched(project: Project, loaded: Loaded) -> tuple[Project, tuple[str, ...]]:
    """`project` under its pictures' present names, and what has changed, a sentence each.

    Edits that match no picture stay in the project, under a name that no picture has.
    """
    saved, now, edited = project.digests, loaded.digests, project.edited
    found = _same_files(project, loaded)
    found |= _same_pixels(project, loaded, found)
    free = {_composed(name): name for name in now.keys() - found.values()}
    lost = sorted((saved.keys() | edited) - found.keys())
    same_name = {name: free.pop(_composed(name)) for name in lost if _composed(name) in free}
    # The name alone is enough for a picture that has no edits, or no saved checksum.
    by_name = {old: new for old, new in same_name.items() if old not in edited or old not in saved}
    unmatched = [name for name in lost if name in edited and name not in by_name]
    set_aside = {name: _unused_name(name, saved) for name in unmatched if name in now}
    names = found | by_name | {name: name for name in unmatched} | set_aside
    successors = found | same_name

    followed = replace(
        project.renamed(names),
        held_out=frozenset(successors.get(name, name) for name in project.held_out),
        digests={names[name]: saved[name] for name in unmatched if name in saved} | now,
        identities={names[n]: each for n, each in project.identities.items() if n in names},
    )
    if not saved:
        return replace(followed, digests={}), ()
    changes = {
        "added": list(free.values()),
        "missing": [name for name in lost if name not in same_name and name not in edited],
        "changed": [new for old, new in by_name.items() if old in saved],
        "moved or renamed": [new for old, new in found.items() if _composed(old) != _composed(new)],
        "changed or missing, whose edits are kept but not applied": [
            name.partition(SET_ASIDE)[0] for name in unmatched
        ],
    }
    return followed, tuple(
        f"{counted(len(which), 'picture')} {what}: {listed(np.array(sorted(which)))}."
        for what, which in changes.items()
        if which
    )


def replaced_pictures(project: Project, loaded: Loaded) -> dict[str, str]:
    """For each edit that is set aside, the whole file that now has its picture's name."""
    edited, now = project.edited, loaded.digests
    pairs = ((name, name.partition(SET_ASIDE)[0]) for name in sorted(edited - now.keys()))
    return {
        aside: name
        for aside, name in pairs
        if name in now and name not in edited and not PAGE_OR_BOX.search(name)
    }


def has_shifted(project: Project, before: Loaded, after: Loaded) -> bool:
    """Whether an edited name means another picture in `after` than it did in `before`."""
    old, new = before.photos.entries, after.photos.entries
    for name in project.edited & before.digests.keys() & after.digests.keys():
        if before.digests[name] != after.digests[name]:
            return True
        if PAGE_OR_BOX.search(name) and (box := new[name].box):
            earlier_boxes = old[name].box, before.boxes.get(name)
            if max(overlap(box, earlier) for earlier in earlier_boxes) < SAME_OBJECT:
                return True
    return False


def _same_files(project: Project, loaded: Loaded) -> dict[str, str]:
    """Saved name to present name, where the file's bytes and the object's box are the same.

    Among copies of a file, those whose paths end alike are paired first.
    """
    identities, entries = project.identities, loaded.photos.entries
    with_boxes = {project.digests.get(name) for name in identities}
    saved = {
        name: (digest, identities[name].box if name in identities else None)
        for name, digest in project.digests.items()
    }
    now = {
        name: (digest, entries[name].box if digest in with_boxes else None)
        for name, digest in loaded.digests.items()
    }
    found = {name: name for name, content in saved.items() if now.get(name) == content}
    deepest = max((name.count("/") for name in saved.keys() - found.keys()), default=-1)
    for parts in range(deepest + 1, -1, -1):
        waiting: dict[object, deque[str]] = defaultdict(deque)
        taken = set(found.values())
        for name, content in now.items():
            if name not in taken:
                waiting[content, _ending(name, parts)].append(name)
        for name, content in saved.items():
            # An object with no saved box differs from the others in its photo only by its number.
            can_match = parts > 0 or name in identities or not PAGE_OR_BOX.search(name)
            if name not in found and can_match and (same := waiting[content, _ending(name, parts)]):
                found[name] = same.popleft()
    return found


def _same_pixels(project: Project, loaded: Loaded, found: Mapping[str, str]) -> dict[str, str]:
    """Further pairs: files whose metadata alone has changed, and boxes that were adjusted."""
    entries, now, taken = loaded.photos.entries, loaded.digests, set(found.values())
    free = [name for name in now if name not in taken]
    index = defaultdict(list)
    for name in free:
        for key in now[name], _file_name(name):
            index[key].append(name)

    @cache
    def pixels(name: str, box: Box | None, shape: Shape) -> int | None:
        (batch,) = decode([Entry(name, entries[name].picture, box=box)], shape)
        return None if batch.skipped else _pixel_digest(batch.images[0])

    @cache
    def by_pixels(shape: Shape) -> dict[int | None, str]:
        return {pixels(name, None, shape): name for name in track(free, "Matching pictures")}

    pairs = []
    for old in track(project.identities.keys() - found.keys(), "Matching pictures"):
        identity, digest = project.identities[old], project.digests.get(old, -1)
        cut, path = identity.cut or identity.box, _composed(old.partition(SET_ASIDE)[0])
        same_name = index[_file_name(path)]
        in_place = [new for new in same_name if _photo(new) == _photo(path)]
        candidates = {*index[digest], *(in_place or same_name)}
        if cut is None and (anywhere := by_pixels(identity.shape).get(identity.pixels)):
            candidates.add(anywhere)
        for new in candidates:
            box, has_same_name = entries[new].box, _composed(new) == path
            if box and identity.box:
                likeness = max(overlap(box, identity.box), overlap(box, identity.cut))
            else:
                likeness = 1.0 if box == identity.box or has_same_name else 0.0
            if likeness >= SAME_OBJECT and (
                now[new] == digest or pixels(new, cut, identity.shape) == identity.pixels
            ):
                pairs.append((likeness, has_same_name, old, new))

    further: dict[str, str] = {}
    for *_, old, new in sorted(pairs, reverse=True):
        if old not in further and new not in taken:
            further[old] = new
            taken.add(new)
    return further


def _pixel_digest(image: Floats) -> int:
    """A checksum that survives a change of metadata or format, which the file's own does not.

    It is the same for a grey picture whether or not its set has colour.
    """
    return crc32((image if image.ndim == 3 else image.repeat(3)).astype("<f4").tobytes())


def _composed(name: str) -> str:
    """macOS stores an accent apart from its letter, and other systems join the two."""
    return unicodedata.normalize("NFC", name)


def _ending(name: str, parts: int) -> tuple[str, ...]:
    return tuple(_composed(name.partition(SET_ASIDE)[0]).split("/")[::-1][:parts])


def _photo(name: str) -> str:
    return PAGE_OR_BOX.sub("", _composed(name))


def _file_name(name: str) -> str:
    return _photo(name).rpartition("/")[2]


def _unused_name(name: str, saved: Mapping[str, int]) -> str:
    return next(new for number in count(1) if (new := f"{name}{SET_ASIDE}{number}") not in saved)

"""Alignment of whole BioID frames against their true eyes, and of generated scenes."""

from itertools import product

import cv2
import numpy as np
from PIL import Image

from patchlens.core.prepare.align_edges import Pose
from patchlens.core.prepare.alignment import Aligner
from patchlens.core.prepare.box import Box
from tests.benchmarks.timing import Row, best_time
from tests.scenes import THINGS, centre, miss, moved, sample, scene

# Width, height, and how far the centre lies below the eyes, in eye distances.
BOXES = {"face": (2, 3, 0.45), "tight": (1.8, 2, 0.45), "head": (2.6, 3.2, 0.2), "eyes": (2, 1, 0)}
REFERENCE_FRAMES = range(0, 30, 3)


def frames_of(folder):
    """(photo, both eyes as x + iy) for each frame."""
    frames = []
    for path in sorted(folder.glob("*.pgm")):
        numbers = np.loadtxt(path.with_suffix(".eye")) + 0.5
        frames.append((np.asarray(Image.open(path)), numbers.view(complex)))
    return frames


def box_around(eyes, width, height, drop):
    distance = abs(eyes[1] - eyes[0])
    return Pose(eyes.mean() + 1j * drop * distance, distance).box(complex(width, height))


def has_eyes(found, eyes, drawn, drawn_eyes):
    """Whether the drawn eyes, moved with the box, are within a quarter of the eye distance."""
    pose = Pose.of(found)
    placed = pose.centre + pose.step * found.width / drawn.width * (drawn_eyes - centre(drawn))
    return abs(placed - eyes).max() <= abs(eyes[1] - eyes[0]) / 4


def trial(reference, proportions, frames):
    """(frames, 2): whether each match is right, and whether it is flagged."""
    photo, drawn_eyes = reference
    drawn = box_around(drawn_eyes, *proportions)
    aligner = Aligner.of([(photo, drawn)])
    matches = [(aligner.locate(frame), eyes) for frame, eyes in frames]
    return np.array([(has_eyes(m.box, eyes, drawn, drawn_eyes), m.poor) for m, eyes in matches])


def opencv_trial(reference, proportions, frames):
    """The frames that grey correlation gets right, at half size, over 9 scales and 5 turns."""
    photo, drawn_eyes = reference
    drawn = box_around(drawn_eyes, *proportions)
    templates = []
    for scale, turn in product(np.geomspace(0.7, 1.5, 9), np.linspace(-12, 12, 5)):
        shape = round(drawn.height * scale / 2), round(drawn.width * scale / 2)
        middle = complex(shape[1], shape[0]) / 2
        patch, box = moved(cv2.blur(photo, (3, 3)), drawn, middle, scale / 2, turn, shape)
        templates.append((patch, box))
    right = 0
    for frame, eyes in frames:
        half = cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        peaks = [
            (*cv2.minMaxLoc(cv2.matchTemplate(half, patch, cv2.TM_CCOEFF_NORMED))[1::2], box)
            for patch, box in templates
            if len(patch) <= len(half)
        ]
        _, (x, y), box = max(peaks, key=lambda peak: peak[0])
        found = Box(2 * (box.x + x), 2 * (box.y + y), 2 * box.width, 2 * box.height, box.angle)
        right += has_eyes(found, eyes, drawn, drawn_eyes)
    return right


def flag_rows(what, outcomes):
    right, poor = np.concatenate(outcomes).T
    for kind, rows in ("wrong", ~right), ("right", right):
        if rows.any():
            work = f"{what}: flagged, of {rows.sum()} {kind} matches"
            yield Row(work, 100 * poor[rows].mean(), unit="%")


def real_frames(data):
    subjects = [frames_of(folder) for folder in sorted((data / "photos" / "bioid").iterdir())]
    middle = [(frames[15], BOXES["face"], frames) for frames in subjects]
    ours, right = best_time(lambda: sum(trial(*each)[:, 0].sum() for each in middle), 1)
    peer, peer_right = best_time(lambda: sum(opencv_trial(*each) for each in middle), 1)
    against = "OpenCV's matchTemplate, 45 poses at half size"
    yield Row("a 384×286 frame", ours / 60, peer / 60, against, target="0.2 s")
    yield Row("both eyes found, of 60", right, peer_right, against, "frames", "57")

    own, crossed = [], []
    for name, proportions in BOXES.items():
        counts = []
        for row in REFERENCE_FRAMES:
            own += [trial(frames[row], proportions, frames) for frames in subjects]
            counts.append(np.concatenate(own[-2:])[:, 0].sum())
            for one, other in subjects, subjects[::-1]:
                crossed.append(trial(one[row], proportions, other[row % 6 :: 6]))
        spread = " ".join(map(str, sorted(counts)))
        yield Row(
            f"{name} box, median over references ({spread})", np.median(counts), unit="frames"
        )
    yield from flag_rows("own subject's reference", own)
    yield from flag_rows("other subject's reference", crossed)


def generated_scenes():
    rng, present, absent = np.random.default_rng(1), [], []
    for thing, (name, box) in THINGS.items():
        aligner = Aligner.of([(sample(name), box)])
        for photo, true in (scene(thing, rng) for _ in range(10)):
            match = aligner.locate(photo)
            present.append([(miss(match.box, true) < 0.02, match.poor)])
        for other in {each for each, _ in THINGS.values()} - {name} | {"brick", "coins", "moon"}:
            absent.append([(False, aligner.locate(sample(other)).poor)])
    yield from flag_rows(f"{len(present)} generated scenes", present)
    yield from flag_rows("photos without the thing", absent)


def phone_photos():
    photo = cv2.resize(sample("astronaut"), (4000, 3000))
    for side in 800, 100:
        aligner = Aligner.of([(photo, Box(1500, 520, side, side))])
        seconds, _ = best_time(lambda aligner=aligner: aligner.locate(photo), 1)
        yield Row(f"a {side}-pixel box in a 4000×3000 photo", seconds)


def run(data):
    cv2.setNumThreads(1)
    yield from real_frames(data)
    yield from generated_scenes()
    yield from phone_photos()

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
BOXES = {
    "face": (2, 3, 0.45),
    "tight": (1.8, 2, 0.45),
    "wide": (2.4, 2.4, 0.4),
    "head": (2.6, 3.2, 0.2),
    "eyes": (2, 1, 0),
}
REFERENCES = {"first": 0, "middle": 15}  # one subject's first frame is turned aside and looks down
RIGHT = 0.25  # eye distances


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


def eye_error(found, eyes, drawn, drawn_eyes):
    """How far the drawn eyes, moved with the box, are from the true ones, in eye distances."""
    pose = Pose.of(found)
    placed = pose.centre + pose.step * found.width / drawn.width * (drawn_eyes - centre(drawn))
    return abs(placed - eyes).max() / abs(eyes[1] - eyes[0])


def trial(reference, proportions, frames):
    """(2, frames): each match's error, and whether it is flagged."""
    photo, drawn_eyes = reference
    drawn = box_around(drawn_eyes, *proportions)
    aligner = Aligner.of([(photo, drawn)])
    matches = [(aligner.locate(frame), eyes) for frame, eyes in frames]
    return np.array([(eye_error(m.box, eyes, drawn, drawn_eyes), m.poor) for m, eyes in matches]).T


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
        right += eye_error(found, eyes, drawn, drawn_eyes) <= RIGHT
    return right


def flag_row(what, flags, target=""):
    work = f"flagged: {what} ({sum(flags)} of {len(flags)})"
    return Row(work, 100 * np.mean(flags), unit="%", target=target)


def speed(subjects):
    middle = [(frames[15], BOXES["face"], frames) for frames in subjects]
    ours, errors = best_time(lambda: np.concatenate([trial(*each)[0] for each in middle]), 1)
    peer, peer_right = best_time(lambda: sum(opencv_trial(*each) for each in middle), 1)
    against = f"OpenCV's matchTemplate, 45 poses at half size, which finds {peer_right}"
    work = f"a 384×286 frame, finding {(errors <= RIGHT).sum()} of 60"
    yield Row(work, ours / 60, peer / 60, against, target="0.2 s")


def real_frames(subjects):
    outcomes = {which: [] for which in REFERENCES}
    for (name, proportions), (which, row) in product(BOXES.items(), REFERENCES.items()):
        both = np.hstack([trial(frames[row], proportions, frames) for frames in subjects])
        outcomes[which].append(both)
        work = f"both eyes found, of 60: {name} box on the {which} frame"
        yield Row(work, (both[0] <= RIGHT).sum(), unit="frames", target="57")
    for which, trials in outcomes.items():
        errors, poor = np.hstack(trials)
        yield flag_row(f"right matches of the {which} frame", poor[errors <= RIGHT] > 0)
    errors, poor = np.hstack([both for trials in outcomes.values() for both in trials])
    kinds = {"on the face but off": (errors > RIGHT) & (errors <= 1), "elsewhere": errors > 1}
    for kind, rows in kinds.items():
        if rows.any():
            yield flag_row(f"wrong matches, {kind}", poor[rows] > 0)


def generated_scenes():
    rng, outcomes = np.random.default_rng(1), []
    for thing, (name, box) in THINGS.items():
        aligner = Aligner.of([(sample(name), box)])
        for photo, true in (scene(thing, rng) for _ in range(5)):
            match = aligner.locate(photo)
            outcomes.append((miss(match.box, true) < 0.02, match.poor))
    right, poor = np.array(outcomes).T
    yield Row(f"found, of {len(right)} generated scenes", right.sum(), unit="scenes")
    yield flag_row("right matches in generated scenes", poor[right])


def absent_things(subjects):
    marked = [(sample(name), box) for name, box in THINGS.values()]
    marked += [(photo, box_around(eyes, *BOXES["face"])) for (photo, eyes), *_ in subjects]
    others = [sample(name) for name in ("coffee", "rocket", "chelsea", "brick", "coins", "moon")]
    flags = []
    for photo, box in marked:
        aligner = Aligner.of([(photo, box)])
        flags += [aligner.locate(other).poor for other in others if other is not photo]
    yield flag_row("photos without the thing", flags, "95 %")


def phone_photos():
    photo = cv2.resize(sample("astronaut"), (4000, 3000))
    for side in 800, 100:
        aligner = Aligner.of([(photo, Box(1500, 520, side, side))])
        seconds, _ = best_time(lambda aligner=aligner: aligner.locate(photo), 1)
        yield Row(f"a {side}-pixel box in a 4000×3000 photo", seconds)


def run(data):
    cv2.setNumThreads(1)
    subjects = [frames_of(folder) for folder in sorted((data / "photos" / "bioid").iterdir())]
    yield from speed(subjects)
    yield from real_frames(subjects)
    yield from generated_scenes()
    yield from absent_things(subjects)
    yield from phone_photos()

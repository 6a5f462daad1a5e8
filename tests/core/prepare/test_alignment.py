import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage, signal

from patchlens.core.data.aligning import align
from patchlens.core.data.loading import list_source
from patchlens.core.errors import InputError
from patchlens.core.prepare.align_search import correlate
from patchlens.core.prepare.alignment import Aligner
from patchlens.core.prepare.box import Box
from patchlens.core.prepare.crop import cut
from patchlens.core.progress import listening
from patchlens.core.storage.codec import from_json, to_json
from tests.scenes import THINGS, centre, miss, moved, relit, sample, scene

ASTRONAUT, FACE = sample("astronaut"), THINGS["face"][1]


def aligner_of(*things):
    return Aligner.of([(sample(THINGS[thing][0]), THINGS[thing][1]) for thing in things])


@pytest.fixture(scope="module")
def faces():
    return aligner_of("face")


def assert_found(match, true, within=0.02):
    assert miss(match.box, true) < within
    assert not match.poor


@pytest.mark.parametrize("thing", THINGS)
def test_a_thing_is_found_after_a_move_in_other_light(thing):
    aligner, rng = aligner_of(thing), np.random.default_rng(0)
    for _ in range(3):
        photo, true = scene(thing, rng)
        assert_found(aligner.locate(photo), true)


@given(st.floats(0.7, 1.5), st.floats(-15, 15), st.integers(110, 400), st.integers(110, 400))
def test_every_scale_and_turn_in_the_range_is_found(faces, scale, turn, x, y):
    photo, true = moved(ASTRONAUT, FACE, complex(x, y), scale, turn)
    assert_found(faces.locate(photo), true, within=0.005)


def test_the_box_cuts_the_same_crop_from_a_photo_that_opencv_turned(faces):
    clockwise_by_12 = cv2.getRotationMatrix2D((256, 200), -12, 1.2)
    photo = cv2.warpAffine(ASTRONAUT, clockwise_by_12, (512, 512))
    box = faces.locate(photo).box
    assert (box.angle, box.width) == pytest.approx((12, 120), abs=0.3)
    assert abs(cut(photo, box, (44, 40)) - cut(ASTRONAUT, FACE, (44, 40))).mean() < 0.01


@pytest.mark.parametrize("angle", [20, 90, -135])
def test_a_turned_reference_box_keeps_its_turn(angle):
    box = replace(FACE, angle=angle)
    photo, true = moved(ASTRONAUT, box, 250 + 250j, 0.9, -10)
    assert_found(Aligner.of([(ASTRONAUT, box)]).locate(photo), true)


@pytest.mark.parametrize("zoom", [0.3, 4])
def test_the_same_view_at_another_resolution(faces, zoom):
    side = round(512 * zoom)
    photo = np.asarray(Image.fromarray(skimage.data.astronaut()).resize((side, side)))
    true = Box(*(np.array([FACE.x, FACE.y, FACE.width, FACE.height]) * side / 512))
    assert_found(faces.locate(photo), true)


@pytest.mark.parametrize("shape", [(150, 140), (900, 1500)])
def test_less_or_more_of_the_view_at_the_same_resolution(faces, shape):
    photo, true = moved(ASTRONAUT, FACE, complex(shape[1] - 70, shape[0] - 75), shape=shape)
    assert_found(faces.locate(photo), true)


@pytest.mark.parametrize("box", [Box(196, 92, 16, 16), Box(0, 0, 512, 512), Box(-20, 60, 300, 200)])
def test_tiny_whole_and_overhanging_boxes(box):
    photo, true = moved(ASTRONAUT, box, centre(box) + 9 + 5j, 1.1, 6)
    assert_found(Aligner.of([(ASTRONAUT, box)]).locate(photo), true, within=0.03)


@pytest.mark.parametrize("to", [25 + 250j, 487 + 250j, 250 + 28j, 475 + 472j])
def test_a_thing_partly_beyond_the_border(faces, to):
    photo, true = moved(ASTRONAUT, FACE, to, 1.0, 7)
    assert_found(faces.locate(photo), true)


def test_a_round_part_on_a_plain_ground_is_no_rival_to_itself():
    rows, columns = np.indices((200, 200)) + 0.5
    washer = (abs(np.hypot(rows - 100, columns - 100) - 22) < 10) * 0.6 + 0.2
    box = Box(60, 60, 80, 80)
    photo, true = moved(washer, box, 80 + 120j, 1.2)
    match = Aligner.of([(washer, box)]).locate(relit(photo, np.random.default_rng(0)))
    assert not match.poor
    assert abs(centre(match.box) - centre(true)) < 1
    assert match.box.width == pytest.approx(true.width, rel=0.02)


@pytest.mark.parametrize(("gain", "offset"), [(1e-20, 0), (1e20, 0), (0.01, 0.9)])
def test_exposure_does_not_matter(faces, gain, offset):
    match = faces.locate(ASTRONAUT * gain + offset)
    assert_found(match, FACE, within=0.002)
    assert match.score > 0.98


@pytest.mark.parametrize("thing", ["face", "camera", "eye", "spoon", "rocket"])
def test_a_photo_without_the_thing_is_a_poor_match(thing):
    aligner = aligner_of(thing)
    others = {"astronaut", "camera", "coffee", "coins", "brick", "moon"} - {THINGS[thing][0]}
    assert [name for name in others if not aligner.locate(sample(name)).poor] == []


@pytest.mark.parametrize("thing", ["face", "badge", "camera", "eye"])
def test_a_thing_that_changed_its_shape_is_still_a_good_match(thing):
    name, box = THINGS[thing]
    rows, columns = np.indices(sample(name).shape)
    side = np.sqrt(box.width * box.height)
    waves = 0.05 * side * np.sin(2 * np.pi * np.array([columns, rows]) / (0.8 * side))
    photo = ndimage.map_coordinates(sample(name), waves + np.array([rows, columns]), order=1)
    assert_found(aligner_of(thing).locate(photo), box, within=0.12)


def test_a_plain_part_in_a_noisy_reference_is_found_precisely():
    rng, box = np.random.default_rng(0), Box(60, 60, 80, 80)
    part = np.full((200, 200), 0.3)
    part[75:125, 75:95] = part[110:125, 75:130] = 0.6
    photo, true = moved(part, box, 90 + 110j, 1.1, 5)
    aligner = Aligner.of([(rng.normal(part, 0.04), box)])
    assert_found(aligner.locate(rng.normal(photo, 0.04)), true)


def test_a_photo_with_the_thing_twice_is_a_poor_match(faces):
    rng = np.random.default_rng(0)
    halves = [moved(ASTRONAUT, FACE, 120 + 150j, scale, 4, (300, 240))[0] for scale in (0.9, 1.1)]
    match = faces.locate(rng.normal(np.hstack(halves), 0.02))
    assert match.poor
    assert match.score > 0.8


@pytest.mark.parametrize("shape", [(300, 400), (1, 1), (2, 900), (40, 30, 3)])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_blank_and_tiny_photos_are_poor_matches_that_can_still_be_cut(faces, shape, noise):
    photo = np.random.default_rng(0).normal(0.5, noise, shape)
    match = faces.locate(photo)
    assert match.poor
    assert np.isfinite(cut(photo, match.box, (8, 8))).all()


def test_of_several_references_the_one_in_the_photo_is_named():
    aligner = aligner_of("face", "spoon", "camera")
    photo, true = scene("spoon", np.random.default_rng(1))
    for prefer in (), [0], [1]:
        match = aligner.locate(photo, prefer)
        assert match.reference == 1
        assert_found(match, true)


@pytest.mark.parametrize(
    ("box", "complaint"),
    [
        (Box(600, 10, 50, 50), "outside the photo of 512×512"),
        (Box(-40, 10, 50, 50), "outside"),
        (Box(0, 0, 1e300, 1e300), "outside"),
        (Box(10, 10, 0, 50), "no area"),
        (Box(10, 10, -50, -50), "no area"),
        (Box(np.nan, 10, 50, 50), "no area"),
        (Box(200, 100, 7, 50), "only 7×50"),
        (Box(100, 100, 300, 10), "slender"),
        (Box(5, 5, 90, 90), "flat"),
    ],
)
def test_a_box_that_cannot_be_found_again_is_refused(box, complaint):
    photo = ASTRONAUT.copy()
    photo[:100, :100] = 0.5
    with pytest.raises(InputError, match=complaint):
        Aligner.of([(photo, box)])


def test_a_stored_aligner_is_small_and_finds_the_same(faces):
    arrays = []
    text = json.dumps(to_json(faces, lambda array: arrays.append(array) or len(arrays) - 1))
    stored = from_json(Aligner, json.loads(text), lambda _, index: arrays[index])
    photo, _ = scene("face", np.random.default_rng(2))
    assert stored.locate(photo) == faces.locate(photo)
    assert sum(array.nbytes for array in arrays) < 100_000


@pytest.mark.parametrize(
    "damage",
    [
        {"picture": np.zeros(9)},
        {"picture": np.full((9, 9), np.nan)},
        {"box": Box(0, 0, 0, 9)},
        {"box": Box(1e300, 0, 9, 9)},
        {"pitch": 0},
        {"photo_size": -1},
    ],
)
def test_a_damaged_reference_is_refused(faces, damage):
    with pytest.raises(InputError, match="damaged"):
        replace(faces.references[0], **damage)


@pytest.mark.parametrize("shape", [(5, 4), (300, 520)])
def test_the_tiled_correlation_equals_the_direct_one(shape):
    rng = np.random.default_rng(0)
    field = rng.normal(size=(*shape, 2)) @ [1, 1j]
    kernels = rng.normal(size=(3, 7, 6, 2)) @ [1, 1j]
    padded = np.pad(field, [(3, 3), (3, 2)])
    direct = np.array([signal.correlate2d(padded, kernel, "valid").real for kernel in kernels])
    energy = signal.correlate2d(abs(padded) ** 2, np.ones((7, 6)), "valid")
    scores, which = correlate(field, kernels)
    np.testing.assert_allclose(scores, direct.max(axis=0).clip(0) / np.sqrt(energy), atol=1e-4)
    np.testing.assert_array_equal(which[scores > 0], direct.argmax(axis=0)[scores > 0])


@pytest.fixture
def entries(tmp_path):
    photos = {
        "badges/1.png": ASTRONAUT,
        "badges/2.png": np.roll(ASTRONAUT, 30, axis=1),
        "faces/1.png": ASTRONAUT,
        "faces/2.png": np.roll(ASTRONAUT, 30, axis=1),
        "faces/3.png": sample("brick"),
        "faces/4.png": ASTRONAUT,
    }
    for name, photo in photos.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray((photo * 255).astype(np.uint8)).save(tmp_path / name, compress_level=0)
    damaged = tmp_path / "faces/4.png"
    damaged.write_bytes(damaged.read_bytes()[:500])
    return list_source(tmp_path).entries


def test_a_folder_is_aligned_by_class_with_progress_and_nothing_dropped(entries):
    badge, reports = THINGS["badge"][1], []
    with listening(reports.append):
        outcomes = align(entries, [("faces/1.png", FACE), ("badges/1.png", badge)])
        found = {entry.name: outcome for entry, outcome in outcomes}
    assert found["faces/1.png"].box == FACE
    assert_found(found["faces/2.png"], replace(FACE, x=FACE.x + 30))
    assert_found(found["badges/2.png"], replace(badge, x=badge.x + 30))
    assert found["faces/3.png"].poor
    assert isinstance(found["faces/4.png"], str)
    assert reports[-1][:3] == ("Aligning", 5, 6)


@pytest.mark.parametrize(
    ("references", "complaint"),
    [
        ([], "needs a reference"),
        ([("nobody.png", FACE)], "nobody.png is not among"),
        ([("faces/4.png", FACE)], "faces/4.png cannot be a reference"),
        ([("faces/1.png", Box(900, 0, 50, 50))], "faces/1.png .* outside"),
    ],
)
def test_bad_references_are_refused_before_any_search(entries, references, complaint):
    with pytest.raises(InputError, match=complaint):
        align(entries, references)

import numpy as np
import pytest
from openpyxl import Workbook
from PIL import Image

from patchlens.core.data.dataset import Dataset
from patchlens.core.data.demos.parts import make_parts
from patchlens.core.data.loading import load_dataset
from patchlens.core.evaluation.splits import evaluation_splits, hold_out
from patchlens.core.prepare.box import Box
from tests.core.data.files import put
from tests.core.data.group_layouts import (
    by_camera,
    copied,
    faintly_alike,
    grey,
    panned,
    retaken,
    texture,
    write_layout,
)


def unrelated(rng, look, shot):
    return grey(texture(rng))


def assert_finds_the_objects(data, truth):
    objects = np.array([truth[name] for name in data.names.tolist()])
    for split in (*evaluation_splits(data), hold_out(data)):
        assert len(split.test)
        assert not set(objects[split.train]) & set(objects[split.test])
    assert len(set(data.groups)) >= 0.85 * len(set(objects))


@pytest.mark.parametrize(
    ("pattern", "picture"),
    [
        ("{label}/{hash}.png", copied),
        ("{label}/{how}_{hash}.png", copied),
        ("{label}/{how}_{id:03}.png", copied),
        ("{label}/img{id}_{how}.png", copied),
        ("{label}/{how}/{restarting}.png", copied),
        ("{side}/{label}/{hash}.png", copied),
        ("{label}/{hash}.png", retaken),
        ("{label}/exp{shot}_num_{count}.png", retaken),
        ("{label}/cam{shot}_{restarting}.png", by_camera),
        ("{label}/cam{shot}/part{id}.png", by_camera),
        ("{label}/cam{shot}_{count}.png", by_camera),
        ("{label}/day{shot}_P{id}.png", faintly_alike),
        ("{label}/{shot}-{word}.png", faintly_alike),
        ("{label}/scan_of_ward_3_run{shot}_bed{id}_left_x20.png", faintly_alike),
        ("{label}/{how}/IMG_{restarting}.png", unrelated),
        ("{label}/aug{shot}_{restarting}.png", unrelated),
        ("{label}/visit{shot}/{word}/scan.png", faintly_alike),
        ("{side}/{label}/scan{shot}_patient{id:02}.png", faintly_alike),
        ("{side}/{label}/{word}_jpg.rf.{hash}.png", faintly_alike),
        ("{side}/{label}/clip{id}_{shot}.png", faintly_alike),
    ],
)
def test_the_pictures_of_one_object_stay_together(tmp_path, pattern, picture):
    truth = write_layout(tmp_path, pattern, picture)
    assert_finds_the_objects(load_dataset(tmp_path), truth)


@pytest.mark.parametrize("variant", ["augmented/{}/{}_0_{}.png", "{}/aug_{}_0_{}.png"])
def test_numbered_augmentations_stay_with_their_original(tmp_path, variant):
    stems = ["scan", "Y1", "Y12", "7", "N3", "left eye"]
    truth = {f"{label}/{stem}.png": (label, stem) for label in "ab" for stem in stems}
    for count, (label, stem) in enumerate([*truth.values()] * 2):
        truth[variant.format(label, stem, 1000 + 37 * count)] = label, stem
    data = load_dataset(put(tmp_path, *truth, shape=(24, 24)))
    pairs = {(truth[name], group) for name, group in zip(data.names, data.groups, strict=True)}
    assert len(pairs) == len(set(data.groups)) == 12


def test_videos_are_found_among_numbered_frames(tmp_path):
    truth = write_layout(tmp_path, "{label}/frame_{count}.png", panned, objects=16, shots=12)
    assert_finds_the_objects(load_dataset(tmp_path), truth)


def test_gaps_in_the_numbering_part_recordings(tmp_path):
    truth = write_layout(tmp_path, "{label}/DSC{id}0{shot}.png", faintly_alike)
    assert_finds_the_objects(load_dataset(tmp_path), truth)


def test_a_session_column_that_parts_the_same_objects_is_set_aside(tmp_path):
    truth = write_layout(tmp_path, "{label}/{hash}.png", retaken)
    rows = [f"{name},s{row % 4}" for row, name in enumerate(truth)]
    (tmp_path / "t.csv").write_text("\n".join(["file,session", *rows]))
    assert_finds_the_objects(load_dataset(tmp_path), truth)
    assert len(set(load_dataset(tmp_path, groups_from="table").groups)) == 4


def test_given_groups_that_part_most_look_alikes_are_kept_and_called_optimistic():
    rng = np.random.default_rng(0)
    looks = [texture(rng) for _ in range(40)]
    images = np.array([np.array(retaken(rng, look, shot)) for look in looks for shot in range(4)])
    data = Dataset.of(images, np.arange(160) // 80, groups=np.arange(160) % 4)
    assert len(set(data.groups)) == 4
    assert hold_out(data).optimistic


def test_a_refuted_guess_is_named_and_can_be_asked_for(tmp_path):
    write_layout(tmp_path, "{label}/exp{shot}_num_{count}.png", retaken)
    data = load_dataset(tmp_path)
    assert not data.has_known_groups
    assert "would separate similar pictures" in data.grouping.notes[0]
    assert len(set(load_dataset(tmp_path, groups_from="names").groups)) == 8


@pytest.mark.parametrize(
    "pattern",
    ["{label}/img_{restarting}.png", "{side}/{label}/{label}_{id}.png", "{label}/{hash}.png"],
)
def test_unrelated_pictures_stand_alone(tmp_path, pattern):
    write_layout(tmp_path, pattern, copied, objects=120, shots=1)
    data = load_dataset(tmp_path)
    assert (len(set(data.groups)), data.has_known_groups) == (120, False)
    assert not hold_out(data).scheme.caveats


def test_numbers_may_restart_on_each_side(tmp_path):
    for seed, side in enumerate(["train", "test"]):
        rng = np.random.default_rng(seed)
        for track in range(12):
            look, folder = texture(rng), tmp_path / side / "ab"[track % 2]
            folder.mkdir(parents=True, exist_ok=True)
            for frame in range(4):
                retaken(rng, look, frame).save(folder / f"{track // 2:05}_{frame:05}.png")
    data = load_dataset(tmp_path)
    assert (len(set(data.groups)), hold_out(data).basis) == (24, "the data set's own split")


def test_distinct_parts_under_a_fixed_camera_are_no_copies():
    images, labels, split = make_parts()
    data = Dataset.of(images, labels, split=split)
    assert (len(set(data.groups)), hold_out(data).basis) == (240, "the data set's own split")


def test_parts_that_differ_only_by_their_class_are_no_copies():
    rng = np.random.default_rng(0)
    images = 0.5 + 0.1 * texture(rng) + rng.normal(0, 0.002, (40, 24, 24))
    images[20:, 8:14, 8:14] -= 0.3
    assert len(set(Dataset.of(images, np.arange(40) // 20).groups)) == 40


def test_a_subject_is_one_group_across_classes_unless_it_is_the_class(tmp_path):
    names = [
        f"{label}/Patient_{n:02}/{shot}.png" for label in "ab" for n in (1, 2, 3) for shot in "12"
    ]
    assert len(set(load_dataset(put(tmp_path / "shared", *names, "b/patient3.png")).groups)) == 3
    faces = [f"subject{n}/subject{n}_{shot}.png" for n in (1, 2) for shot in "123"]
    assert len(set(load_dataset(put(tmp_path / "faces", *faces)).groups)) == 6
    pets = [
        f"{side}/{pet}/{pet}_{n}.png"
        for side in ("train", "test")
        for pet in ("mouse", "rat")
        for n in "12"
    ]
    assert len(set(load_dataset(put(tmp_path / "pets", *pets)).groups)) == 8


def with_table(folder, header, cells):
    put(folder, *(f"{row}.png" for row in range(24)))
    rows = [f"{row}.png,{'ab'[row // 12]},{cells(row)}" for row in range(24)]
    (folder / "labels.csv").write_text("\n".join([f"file,label,{header}", *rows]))
    return load_dataset(folder)


@pytest.mark.parametrize("patient", ["patient_id", "Patient No", "PatientName", "Subject ID"])
def test_visits_that_restart_neither_split_nor_join_patients(tmp_path, patient):
    data = with_table(tmp_path, f"session,{patient}", lambda row: f"v{row % 3},p{row // 3}")
    assert data.groups.tolist() == [f"p{row // 3}" for row in range(24)]
    assert "the column session" in data.grouping.notes[0]
    assert data.grouping.meanings == (f"pictures with one value in the table's column “{patient}”",)


def test_a_patient_is_one_with_and_without_leading_zeros(tmp_path):
    data = with_table(tmp_path, "patient", lambda row: f"{row // 3:0{1 + row % 3}}")
    assert len(set(data.groups)) == 8


def test_a_video_that_two_patients_share_joins_them(tmp_path):
    data = with_table(tmp_path, "patient,video", lambda row: f"p{row // 3},v{row // 6}")
    assert data.groups.tolist() == [f"p{row // 6 * 2}" for row in range(24)]


def test_a_merged_cell_covers_its_rows(tmp_path):
    put(tmp_path, *(f"{row}.png" for row in range(6)))
    book = Workbook()
    for cells in [["Scans of May"], ["file", "label", "patient"]]:
        book.active.append(cells)
    for row in range(6):
        book.active.append([f"{row}.png", "ab"[row // 3], f"p{row}"])
    for cells in "A1:C1", "B3:B5", "C3:C4", "C6:C8":
        book.active.merge_cells(cells)
    book.save(tmp_path / "labels.xlsx")
    data = load_dataset(tmp_path)
    assert data.labels.tolist() == list("aaabbb")
    assert data.groups.tolist() == ["p0", "p0", "p2", "p3", "p3", "p3"]


def test_a_hash_in_a_file_name_is_no_box_number(tmp_path):
    names = [f"part #{number}.png" for number in range(4)]
    rows = [f"{name},{'ab'[row % 2]},1,1,4,4" for row, name in enumerate(names)]
    (put(tmp_path, *names) / "t.csv").write_text("\n".join(["file,label,x,y,width,height", *rows]))
    assert load_dataset(tmp_path).groups.tolist() == names


def test_a_copy_joins_given_groups_or_else_is_a_caveat():
    rng = np.random.default_rng(0)
    images = np.array([np.array(grey(texture(rng))) for _ in range(24)])
    images[3] = images[0, :, ::-1]
    labels = np.arange(24) // 12
    joined = Dataset.of(images, labels, np.arange(24) // 3)
    assert joined.groups[:7].tolist() == list("0000002")
    assert joined.group_sources == ("given", "copies")
    images[6] = images[0]
    apart = Dataset.of(images, labels, np.arange(24) // 6)
    assert len(set(apart.groups)) == 4
    assert evaluation_splits(apart)[0].optimistic


def test_crops_keep_the_groups_of_their_photos(tmp_path):
    rng = np.random.default_rng(0)
    for name in write_layout(tmp_path, "{label}/{hash}.png", copied, objects=12, shots=2):
        pixels = np.array(Image.open(tmp_path / name))
        pixels[:4, :4] = rng.integers(90, 130, (4, 4))
        Image.fromarray(pixels).save(tmp_path / name)
    whole = load_dataset(tmp_path)
    crops = load_dataset(tmp_path, boxes=dict.fromkeys(whole.names.tolist(), Box(0, 0, 4, 4)))
    assert (crops.shape, len(set(whole.groups))) == ((4, 4), 12)
    assert crops.groups.tolist() == whole.groups.tolist()


def test_a_few_groups_set_by_hand_do_not_make_the_rest_known():
    data = Dataset.of(np.random.default_rng(0).random((12, 8, 8)), np.arange(12) % 2)
    few, most = (data.regrouped(np.where(np.arange(12) < n, data.names, "")) for n in (2, 10))
    assert "similar pictures kept together" in hold_out(few).basis
    assert hold_out(most).basis.endswith("whole groups from near copies and manual edits")
    assert few.fingerprint != data.fingerprint


def shifted(rng, image):
    return image.rotate(0, translate=tuple(rng.integers(-3, 4, 2).tolist()))


def tilted(rng, image):
    return image.rotate(rng.uniform(-15, 15), Image.Resampling.BILINEAR)


def cropped_and_mirrored(rng, image):
    x, y = rng.integers(0, 5, 2).tolist()
    return image.crop((x, y, x + 36, y + 36)).resize(image.size).transpose(0)


@pytest.mark.parametrize(("objects", "shots"), [(8, 3), (8, 12)])
@pytest.mark.parametrize("change", [shifted, tilted, cropped_and_mirrored])
def test_moved_copies_stay_together_without_telling_names(tmp_path, change, objects, shots):
    def picture(rng, look, shot):
        image = grey(look).resize((40, 40))
        return change(rng, image) if shot else image

    truth = write_layout(tmp_path, "{label}/{hash}.png", picture, objects, shots)
    assert_finds_the_objects(load_dataset(tmp_path), truth)


def parts_under_a_camera(count, shots, in_whole_pixels, grain=0):
    """Rings that lie a little differently, every second one with a flaw. Gives the parts too."""
    rng, places, parts = np.random.default_rng(0), np.mgrid[:48, :48].T, []
    for number in range(count):
        centre = rng.uniform(21, 27, 2).round(0 if in_whole_pixels else 3)
        parts.append(0.65 * (np.abs(np.linalg.norm(places - centre, axis=2) - 10) < 5))
        if grain:
            parts[-1] *= 1 + grain * np.kron(texture(rng), np.ones((2, 2)))
        top, left = rng.integers(14, 31, 2)
        parts[-1][top : top + 3, left : left + 3] -= 0.3 * (number % 2)
    numbers = rng.permutation(np.arange(count).repeat(shots))
    images = np.array(parts)[numbers] + rng.normal(0.15, 0.01, (len(numbers), 48, 48))
    return Dataset.of(images, numbers % 2), numbers


@pytest.mark.parametrize("in_whole_pixels", [False, True])
def test_parts_that_happen_to_lie_alike_are_no_copies(in_whole_pixels):
    data, _ = parts_under_a_camera(120, 1, in_whole_pixels)
    assert len(set(data.groups)) > 100


def test_retakes_of_parts_with_a_grain_of_their_own_stay_together():
    data, parts = parts_under_a_camera(30, 4, in_whole_pixels=False, grain=0.15)
    assert len(set(zip(parts, data.groups, strict=True))) == 30
    assert len(set(data.groups)) == 30


def write_table(folder, truth, heading, cell):
    rows = [f"{name},{cell(number, row)}" for row, (name, number) in enumerate(truth.items())]
    (folder / "notes.csv").write_text("\n".join([f"file,{heading}", *rows]))


@pytest.mark.parametrize(
    ("heading", "picture"),
    [
        *((name, unrelated) for name in ("ID Patient", "PTID", "Patienten-Nr", "subject_key")),
        *((name, faintly_alike) for name in ("plant_id", "Wafer No", "case")),
    ],
)
def test_columns_of_identifiers_give_groups(tmp_path, heading, picture):
    truth = write_layout(tmp_path, "{label}/{hash}.png", picture)
    write_table(tmp_path, truth, heading, lambda number, row: f"X{number}")
    assert_finds_the_objects(load_dataset(tmp_path), truth)


def test_an_identifier_that_the_pictures_do_not_confirm_joins_nothing(tmp_path):
    truth = write_layout(tmp_path, "{label}/{hash}.png", unrelated)
    write_table(tmp_path, truth, "annotator_id", lambda number, row: row % 9)
    assert len(set(load_dataset(tmp_path).groups)) == len(truth)


def test_a_patient_who_is_named_once_covers_the_blank_rows_below(tmp_path):
    truth = write_layout(tmp_path, "{label}/{hash}.png", unrelated)
    write_table(tmp_path, truth, "patient", lambda number, row: "" if row % 4 else number)
    assert_finds_the_objects(load_dataset(tmp_path), truth)

import h5py
import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csc_matrix

from patchlens.core.data.loading import load_dataset
from patchlens.core.errors import AmbiguousSourceError, InputError
from tests.core.data.files import (
    as_bytes,
    matlab_object,
    pixels_of,
    save_idx,
    save_matlab_73,
    zip_up,
)

GREY = pixels_of("grey", (5, 8, 6))
SQUARE = pixels_of("square", (5, 7, 7))
# Smooth downwards, as pictures are, which is what tells planes from pixels and height from width.
COLOUR = pixels_of("colour", (5, 1, 7, 3)) // 2 + np.arange(7, dtype=np.uint8)[:, None, None]
CODES = np.array([3, 1, 1, 2, 3])
TEXTS = ["3", "1", "1", "2", "3"]


def by_columns(images):
    return np.array([image.ravel(order="F") for image in images], float)


def check(data, images, labels=TEXTS):
    assert np.array_equal(as_bytes(data.images), images)
    assert data.labels.tolist() == labels


@pytest.mark.parametrize(
    ("arrays", "expected"),
    [
        ({"images": GREY, "labels": CODES}, GREY),
        ({"arr_0": GREY / 255, "arr_1": CODES.astype(float)}, GREY),
        ({"X": GREY[..., None].astype(int), "y": np.eye(4)[CODES]}, GREY),
        ({"data": SQUARE.reshape(5, -1), "target": CODES.astype("S")}, SQUARE),
        ({"x": np.asfortranarray(COLOUR), "y": CODES[:, None]}, COLOUR),
        ({"x": np.moveaxis(COLOUR, 3, 1), "y": CODES}, COLOUR),
        ({"x": np.moveaxis(COLOUR, 3, 1).reshape(5, -1), "y": CODES}, COLOUR),
        ({"x": COLOUR.reshape(5, -1), "y": CODES}, COLOUR),
        ({"x": np.insert(COLOUR, 3, 255, axis=3), "y": CODES}, COLOUR),
        ({"x": GREY.astype(">u2") * 257, "y": CODES}, GREY),
        ({"x": GREY / 127.5 - 1, "y": CODES}, GREY),
    ],
)
def test_numpy_files(tmp_path, arrays, expected):
    np.savez_compressed(tmp_path / "set.npz", **arrays)
    check(load_dataset(tmp_path / "set.npz"), expected)


def test_parts_of_unknown_names_are_not_taken_for_classes(tmp_path):
    np.savez(tmp_path / "set.npz", Xtr=GREY, ytr=CODES, Xte=GREY[:2], yte=CODES[:2])
    with pytest.raises(AmbiguousSourceError, match="picture_array"):
        load_dataset(tmp_path / "set.npz")
    check(load_dataset(tmp_path / "set.npz", picture_array="Xtr"), GREY)


@pytest.mark.parametrize(
    "keys",
    [
        ("{}_images", "{}_labels"),
        ("x_{}", "y_{}"),
        ("{}X", "{}Y"),
        ("X{}", "Y{}"),
        ("x{}", "y{}"),
        ("{}x", "{}y"),
    ],
)
def test_the_split_is_read_from_the_keys(tmp_path, keys):
    parts = {"test": slice(3, 5), "train": slice(2), "val": slice(2, 3)}
    arrays = {
        key.format(part): values[rows]
        for part, rows in parts.items()
        for key, values in zip(keys, (GREY, CODES), strict=True)
    }
    np.savez(tmp_path / "set.npz", **arrays)
    data = load_dataset(tmp_path / "set.npz")
    check(data, GREY)
    assert data.split.tolist() == ["train"] * 3 + ["test"] * 2
    assert len(set(data.names)) == 5


def test_groups_split_and_class_names(tmp_path):
    sides, groups = ["train"] * 4 + ["test"], [7, 7, 8, 8, 9]
    arrays = {"images": GREY, "labels": CODES, "groups": groups, "split": sides}
    np.savez(tmp_path / "set.npz", **arrays, class_names=list("abcd"))
    data = load_dataset(tmp_path / "set.npz")
    check(data, GREY, list("dbbcd"))
    assert (data.groups.tolist(), data.split.tolist()) == (list("77889"), sides)


@pytest.mark.parametrize("save", [savemat, save_matlab_73])
@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"fea": by_columns(SQUARE), "gnd": CODES[:, None]}, SQUARE),
        ({"X": by_columns(SQUARE).T, "Y": CODES}, SQUARE),
        ({"x": np.moveaxis(GREY, 0, 2).astype(float), "label": CODES}, GREY),
        ({"X": np.moveaxis(COLOUR, 0, 3), "y": np.array(TEXTS, object)}, COLOUR),
    ],
)
def test_matlab_pictures_stand_upright(tmp_path, save, variables, expected):
    save(tmp_path / "set.mat", variables)
    check(load_dataset(tmp_path / "set.mat"), expected)


def test_matlab_cells_inside_a_struct(tmp_path):
    cells = np.empty(5, object)
    cells[:] = list(GREY)
    savemat(tmp_path / "set.mat", {"set": {"images": cells, "labels": CODES}})
    check(load_dataset(tmp_path / "set.mat"), GREY)


def test_the_size_of_rows_is_a_question_with_the_best_answer_first(tmp_path):
    images = pixels_of("lines", (5, 8, 1)) // 2 + np.arange(6, dtype=np.uint8)
    savemat(tmp_path / "set.mat", {"fea": by_columns(images), "gnd": CODES})
    with pytest.raises(AmbiguousSourceError) as asked:
        load_dataset(tmp_path / "set.mat")
    assert (asked.value.option, next(iter(asked.value.choices))) == ("stored_height", "8")
    check(load_dataset(tmp_path / "set.mat", stored_height=8), images)
    check(load_dataset(tmp_path / "set.mat", shape=(8, 6)), images)


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_idx_pairs(tmp_path, suffix):
    (folder := tmp_path / "raw").mkdir()
    for part, rows in ("train", slice(3)), ("t10k", slice(3, 5)):
        save_idx(folder / f"{part}-images-idx3-ubyte{suffix}", GREY[rows])
        save_idx(folder / f"{part}-labels-idx1-ubyte{suffix}", CODES[rows])
    for source in (folder, zip_up(folder, tmp_path / "set.zip", "mnist/")):
        check(data := load_dataset(source), GREY)
        assert data.split.tolist() == ["train"] * 3 + ["test"] * 2
    one = folder / f"train-images-idx3-ubyte{suffix}"
    check(load_dataset(one, pixel_order="columns"), GREY[:3].swapaxes(1, 2), TEXTS[:3])


def test_an_array_to_a_class(tmp_path):
    np.save(tmp_path / "cat.npy", SQUARE[:2].reshape(2, -1))
    np.save(tmp_path / "dog.npy", SQUARE[2:].reshape(3, -1))
    check(load_dataset(tmp_path), SQUARE, ["cat"] * 2 + ["dog"] * 3)


def test_an_unknown_type_code_in_a_matlab_file_does_not_crash_the_process(tmp_path):
    savemat(path := tmp_path / "set.mat", {"x": GREY})
    content = bytearray(path.read_bytes())
    content[content.index(GREY.tobytes(order="F")) - 8] = 8
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        load_dataset(path)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"images": GREY, "labels": np.array([Trap()] * 5)}, "labels is stored as a pickle"),
        ({"images": np.array([Trap()])}, "never loaded"),
        ({"images": GREY, "labels": CODES[:4]}, "does not fit 4 labels"),
        ({"images": GREY, "labels": np.ones((5, 3))}, "one value for each"),
        ({"left": GREY, "right": GREY, "labels": CODES}, "picture_array"),
        ({"images": GREY, "age": CODES, "mood": CODES}, "label_column"),
    ],
)
def test_unusable_arrays_name_the_cause(tmp_path, arrays, cause):
    np.savez(tmp_path / "set.npz", **arrays)
    with pytest.raises(InputError, match=rf"set\.npz.*{cause}"):
        load_dataset(tmp_path / "set.npz")


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_extreme_values_are_scaled_and_nan_is_reported(tmp_path, scale):
    images = GREY * scale
    images[0, 0, 0], images[1, 0, 0] = 255 * scale, np.nan
    np.savez(tmp_path / "set.npz", images=images, labels=CODES)
    data = load_dataset(tmp_path / "set.npz")
    assert data.skipped == (("1", "holds NaN or infinity"),)
    assert np.array_equal(as_bytes(data.images[1:]), GREY[2:])


def test_an_array_to_a_picture_in_class_folders(tmp_path):
    for row, label in enumerate("aabbb"):
        (tmp_path / label).mkdir(exist_ok=True)
        np.save(tmp_path / label / f"{row}.npy", COLOUR[row])
    check(load_dataset(tmp_path), COLOUR, list("aabbb"))


def test_odd_variables_of_a_matlab_file_spoil_no_other(tmp_path):
    odd = {"note": "", "nothing": np.zeros((0, 0)), "links": csc_matrix(np.eye(3)), "s": {"t": ""}}
    savemat(path := tmp_path / "set.mat", {"X": GREY, "y": CODES, "log": np.zeros(600_000)} | odd)
    path.write_bytes(path.read_bytes() + matlab_object("dataset", "string"))
    check(load_dataset(path), GREY)


@pytest.mark.parametrize("header", [b"MATLAB 7.3 MAT-file", b"MATLAB 7.0 MAT-file", b"Made by us"])
def test_version_73_is_known_by_its_content_and_may_hold_odd_variables(tmp_path, header):
    save_matlab_73(path := tmp_path / "set.mat", {"X": np.moveaxis(GREY, 0, 2), "y": CODES})
    with h5py.File(path, "r+") as root:
        root["note"] = np.zeros(2, np.uint64)
        root["note"].attrs.update(MATLAB_class=np.bytes_("char"), MATLAB_empty=1)
        root["author"] = np.array(["René".encode("latin-1")])
        root["größe".encode("latin-1")] = [1, 2]
        root.create_dataset("cells", (1, 2), h5py.ref_dtype)
        root.create_dataset("outside", (2,), "u1", external=[("other.bin", 0, 2)])
    path.write_bytes(header.ljust(128) + path.read_bytes()[128:])
    check(load_dataset(path), GREY)


@pytest.mark.parametrize("kind", ["string", "categorical"])
def test_labels_that_only_matlab_reads_are_named(tmp_path, kind):
    savemat(old := tmp_path / "old.mat", {"X": GREY})
    old.write_bytes(old.read_bytes() + matlab_object("labels", kind))
    save_matlab_73(new := tmp_path / "new.mat", {"X": GREY, "labels": np.ones((1, 6), np.uint32)})
    with h5py.File(new, "r+") as root:
        root["labels"].attrs.update(MATLAB_class=np.bytes_(kind), MATLAB_object_decode=3)
    for path in old, new:
        with pytest.raises(InputError, match=rf"labels is a MATLAB {kind}.*cellstr"):
            load_dataset(path)


def test_octaves_own_format_is_named(tmp_path):
    (tmp_path / "set.mat").write_text("# Created by Octave 9\n# name: X\n")
    with pytest.raises(InputError, match=r"Octave's own format.*-v7"):
        load_dataset(tmp_path / "set.mat")

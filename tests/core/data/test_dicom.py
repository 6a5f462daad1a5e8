"""DICOM files are read as a viewer shows them, and their headers stay private."""

import pickle

import imagecodecs
import numpy as np
import pytest
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from patchlens.core.data.loading import list_source, load_dataset
from patchlens.core.errors import InputError
from tests.core.data.files import pixels_of, zip_up

DEEP = np.random.default_rng(0).integers(0, 4096, (8, 6)).astype(np.uint16)
CT = {"RescaleSlope": 2, "RescaleIntercept": -1024}
WINDOW = {"WindowCenter": [1000.5, 40], "WindowWidth": [2001, 80]}  # the first is 0 to 2,000
WINDOWED = ((2.0 * DEEP - 1024) / 2000).clip(0, 1)


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def save(path, values=DEEP, colours="MONOCHROME2", bits=12, packed=None, **tags):
    dataset = item(SOPClassUID=uid.SecondaryCaptureImageStorage)
    dataset.set_pixel_data(values, colours, bits)
    dataset.update(tags)
    if packed:
        dataset.file_meta.TransferSyntaxUID, frame = packed
        dataset.PixelData = encapsulate([bytes(frame)])
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({}, DEEP / 4095),
        ({"colours": "MONOCHROME1"}, 1 - DEEP / 4095),
        ({"WindowCenter": 0, "WindowWidth": 0}, DEEP / 4095),
        ({"WindowCenter": None, "WindowWidth": None}, DEEP / 4095),
        (CT, (DEEP - DEEP.min()) / np.ptp(DEEP)),
        (CT | WINDOW, WINDOWED),
        (CT | WINDOW | {"colours": "MONOCHROME1"}, 1 - WINDOWED),
        (WINDOW | {"values": 2 * DEEP.astype("i2") - 1024, "bits": 16}, WINDOWED),
        (
            {"VOILUTSequence": [item(LUTDescriptor=[2, 1999, 16], LUTData=b"\0\0\xff\xff")]},
            DEEP >= 2000,
        ),
    ],
)
def test_rescale_window_and_photometric_tags(tmp_path, tags, expected):
    assert np.allclose(load_dataset(save(tmp_path / "a.dcm", **tags)).images, [expected], atol=1e-4)


def test_a_given_range_replaces_the_window(tmp_path):
    data = load_dataset(save(tmp_path / "a.dcm", **CT, **WINDOW), value_range="-1000,3000")
    assert np.allclose(data.images[0], ((2.0 * DEEP - 24) / 4000).clip(0, 1))


def test_equal_values_read_alike_however_they_are_stored_and_also_alone(tmp_path):
    save(tmp_path / "a.dcm", DEEP // 2 * 2)
    save(tmp_path / "b.dcm", DEEP // 2 + 512, **CT)
    save(tmp_path / "c.dcm", **CT, **WINDOW)
    data = load_dataset(tmp_path)
    assert np.array_equal(data.images[0], data.images[1])
    for entry in (entries := list_source(tmp_path).entries):
        entry.original()
    converter = entries[0].picture.converter
    for name, image in zip(data.names, data.images, strict=True):
        assert np.array_equal(load_dataset(tmp_path / name, **converter.resolved()).images, [image])


def test_each_frame_is_a_picture_with_its_own_window(tmp_path):
    windows = WINDOW, {"WindowCenter": 2000.5, "WindowWidth": 4001}
    save(
        tmp_path / "a.dcm",
        np.array([DEEP, DEEP]),
        SharedFunctionalGroupsSequence=[item(PixelValueTransformationSequence=[item(**CT)])],
        PerFrameFunctionalGroupsSequence=[item(FrameVOILUTSequence=[item(**w)]) for w in windows],
    )
    data = load_dataset(tmp_path)
    assert data.names.tolist() == ["a.dcm#1", "a.dcm#2"]
    assert np.allclose(data.images, [WINDOWED, ((2.0 * DEEP - 1024) / 4000).clip(0, 1)], atol=1e-4)


def test_colour(tmp_path):
    colour = pixels_of("colour", (8, 6, 3))
    data = load_dataset(save(tmp_path / "a.dcm", colour, "RGB", 8))
    assert np.allclose(data.images * 255, colour)


@pytest.mark.parametrize(
    "packed",
    [
        (uid.JPEGLosslessSV1, imagecodecs.jpeg8_encode(DEEP, lossless=True, bitspersample=12)),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode(DEEP)),
    ],
    ids=["JPEG", "JPEG-LS"],
)
def test_lossless_compression(tmp_path, packed):
    data = load_dataset(save(tmp_path / "a.dcm", packed=packed))
    assert np.allclose(data.images[0], DEEP / 4095, atol=1e-4)


def test_a_compression_that_is_not_read_is_named(tmp_path):
    with pytest.raises(InputError, match=r"MPEG2.*not read.*decompress"):
        load_dataset(save(tmp_path / "a.dcm", packed=(uid.MPEG2MPML, b"ab")))


@pytest.mark.parametrize("suffix", ["", ".dcm", ".IMA", ".840.17"])
@pytest.mark.parametrize("tag", ["PatientID", "PatientName"])
def test_patients_are_groups_and_stay_unnamed(tmp_path, suffix, tag):
    for number in range(12):
        path = tmp_path / "set" / "ab"[number % 2] / f"{number}{suffix}"
        tags = {"PatientID": "Anonymous", tag: f"Secret{number // 3}"}
        save(path, pixels_of(f"scan {number}"), bits=8, **tags)
    damaged = save(tmp_path / "set/a/cut.dcm", PatientID="Secret9")
    damaged.write_bytes(damaged.read_bytes()[:-20])
    data = load_dataset(zip_up(tmp_path / "set", tmp_path / "set.zip"))
    patients = [int(name.split("/")[-1].split(".")[0]) // 3 for name in data.names]
    assert len(set(zip(patients, data.groups, strict=True))) == len(set(data.groups)) == 4
    assert "patients" in data.groups_from
    assert [reason.partition(";")[0] for _, reason in data.skipped] == [
        "a DICOM file that is damaged or incomplete"
    ]
    assert b"Secret" not in pickle.dumps(data)

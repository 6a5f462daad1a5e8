"""TIFF by its tags, colour of 16 bits, HEIC, and what is said of files that are not read."""

import pickle
import subprocess
import sys
from unittest.mock import patch
from zlib import crc32

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageSequence

from patchlens.core.data.loading import list_source, load_dataset
from patchlens.core.data.pictures.tiff import Tiff
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.storage.png_files import save_png
from tests.core.data.files import as_bytes, pixels_of, put, zip_up

GREY, COLOUR = pixels_of("grey"), pixels_of("colour", (8, 6, 3))
DEEP = (COLOUR.astype(np.uint16) << 4) + 7  # 12 bits in 16
PLANES = pixels_of("planes", (2, 5, 8, 6))


def loaded(tmp_path, values, reading=None, **options):
    tifffile.imwrite(tmp_path / "a.tif", values, **options)
    return load_dataset(tmp_path / "a.tif", **reading or {})


@pytest.mark.parametrize("compression", [None, "zlib", "lzw"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "f2", "f4", "f8"])
def test_every_signed_type_in_either_byte_order(tmp_path, dtype, order, compression):
    values = GREY.astype(int) - 128
    data = loaded(tmp_path, values.astype(dtype), byteorder=order, compression=compression)
    assert np.allclose(data.images[0], (values - values.min()) / np.ptp(values))


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (GREY, {"photometric": "miniswhite"}, 1 - GREY / 255),
        (DEEP[..., 0], {"photometric": "miniswhite"}, 1 - DEEP[..., 0] / 65535),
        (GREY / 255, {"photometric": "miniswhite"}, 1 - GREY / 255),
        (GREY > 99, {"photometric": "miniswhite"}, GREY <= 99),
        (GREY.astype("u4") << 24, {}, GREY / GREY.max()),
        (DEEP, {"photometric": "rgb", "bigtiff": True, "tile": (16, 16)}, DEEP / 65535),
        (np.moveaxis(DEEP, 2, 0), {"photometric": "rgb", "planarconfig": "separate"}, DEEP / 65535),
        (COLOUR / 255, {"photometric": "rgb"}, COLOUR / 255),
        (COLOUR, {"photometric": "minisblack", "planarconfig": "contig"}, COLOUR / 255),
        (np.insert(DEEP, 3, 65535, 2), {"extrasamples": ["assocalpha"]}, DEEP / 65535),
    ],
)
def test_tags_say_what_the_samples_mean(tmp_path, values, options, expected):
    assert np.allclose(loaded(tmp_path, values, **options).images, [expected], atol=1e-6)


@pytest.mark.parametrize("mode", ["1", "L", "P", "LA", "RGB", "RGBA", "CMYK"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_tiff_of_8_bits_equals_its_png_and_its_pages_keep_their_digests(
    tmp_path, mode, compression
):
    image = Image.fromarray(np.dstack([COLOUR, GREY])).convert("RGBA" if "A" in mode else "RGB")
    image = image.convert(mode)
    image.save(tmp_path / "a.tif", compression=compression, save_all=True, append_images=[image])
    (image.convert("RGB") if mode == "CMYK" else image).save(tmp_path / "b.png")
    data = load_dataset(tmp_path)
    assert np.array_equal(data.images[1], data.images[2])
    assert data.digests[:2].tolist() == [crc32(image.tobytes())] * 2


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "i4", "f4"])
def test_a_digest_of_a_page_is_that_of_pillows_bytes(tmp_path, dtype, order):
    data = loaded(tmp_path, PLANES[0].astype(dtype), byteorder=order)
    with Image.open(tmp_path / "a.tif") as image:
        expected = [crc32(page.tobytes()) for page in ImageSequence.Iterator(image)]
    assert data.digests.tolist() == expected


def test_pages_with_a_palette_of_one_bit(tmp_path):
    indices, palette = PLANES[0] >> 7, np.zeros((3, 256), np.uint16)
    palette[0, 1], path = 65535, tmp_path / "a.tif"
    try:
        tifffile.imwrite(path, indices, colormap=palette, bitspersample=1, metadata=None)
    except NotImplementedError:
        pytest.skip("This imagecodecs cannot write packed integers.")
    data = load_dataset(path)
    assert np.array_equal(data.images, indices[..., None] * [1, 0, 0])
    assert data.digests.tolist() == [crc32(page.tobytes()) for page in indices]


@pytest.mark.parametrize("metadata", [None, {}])
def test_previews_and_pyramid_levels_are_no_pictures(tmp_path, metadata):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as file:
        file.write(GREY[::4, ::3], subfiletype=1, metadata=metadata)
        file.write(GREY, metadata=metadata)
        file.write(GREY[::2, ::2], subfiletype=1, metadata=metadata)
    data = load_dataset(path)
    assert np.array_equal(as_bytes(data.images), [GREY])
    assert (data.names.tolist(), data.digests.tolist()) == (["a.tif"], [crc32(path.read_bytes())])


@pytest.mark.parametrize(
    ("axes", "options"),
    [
        ("TCYX", {"imagej": True}),
        ("ZCYX", {"imagej": True, "truncate": True}),
        ("ZCYX", {"ome": True, "compression": "zlib"}),
        ("CZYX", {"ome": True}),
        ("TCYX", {}),
    ],
)
def test_channels_are_channels_and_more_than_three_are_a_question(tmp_path, axes, options):
    stored = PLANES.swapaxes(0, 1) if axes[0] == "C" else PLANES
    options |= {"metadata": {"axes": axes}, "photometric": "minisblack"}
    with pytest.raises(AmbiguousSourceError, match="5 channels") as asked:
        loaded(tmp_path, stored, **options)
    for choice in asked.value.choices:
        data = load_dataset(tmp_path, **{asked.value.option: choice})
        assert len(data) == (10 if choice == "separate" else 2)
    chosen = load_dataset(tmp_path, channels="5,1,2").images
    assert np.array_equal(as_bytes(chosen), np.moveaxis(PLANES[:, [4, 0, 1]], 1, 3))
    assert np.array_equal(as_bytes(load_dataset(tmp_path, channels="4").images), PLANES[:, 3])
    assert np.allclose(load_dataset(tmp_path, channels="mean").images * 255, PLANES.mean(axis=1))
    with pytest.raises(InputError, match="has 5 channels, but channels is 6"):
        load_dataset(tmp_path, channels="6")


@pytest.mark.parametrize("name", ["a.tif", "a.scan"])
def test_unflagged_levels_of_a_pyramid_are_left_out_and_can_be_kept(tmp_path, name):
    large = GREY.repeat(8, axis=0).repeat(8, axis=1)
    with tifffile.TiffWriter(tmp_path / name) as file:
        for step in 1, 2, 4:
            file.write(large[::step, ::step], tile=(16, 16), metadata=None)
    data = load_dataset(tmp_path)
    assert np.array_equal(as_bytes(data.images), [large])
    assert "Pyramid levels" in " ".join(data.notes)
    assert len(load_dataset(tmp_path, extras="keep")) == 3


@pytest.mark.parametrize("name", ["label image", "Macro", "slide.vsi - overview"])
def test_the_label_of_a_slide_is_no_picture(tmp_path, name):
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=True) as file:
        file.write(COLOUR[:5], metadata={"Name": name})
        file.write(COLOUR, metadata={"Name": "labelled cells"})
    assert np.array_equal(as_bytes(load_dataset(tmp_path).images), [COLOUR])


def test_declared_bits_give_the_range_and_a_model_keeps_it(tmp_path):
    values = DEEP[..., 0]
    tifffile.imwrite(tmp_path / "a.tif", values, ome=True, metadata={"SignificantBits": 12})
    (entry,) = list_source(tmp_path).entries
    assert np.allclose(entry.original(), values / 4095)
    assert entry.picture.converter.resolved()["value_range"] == "0,4095"
    assert np.allclose(load_dataset(tmp_path, value_range="16-bit").images, values / 65535)
    tifffile.imwrite(tmp_path / "b.tif", values)
    assert np.allclose(load_dataset(tmp_path).images, [values / 4095, values / 65535])


def test_an_inverted_float_picture_shares_the_range_of_the_others(tmp_path):
    for name in "minisblack", "miniswhite":
        tifffile.imwrite(tmp_path / f"{name}.tif", GREY.astype("f4"), photometric=name)
    assert np.allclose(load_dataset(tmp_path).images, [GREY / 255, 1 - GREY / 255], atol=1e-6)


def test_ome_channels_in_several_files_are_refused_as_such(tmp_path):
    planes = "".join(
        f'<TiffData FirstC="{c}" PlaneCount="1"><UUID FileName="{c}.tif">{c}</UUID></TiffData>'
        for c in "01"
    )
    sizes = 'SizeX="6" SizeY="8" SizeC="2" SizeZ="1" SizeT="1" DimensionOrder="XYCZT"'
    for c in "01":
        text = f'<OME UUID="{c}"><Image><Pixels {sizes}>{planes}</Pixels></Image></OME>'
        tifffile.imwrite(tmp_path / f"{c}.tif", GREY, description=text, metadata=None)
    with pytest.raises(InputError, match="channels lie in several files"):
        load_dataset(tmp_path)
    assert len(load_dataset(tmp_path, channels="separate")) == 2


@pytest.mark.parametrize("names", [("x_ch00", "x_ch01"), ("C1-x", "C2-x"), ("x_w1DAPI", "x_w2Cy5")])
def test_files_that_are_named_as_channels_are_a_question(tmp_path, names):
    for name in names:
        tifffile.imwrite(tmp_path / f"{name}.tif", GREY)
    with pytest.raises(AmbiguousSourceError, match="channels of one picture"):
        load_dataset(tmp_path)
    assert len(load_dataset(tmp_path, channels="separate")) == 2
    assert len(load_dataset(tmp_path, include=f"{names[0]}*")) == 1


@pytest.mark.parametrize("source", ["set", "set.zip", "set.npy"])
def test_a_pickled_picture_reads_alike_from_another_folder(tmp_path, monkeypatch, source):
    monkeypatch.chdir(put(tmp_path, "set/b.png"))
    tifffile.imwrite("set/a.tif", PLANES[0] / 7)
    zip_up(tmp_path / "set", tmp_path / "set.zip")
    np.save("set.npy", PLANES[0] / 7)
    entry = list_source(source).entries[1]
    original, pickled = entry.original(), pickle.dumps(entry)
    monkeypatch.chdir("set")
    assert np.array_equal(pickle.loads(pickled).original(), original)


def test_without_a_photometric_tag_0_is_black(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", GREY)
    path.write_bytes(path.read_bytes().replace(b"\x06\x01\x03\0", b"\x07\x01\x03\0", 1))
    assert np.array_equal(as_bytes(load_dataset(path).images), [GREY])


def test_two_channels_are_red_and_green(tmp_path):
    image = loaded(tmp_path, PLANES[0, :2], imagej=True, metadata={"axes": "CYX"}).images[0]
    assert np.array_equal(as_bytes(image), np.dstack([*PLANES[0, :2], 0 * GREY]))


@pytest.mark.parametrize(
    ("dtype", "text"), [("f4", "-3.40282e+38"), ("f4", "nan"), ("i2", "-999"), ("u2", "65535")]
)
def test_pixels_without_data_are_black(tmp_path, dtype, text):
    values = GREY.astype(dtype)
    values[:5] = np.finfo("f4").min if "e" in text else float(text)
    image = loaded(tmp_path, values, extratags=[(42113, "s", 0, text)]).images[0]
    assert not image[:5].any()
    assert np.allclose(image[5:] * (65535 if dtype == "u2" else 255), GREY[5:])


def test_a_stack_that_is_cut_short_gives_its_pages_and_says_so(tmp_path):
    first, *rest = map(Image.fromarray, PLANES[0])
    first.save(path := tmp_path / "a.tif", save_all=True, append_images=rest)
    with tifffile.TiffFile(path) as file:
        end = file.pages[3].offset
    path.write_bytes(path.read_bytes()[:end])
    data = load_dataset(path)
    assert np.array_equal(as_bytes(data.images), PLANES[0, :3])
    assert [name for name, _ in data.skipped] == ["a.tif#4"]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such limit")
def test_many_stacks_load_with_few_open_files(tmp_path):
    (folder := tmp_path / "set").mkdir()
    for number in range(80):
        tifffile.imwrite(folder / f"{number}.tif", PLANES[0, :, : 4 + number % 3].astype("i2"))
    archive = zip_up(folder, tmp_path / "set.zip")
    script = (
        "import resource, sys; from patchlens.core import load_dataset;"
        "resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16));"
        "assert [len(load_dataset(each)) for each in 2 * sys.argv[1:]] == 4 * [400]"
    )
    subprocess.run([sys.executable, "-c", script, folder, archive], check=True)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.png", imagecodecs.png_encode(DEEP), DEEP),
        ("a.png", imagecodecs.png_encode(np.insert(DEEP, 3, 65535, 2)), DEEP),
        ("a.png", imagecodecs.png_encode(np.insert(DEEP[..., :1], 1, 65535, 2)), DEEP[..., 0]),
        ("a.ppm", b"P6 6 8 65535\n" + DEEP.astype(">u2").tobytes(), DEEP),
    ],
    ids=["rgb", "rgba", "grey and alpha", "ppm"],
)
def test_colour_keeps_its_16_bits(tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content)
    assert np.array_equal((load_dataset(tmp_path).images[0] * 65535).round(), expected)


@pytest.mark.parametrize(("values", "white"), [(COLOUR, 255), (DEEP, 65535)])
def test_an_interlaced_colour_png(tmp_path, values, white):
    # One pixel is stored alike with and without interlacing, so only the header changes.
    content = bytearray(imagecodecs.png_encode(values[:1, :1]))
    content[28] = 1
    content[29:33] = crc32(content[12:29]).to_bytes(4)
    (tmp_path / "a.png").write_bytes(content)
    assert np.allclose(load_dataset(tmp_path).images[0] * white, values[:1, :1])


def test_a_saved_crop_keeps_its_16_bits_of_colour(tmp_path):
    save_png(DEEP / 65535, tmp_path / "a.png")
    assert np.array_equal((load_dataset(tmp_path).images[0] * 65535).round(), DEEP)


@pytest.mark.parametrize("name", ["a.heic", "a.jpg"])
def test_a_heic_photo_opens_upright_under_any_name(tmp_path, name):
    photo, exif = COLOUR.repeat(16, axis=0).repeat(16, axis=1), Image.Exif()
    exif[0x0112] = 6
    heif = pillow_heif.from_bytes("RGB", (128, 96), np.rot90(photo).tobytes())
    heif.save(tmp_path / name, exif=exif.tobytes(), quality=-1, chroma=444)
    was_registered = "HEIF" in Image.OPEN  # other libraries do that
    original = list_source(tmp_path).entries[0].original()
    assert np.allclose(original * 255, photo, atol=3)
    assert ("HEIF" in Image.OPEN) == was_registered


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (b"", "an empty file"),
        (bytes(128) + b"DICM\2", "a DICOM file"),
        (imagecodecs.jpegxr_encode(COLOUR), "a JPEG XR file"),
        (imagecodecs.jpeg8_encode(DEEP, bitspersample=12), "damaged, or a JPEG of over 8 bits"),
        (b"<!DOCTYPE html><title>404</title>", "a web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"),
        (b"%PDF-1.7", "a PDF document"),
        (b"\x89PNG\r\n\x1a\nxx", "damaged"),
    ],
    ids=range(8),
)
def test_a_file_that_is_not_read_is_called_what_it_is(tmp_path, content, what):
    (put(tmp_path, "1.png") / "2.jpg").write_bytes(content)
    ((_, reason),) = load_dataset(tmp_path).skipped
    assert reason.startswith(what)


@pytest.mark.parametrize(
    ("suffix", "what"),
    [("nii.gz", "NIfTI"), ("czi", "CZI"), ("pdf", "PDF"), ("pkl", "pickle"), ("xyz", "no picture")],
)
def test_a_folder_of_a_format_that_is_not_read_says_which_in_one_line(tmp_path, suffix, what):
    for name in "a.mp4", *(f"b{number}.{suffix}" for number in range(50)):
        (tmp_path / name).write_bytes(b"some content")
    with pytest.raises(InputError, match=f"b0.{suffix}: .*{what}.*; .{{10,80}}$"):
        load_dataset(tmp_path)


def test_a_question_with_many_long_choices_fits_on_a_screen(tmp_path):
    labels = {f"rating_{number}": ["x" * 500] * 2 for number in range(300)}
    np.savez(tmp_path / "a.npz", images=PLANES[:, 0], **labels)
    with pytest.raises(AmbiguousSourceError, match="one of 293 more") as asked:
        load_dataset(tmp_path)
    assert len(str(asked.value)) < 24 * 80


def test_complex_numbers_are_named(tmp_path):
    with pytest.raises(InputError, match="TIFF file with complex"):
        loaded(tmp_path, GREY.astype("c8"))


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "i2"])
@pytest.mark.parametrize("value_range", ["auto", "-1000,2000", "-100,100"])
def test_large_frames_are_scaled_and_clipped_before_they_are_shrunk(tmp_path, dtype, value_range):
    frames = np.random.default_rng(0).integers(-500, 900, (12, 40, 30)).astype(dtype)
    frames[3, 5, 5] = 32_000  # a hot pixel
    for number, frame in enumerate(frames):
        tifffile.imwrite(tmp_path / f"{number}.tif", frame)
    with patch.object(Tiff, "read", autospec=True, side_effect=Tiff.read) as reads:
        data = load_dataset(tmp_path, (8, 6), value_range=value_range)
    black, white = (-500, 899) if value_range == "auto" else map(int, value_range.split(","))
    scaled = ((frames.astype(float) - black) / (white - black)).clip(0, 1).astype(np.float32)
    expected = [Image.fromarray(each).resize((6, 8), Image.Resampling.BILINEAR) for each in scaled]
    assert data.images == pytest.approx(np.array(expected), abs=1e-6)
    assert data.digests.tolist() == [crc32((tmp_path / name).read_bytes()) for name in data.names]
    assert reads.call_count <= len(frames) + 2  # the first, and the one that is clipped
    again = load_dataset(tmp_path, (8, 6), value_range=f"{black},{white}")
    assert np.array_equal(again.images, data.images)


def test_a_large_files_digest_is_its_crc32(tmp_path):
    data = loaded(tmp_path, np.random.default_rng(0).random((300, 300), np.float32))
    assert data.digests[0] == crc32((tmp_path / "a.tif").read_bytes())

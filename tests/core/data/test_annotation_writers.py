"""What CVAT, Datumaro, Ultralytics and LabelMe write, and the photo that it belongs to."""

import json
from base64 import b64encode
from dataclasses import astuple
from io import BytesIO

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from patchlens.core.data.loading import list_source, load_dataset
from patchlens.core.data.options import Reading
from patchlens.core.errors import AmbiguousSourceError, InputError
from tests.core.data.annotated import HEIGHT, WIDTH, voc_text, write
from tests.core.data.files import as_bytes, column, pixels_of, put

BOX = (4, 5, 12, 10, 0)
LINE = "0 0.25 0.5 0.3 0.5"  # the same box
BLOB = np.zeros((HEIGHT, WIDTH), bool)
BLOB[5:15, 4:9] = BLOB[12:15, 4:16] = True


def photos(folder, *names):
    return put(folder, *(names or ["1.png"]), shape=(HEIGHT, WIDTH))


def boxes_in(source, **options):
    entries = list_source(source, Reading(**options)).entries
    return [pytest.approx(astuple(entry.box), abs=1e-3) for entry in entries]


def mask_in(source):
    return list_source(source).entries[0].truth.mask((HEIGHT, WIDTH))


def save_coco(path, names, *marks, **top):
    images = [{"id": key, "file_name": name} for key, name in enumerate(names)]
    annotations = [
        {"image_id": key, "category_id": 1, **mark}
        for key in range(len(names))
        for mark in marks or [{"bbox": BOX[:4]}]
    ]
    categories = [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}]
    content = {"images": images, "annotations": annotations, "categories": categories, **top}
    write(path, json.dumps(content))


def runs_of(pixels):
    edges = np.flatnonzero(np.diff(pixels.astype(int), prepend=0))
    return np.diff([0, *edges, pixels.size]).tolist()


@pytest.mark.parametrize(
    ("kept", "other", "annotations"),
    [
        ("images/day1", "images/day2", "labels/day1"),
        ("monday/images", "friday/images", "monday/labels"),
        ("monday", "friday", "monday"),
        ("monday", "", "monday"),
        ("images", "images/old", "labels"),
        ("images", "", "labels"),
        ("JPEGImages", "test", "Annotations"),
        ("frames", "frames", "outputs"),
    ],
)
@pytest.mark.parametrize("form", ["txt", "xml", "json"])
def test_the_annotation_of_a_lost_photo_goes_to_no_namesake(
    tmp_path, kept, other, annotations, form
):
    stranger = f"{other}/{3 if other == kept else 2}.png".lstrip("/")
    photos(tmp_path, f"{kept}/1.png", f"{kept}/4.png", stranger)
    text = LINE if form == "txt" else voc_text([("a", *BOX[:4])], "1.png")
    if form == "json":
        save_coco(tmp_path / annotations / "all.json", ["1.png", "2.png", "4.png"])
    else:
        for stem in "124":
            write(tmp_path / annotations / f"{stem}.{form}", text)
    data = load_dataset(tmp_path)
    assert data.names.tolist() == [f"{kept}/1.png", f"{kept}/4.png"]
    assert any("no such photo" in each.reason for each in data.skipped)


@pytest.mark.parametrize(
    "files",
    [
        {"all.json": ["cats/1.png", "dogs/2.png"]},
        {"all.json": ["/home/x/cats/1.png", "/home/x/dogs/2.png"]},
        {"all.json": ["cats/1.png", "cats/2.jpg", "birds/1.png"]},
        {"cats.json": ["1.png", "2.png"]},
    ],
)
def test_coco_names_its_photos_by_their_folder(tmp_path, files):
    photos(tmp_path, "images/cats/1.png", "images/dogs/1.png", "images/owls/2.png")
    for name, listed in files.items():
        save_coco(tmp_path / name, listed)
    data = load_dataset(tmp_path, annotations="coco")
    assert data.names.tolist() == ["images/cats/1.png"]


def test_a_name_that_two_photos_have_is_settled_by_excluding_one(tmp_path):
    write(photos(tmp_path, "raw/1.png", "drawn/1.png") / "labels/1.txt", LINE)
    assert "exclude" in load_dataset(tmp_path).skipped[0].reason
    assert boxes_in(tmp_path, exclude="drawn") == [BOX]


def test_several_files_annotate_one_photo_and_a_detector_s_results_do_not(tmp_path):
    photos(tmp_path, "images/1.png")
    for folder, x in ("labels", 0.25), ("labels_more", 0.5), ("runs/detect/labels", 0.75):
        write(tmp_path / folder / "1.txt", f"0 {x} 0.5 0.3 0.5")
    assert boxes_in(tmp_path) == [BOX, (14, *BOX[1:])]


def test_a_second_file_may_name_its_photo_inside(tmp_path):
    for stem, x in ("1", 4), ("1_more", 14):
        write(photos(tmp_path) / f"{stem}.xml", voc_text([("a", x, 5, 12, 10)], "1.png"))
    assert boxes_in(tmp_path) == [BOX, (14, *BOX[1:])]


def test_coco_files_for_each_class_are_joined(tmp_path):
    for category in 1, 2:
        mark = {"category_id": float(category), "bbox": [category, 1, 4, 5]}
        save_coco(photos(tmp_path) / f"{category}.json", ["1.png"], mark)
    assert load_dataset(tmp_path).labels.tolist() == ["a", "b"]


@pytest.mark.parametrize("angle", [30, 330, 100])
def test_the_turned_boxes_of_each_writer_agree_with_opencv(tmp_path, angle):
    corners = cv2.boxPoints(((10, 10), (12, 10), angle)).tolist()
    shape = {"label": "a", "shape_type": "oriented_rectangle", "points": corners}
    turn = f"<attribute><name>rotation</name><value>{angle}</value></attribute>"
    numbers = f"<cx>10</cx><cy>10</cy><w>12</w><h>10</h><angle>{np.radians(angle)}</angle>"
    files = {
        "labelme/1.json": json.dumps({"shapes": [shape]}),
        "voc/1.xml": voc_text([("a", *BOX[:4])]).replace(
            "</object>", f"<attributes>{turn}</attributes></object>"
        ),
        "ro/1.xml": f"<annotation><object><robndbox>{numbers}</robndbox></object></annotation>",
        "cvat/all.xml": '<annotations><image name="1.png"><box label="a" xtl="4" ytl="5" xbr="16" '
        f'ybr="15" rotation="{angle}"/></image></annotations>',
    }
    for name, text in files.items():
        write(tmp_path / name, text)
    mark = {"bbox": BOX[:4], "attributes": {"rotation": angle}}
    save_coco(tmp_path / "coco/all.json", ["1.png"], mark)
    expected = {30: (*BOX[:4], 30), 330: (*BOX[:4], -30), 100: (5, 4, 10, 12, 10)}[angle]
    for folder in list(tmp_path.iterdir()):
        assert boxes_in(photos(folder)) == [expected], folder.name


@pytest.mark.parametrize("bbox", [None, [], [0, 0, 0, 0], BOX[:4]])
@pytest.mark.parametrize("is_compressed", [False, True])
def test_a_coco_mask_needs_no_box(tmp_path, bbox, is_compressed):
    runs = runs_of(BLOB.T.ravel())
    mask = {"size": [HEIGHT, WIDTH], "counts": compressed(runs) if is_compressed else runs}
    save_coco(photos(tmp_path) / "a.json", ["1.png"], {"bbox": bbox, "segmentation": mask})
    assert boxes_in(tmp_path) == [BOX]
    assert np.array_equal(mask_in(tmp_path), BLOB)


def compressed(runs):
    """COCO's text form of run lengths."""
    text = ""
    for place, run in enumerate(runs):
        rest = run - runs[place - 2] if place > 2 else run
        while not -16 <= rest < 16:
            rest, digit = divmod(rest, 32)
            text += chr(80 + digit)
        text += chr(48 + rest % 32)
    return text


def test_datumaro_s_masks_are_no_crowds(tmp_path):
    mask = {"iscrowd": 1, "segmentation": {"size": BLOB.shape, "counts": runs_of(BLOB.T.ravel())}}
    licences = [{"name": "", "id": 0, "url": ""}]
    save_coco(photos(tmp_path) / "a.json", ["1.png"], mask, {"bbox": [1, 1, 2, 2]})
    assert len(load_dataset(tmp_path)) == 1
    save_coco(tmp_path / "a.json", ["1.png"], mask, {"bbox": [1, 1, 2, 2]}, licenses=licences)
    assert len(load_dataset(tmp_path)) == 2


def test_the_masks_of_labelme_and_cvat(tmp_path):
    Image.fromarray(BLOB[5:15, 4:16].astype(np.uint8)).save(stream := BytesIO(), "PNG")
    text = b64encode(stream.getvalue()).decode()
    shapes = [
        {"label": "a", "shape_type": "point", "points": [[30, 2]], "group_id": 0},
        {"label": "a", "shape_type": "mask", "points": [[4, 5], [15, 14]], "group_id": 0},
    ]
    shapes[1]["mask"] = text
    write(tmp_path / "labelme/1.json", json.dumps({"shapes": shapes}))
    runs = str(runs_of(BLOB[5:15, 4:16].ravel()))[1:-1]
    mask = f'<mask label="a" rle="{runs}" left="4" top="5" width="12" height="10"/>'
    write(tmp_path / "cvat/a.xml", f'<annotations><image name="1.png">{mask}</image></annotations>')
    for folder in list(tmp_path.iterdir()):
        assert boxes_in(photos(folder)) == [BOX]
        assert np.array_equal(mask_in(folder), BLOB)


def test_cvat_s_subsets_tags_and_tracks(tmp_path):
    images = "".join(
        f'<image name="1.png" subset="{subset}"><tag label="{label}"/></image>'
        for subset, label in [("Test", "a"), ("Train", "b")]
    )
    photos(tmp_path / "project", "images/Test/1.png", "images/Train/1.png")
    write(tmp_path / "project/annotations.xml", f"<annotations>{images}</annotations>")
    data = load_dataset(tmp_path / "project")
    assert (data.labels.tolist(), data.split.tolist()) == (["a", "b"], ["test", "train"])
    boxes = "".join(
        f'<box frame="{n}" outside="{n}" xtl="4" ytl="5" xbr="16" ybr="15"/>' for n in (0, 1)
    )
    photos(tmp_path / "video", "images/frame_000000.PNG", "images/frame_000001.PNG")
    text = f'<annotations><track id="0" label="a">{boxes}</track></annotations>'
    write(tmp_path / "video/annotations.xml", text)
    assert boxes_in(tmp_path / "video") == [BOX]


def test_a_format_that_is_not_read_is_named(tmp_path):
    write(photos(tmp_path) / "default.json", '{"items": [{"annotations": [{"label_id": 0}]}]}')
    assert "Datumaro" in str(load_dataset(tmp_path).notes)


@pytest.mark.parametrize(
    "line",
    [
        f"{LINE} 7",
        f"{LINE} 0.91 1",
        f"{LINE} 0.91 12",
        f"{LINE} 0.2 0.4 2",
        f"{LINE} 0.2 0.4 2.000000 0 0 0",
        f"{LINE} 0.2 0.4 0.98 0.3 0.6 0.95 0.91 3",
        "0 0.1 0.25 0.4 0.3 0.2 0.75 0.91",
        "0 0.1 0.25 0.4 0.3 0.2 0.75 0.91 1",
        "0 0.1 0.25 0.4 0.25 0.4 0.75 0.1 0.75 0.91 4",
    ],
)
def test_what_follows_a_yolo_shape_does_not_change_it(tmp_path, line):
    write(photos(tmp_path) / "1.txt", line)
    assert boxes_in(tmp_path) == [BOX]


def test_a_triangle_that_touches_the_edge_has_no_track(tmp_path):
    write(photos(tmp_path) / "1.txt", "0 0.1 0.25 0.4 0.3 0.2 1\n0 0.1 0.25 0.4 0.3 0.2 0.75")
    assert boxes_in(tmp_path) == [(4, 5, 12, 15, 0), BOX]


def test_keypoints_that_could_be_a_polygon_need_a_data_yaml(tmp_path):
    write(photos(tmp_path) / "1.txt", f"{LINE} 0.2 0.4 0.3 0.6 0.3 0.4")
    with pytest.raises(InputError, match="kpt_shape"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(
    "split",
    [
        "train: [a/images, b]\ntest:\n- c/images",
        "train: ../a/images\nval: ../b/images\ntest: ../c/images",
        "path: /content/set\ntrain: a\nvalidation: b\ntest: c/images/",
        "train: C:\\old\\a\\images\nval: /home/x/b/images\ntest: ./c",
        "train: [a, b]\nval: c\ntest: c",
        "Train: first.txt\nTest: second.txt",
    ],
)
def test_each_form_of_the_split_in_data_yaml(tmp_path, split):
    for folder in "abc":
        write(photos(tmp_path, f"{folder}/images/1.png") / folder / "labels/1.txt", LINE)
    write(tmp_path / "first.txt", "./a/images/1.png\r\ndata/b/images/1.png\n")
    write(tmp_path / "second.txt", "/other/set/c/images/1.png")
    write(tmp_path / "data.yaml", f"nc: 1\n{split}")
    assert load_dataset(tmp_path).split.tolist() == ["train", "train", "test"]


def test_two_lists_of_class_names_are_a_question(tmp_path):
    write(photos(tmp_path) / "1.txt", LINE)
    for name in "ab":
        write(tmp_path / f"{name}.yaml", f"names: [{name}]")
    with pytest.raises(AmbiguousSourceError) as asked:
        load_dataset(tmp_path)
    answers = [load_dataset(tmp_path, exclude=choice).labels[0] for choice in asked.value.choices]
    assert answers == ["a", "b"]


def save_turned(folder, orientation, box, size=(HEIGHT, WIDTH)):
    """Returns what the box holds of the stored pixels, as Pillow turns it upright."""
    image, exif = Image.fromarray(pixels_of("1.png", (HEIGHT, WIDTH))), Image.Exif()
    exif[274] = orientation
    image.save(folder / "1.png", exif=exif)
    write(folder / "1.xml", voc_text([("a", *box)], "1.png", size))
    part = image.crop((box[0], box[1], box[0] + box[2], box[1] + box[3]))
    part.getexif()[274] = orientation
    return np.asarray(ImageOps.exif_transpose(part))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("scale", [1, 2])
def test_boxes_that_were_drawn_before_the_exif_turn(tmp_path, orientation, scale):
    part = save_turned(tmp_path, orientation, (28, 2, 8, 5))
    marks = [("a", *np.multiply((28, 2, 8, 5), scale))]
    write(tmp_path / "1.xml", voc_text(marks, "1.png", (HEIGHT * scale, WIDTH * scale)))
    options = {"drawn_on": "stored"} if orientation < 5 else {}  # no size tells a half turn
    assert np.array_equal(as_bytes(load_dataset(tmp_path, **options).images[0]), part)
    (entry,) = list_source(tmp_path, Reading(**options)).entries
    upright = as_bytes(entry.original())
    assert np.array_equal(upright[entry.truth.mask(upright.shape)], part.ravel())


def test_boxes_that_fit_before_and_after_the_turn_are_a_question(tmp_path):
    part = save_turned(tmp_path, 6, (1, 2, 8, 5))
    with pytest.raises(AmbiguousSourceError, match="--drawn-on"):
        load_dataset(tmp_path)
    assert np.array_equal(as_bytes(load_dataset(tmp_path, drawn_on="stored").images[0]), part)
    assert boxes_in(tmp_path, drawn_on="upright") == [(1, 2, 8, 5, 0)]


@pytest.mark.parametrize(("box", "size"), [((1, 30, 8, 5), (20, 40)), ((1, 2, 8, 5), (40, 20))])
def test_boxes_on_the_upright_photo_stay(tmp_path, box, size):
    save_turned(tmp_path, 6, box, size)
    assert boxes_in(tmp_path) == [(*box, 0)]


def test_boxes_follow_a_stretched_photo(tmp_path):
    write(photos(tmp_path) / "1.xml", voc_text([("a", 8, 20, 24, 40)], "1.png", (80, 80)))
    assert boxes_in(tmp_path) == [BOX]
    assert boxes_in(tmp_path, drawn_on="upright") == [(8, 20, 24, 40, 0)]


@pytest.mark.parametrize("layout", ["{kind}/{day}", "{day}/{kind}"])
def test_the_annotations_of_a_lost_folder_go_to_no_other(tmp_path, layout):
    photos(tmp_path, layout.format(kind="images", day="friday") + "/1.png")
    write(tmp_path / layout.format(kind="labels", day="monday") / "1.txt", LINE)
    assert load_dataset(tmp_path).labels.tolist() == [""]


@pytest.mark.parametrize("form", ["txt", "json"])
def test_folders_that_only_file_names_connect_are_a_caution(tmp_path, form):
    photos(tmp_path, "frames/cat/1.png")
    for kind, x in ("cat", 4), ("dog", 14):  # the photos of dogs are lost
        if form == "txt":
            write(tmp_path / f"outputs/{kind}/1.txt", f"0 {(x + 6) / WIDTH} 0.5 0.3 0.5")
        elif kind == "cat":
            save_coco(tmp_path / "outputs/all.json", ["cat/1.png", "dog/1.png"])
    assert boxes_in(tmp_path) == [BOX]
    data = load_dataset(tmp_path)
    assert ["no such photo" in each.reason for each in data.skipped] == [True]
    assert any("frames/cat" in each for each in data.cautions)


def test_a_stray_photo_among_the_annotations_does_not_hide_the_others(tmp_path):
    for number in "123":
        photos(tmp_path, f"images/{number}.png")
        write(tmp_path / f"labels/{number}.txt", LINE)
    photos(tmp_path, "labels/1.png")
    assert boxes_in(tmp_path) == [BOX] * 3


def test_annotations_in_a_subfolder_find_the_photos_of_those_above(tmp_path):
    for number, folder in ("1", "outputs"), ("2", "outputs/redo"):
        photos(tmp_path, f"frames/{number}.png")
        write(tmp_path / f"{folder}/{number}.txt", LINE)
    assert boxes_in(tmp_path) == [BOX] * 2


def test_the_ellipses_cuboids_and_outlines_of_cvat(tmp_path):
    corners = {"tl1": (4, 7), "bl1": (4, 15), "br1": (12, 15), "br2": (16, 13), "tr2": (16, 5)}
    cuboid = " ".join(f'x{at}="{x}" y{at}="{y}"' for at, (x, y) in corners.items())
    for shape in (
        'ellipse cx="10" cy="10" rx="6" ry="5"',
        f'cuboid {cuboid} xtl2="8" ytl2="5"',
        'polygon points="4,5;16,6;8,15"',
        'polyline points="4,5;16,15"',
    ):
        text = f'<annotations><image name="1.png"><{shape} label="a"/></image></annotations>'
        write(photos(tmp_path) / "all.xml", text)
        assert boxes_in(tmp_path) == [BOX], shape


def test_the_files_that_macos_adds_are_no_annotations(tmp_path):
    write(photos(tmp_path) / "1.txt", LINE)
    for name in "._1.txt", "._1.png", "._data.yaml", "._classes.txt":
        (tmp_path / name).write_bytes(b"\0\5\x16\7\0\2\0\0Mac OS X")
    data = load_dataset(tmp_path)
    assert (column(data, "labels"), data.skipped) == ({"1.png": "0"}, ())

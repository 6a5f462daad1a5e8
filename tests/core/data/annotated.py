"""Write photos with marked objects, as each format's tools do."""

import json
from collections import defaultdict
from pathlib import PurePosixPath as Name

from tests.core.data.files import put

HEIGHT, WIDTH = 20, 40
CLASSES = ["cat", "no"]  # YAML would make the second a truth value
# For each photo, its objects as (label, x, y, width, height).
SCENES = {
    "test/1.png": [("no", 0, 0, 4, 5), ("cat", 30, 10, 4, 5)],
    "train/1.png": [("cat", 1, 2, 4, 5), ("no", 10, 3, 4, 5), ("cat", 36, 15, 4, 5)],
    "train/2.png": [("no", 7, 7, 4, 5)],
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def voc_text(objects, filename="old name.jpg", size=(HEIGHT, WIDTH)):
    nodes = "".join(
        f"<object><name>{label}</name><bndbox><xmin>{x}</xmin><ymin>{y}</ymin>"
        f"<xmax>{x + width}</xmax><ymax>{y + height}</ymax></bndbox></object>"
        for label, x, y, width, height in objects
    )
    stated = f"<size><width>{size[1]}</width><height>{size[0]}</height></size>"
    return f"<annotation><filename>{filename}</filename>{stated}{nodes}</annotation>"


def save_voc(folder, scenes):
    put(folder, *scenes, shape=(HEIGHT, WIDTH))
    for name, objects in scenes.items():
        write((folder / "Annotations" / name).with_suffix(".xml"), voc_text(objects))


def save_coco(folder, scenes):
    put(folder, *scenes, shape=(HEIGHT, WIDTH))
    categories = [{"id": 7 * n, "name": name} for n, name in enumerate(CLASSES)]
    files = defaultdict(lambda: {"images": [], "annotations": [], "categories": categories})
    for key, (name, objects) in enumerate(scenes.items()):
        data = files[Name(name).parent.name]
        data["images"].append({"id": key, "file_name": Name(name).name})
        data["annotations"] += [
            {"image_id": key, "category_id": 7 * CLASSES.index(label), "bbox": box}
            for label, *box in objects
        ]
    for part, data in files.items():
        write(folder / f"annotations/instances_{part}2017.json", json.dumps(data))


def save_yolo(folder, scenes):
    put(folder, *scenes, shape=(HEIGHT, WIDTH))
    write(folder / "data.yaml", f"train: ../train\nnames: [{', '.join(CLASSES)}]\n")
    for name, objects in scenes.items():
        lines = [
            f"{CLASSES.index(label)} {(x + w / 2) / WIDTH} {(y + h / 2) / HEIGHT} "
            f"{w / WIDTH} {h / HEIGHT}\n"
            for label, x, y, w, h in objects
        ]
        write((folder / "labels" / name).with_suffix(".txt"), "".join(lines))


def save_labelme(folder, scenes):
    put(folder, *scenes, shape=(HEIGHT, WIDTH))
    for name, objects in scenes.items():
        shapes = [
            {"label": label, "shape_type": "rectangle", "points": [[x + w, y], [x, y + h]]}
            for label, x, y, w, h in objects
        ]
        data = {"shapes": shapes, "imagePath": f"..\\{Name(name).name}", "imageData": None}
        write((folder / name).with_suffix(".json"), json.dumps(data))


FORMATS = {"voc": save_voc, "coco": save_coco, "yolo": save_yolo, "labelme": save_labelme}

import shutil
from dataclasses import replace

import numpy as np
import pytest

from patchlens.core.data.loading import list_source, load_dataset
from patchlens.core.data.options import Reading
from patchlens.core.errors import InputError
from patchlens.core.prepare.box import Box
from patchlens.core.study.label_table import export_labels
from patchlens.core.study.project import Framing, Project
from patchlens.core.study.project_files import save_project
from patchlens.core.study.study import open_study, revise
from tests.photos import BLANK, contents, write_photos
from tests.pictures import patterned

LABELS = {"a/1.png": "=1+1", "a/2.png": "", "b/0.png": 'größer, "so"'}


def assert_reads_back(study, source, kept):
    again = load_dataset(source, study.data.shape)
    rows = [again.digests.tolist().index(digest) for digest in study.data.digests[kept]]
    assert len(again) == len(rows)
    assert again.labels[rows].tolist() == study.labels[kept].tolist()
    assert again.groups[rows].tolist() == study.data.groups[kept].tolist()
    assert np.array_equal(again.images[rows], study.data.images[kept])
    return again


@pytest.mark.parametrize("place", ["photos", "photos/a", ".", "far/away", "link"])
def test_a_table_gives_back_labels_groups_exclusions_and_boxes(tmp_path, place):
    folder = tmp_path / "photos"
    truth = write_photos(folder)
    (tmp_path / "far/away").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "far/away")
    framing = Framing(
        references={name: truth[name] for name in ("a/0.png", "b/0.png")},
        boxes={"b/2.png": Box(-1.5, 4, 30, 36, -7.25)},
    )
    project = Project(str(folder), framing=framing, labels=LABELS, excluded=frozenset({"b/1.png"}))
    study, before, table = open_study(project), contents(folder), tmp_path / place / "labels.csv"
    export_labels(study, table)

    kept = ~np.isin(study.data.names, ["b/1.png", BLANK])
    for source in [table, folder] if place == "photos" else [table]:
        again = assert_reads_back(study, source, kept)
        assert [name[-7:] for name, _ in again.skipped] == ["b/1.png", BLANK]
    boxes = {entry.box for entry in list_source(table).entries}
    assert boxes == {study.loaded.boxes[name] for name in study.data.names[kept]}
    assert before.items() <= contents(folder).items()


def test_a_table_in_the_folder_can_be_written_again(tmp_path):
    write_photos(tmp_path)
    table, out = tmp_path / "labels.csv", frozenset({"a/0.png", "a/1.png", "b/0.png", BLANK})
    study = open_study(Project(str(tmp_path), excluded=out))
    assert "read with it" in export_labels(study, table)
    export_labels(revise(study, replace(study.project, excluded=out - {BLANK})), table)
    assert BLANK in load_dataset(tmp_path).names
    export_labels(open_study(Project(str(tmp_path))), table)
    assert {name for name, _ in load_dataset(tmp_path).skipped} == out - {BLANK}


def test_several_boxes_in_a_photo_keep_their_own_labels(tmp_path):
    write_photos(tmp_path / "photos")
    rows = [f"photos/a/{n}.png,{label},{x},2,20,20" for n in (0, 1) for label, x in ("p5", "q9")]
    (tmp_path / "own.csv").write_text("\n".join(["file,label,x,y,width,height", *rows]))
    study = open_study(Project(str(tmp_path / "own.csv"), labels={"photos/a/1.png#2": "r"}))
    export_labels(study, tmp_path / "new.csv")
    again = load_dataset(tmp_path / "new.csv")
    assert again.labels.tolist() == ["p", "q", "p", "r"]
    assert np.array_equal(again.images, study.data.images)


@pytest.mark.parametrize("kind", ["npz", "zip"])
def test_pictures_that_are_no_files_are_written_beside_the_table(tmp_path, kind):
    if kind == "npz":
        images, labels = patterned(2, 3)
        np.savez(tmp_path / "set.npz", images=images, labels=labels)
    else:
        write_photos(tmp_path / "photos")
        shutil.make_archive(tmp_path / "set", "zip", tmp_path / "photos")
    study = open_study(Project(str(tmp_path / f"set.{kind}"), labels={"5": "z", BLANK: "z"}))
    assert "labels-pictures." in export_labels(study, tmp_path / "labels.csv")
    assert "labels-pictures-2." in export_labels(study, tmp_path / "labels.csv")
    again = load_dataset(tmp_path / "labels.csv", study.data.shape)
    assert again.labels.tolist() == study.labels.tolist()
    assert np.allclose(again.images, study.data.images, atol=1e-4)


def test_a_label_that_a_table_cannot_hold_is_named(tmp_path):
    write_photos(tmp_path / "photos")
    study = open_study(Project(str(tmp_path / "photos"), labels={BLANK: "n/a"}))
    assert "'n/a' means no label" in export_labels(study, tmp_path / "labels.csv")


@pytest.fixture
def photos(tmp_path):
    write_photos(tmp_path, each=2, has_blank=False)
    return tmp_path


def exported_over(table, content, source=None, **edits):
    table.write_bytes(content.encode() if isinstance(content, str) else content)
    study = open_study(Project(str(source or table), **edits))
    return study, export_labels(study, table)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_a_table_keeps_its_other_columns_and_rows_and_its_form(photos, encoding):
    lines = [
        "Befunde für März",
        "",
        "Bild;Diagnosis;patient;set;weight;remark",
        'a/0.png;x;P1;val;1,5;"so; so"',
        "A\\1.PNG;x;P2;train;2,5;=A1",
        "lost.png;y;P3;train;3,5;on the other disk",
        "b/0.png;y;P4;test;4,5;",
        "b/1.png;NA;P5;test;5,5;größer",
        "",
    ]
    edits = {"labels": {"a/1.png": "=y"}, "excluded": frozenset({"b/0.png"})}
    table = photos / "own.csv"
    exported_over(table, "\r\n".join(lines).encode(encoding), **edits)
    lines[2:8] = map(";".join, zip(lines[2:8], ["exclude", "", "", "", "yes", ""], strict=True))
    lines[4] = lines[4].replace(";x;", ";'=y;")
    assert table.read_bytes() == "\r\n".join(lines).encode(encoding)


def test_an_object_is_found_by_its_box_in_any_columns(photos):
    rows = ["filename,width,height,class,xmin,ymin,xmax,ymax,exclude"]
    rows += [f"a/0.png,84,72,{label},{x},0,{x + 20},20,no" for label, x in (("p", 0), ("q", 2))]
    rows += ["a/0.png,84,72,r,3,0,23,20,yes", "b/0.png,84,72,p,0,0,20,20,no"]
    edits = {"labels": {"a/0.png#2": "z"}, "framing": Framing(boxes={"b/0.png": Box(1, 1, 9, 9)})}
    _, said = exported_over(photos / "own.csv", "\n".join(rows), **edits)
    rows[2] = rows[2].replace(",q,", ",z,")
    assert (photos / "own.csv").read_text().splitlines() == rows
    assert "boxes are unchanged" in said


def test_a_table_without_a_header_gains_one_with_the_new_columns_and_rows(photos):
    table = photos.with_name(f"{photos.name}.csv")
    content = f"{photos.name}/a/0.png,a\n{photos.name}/a/1.png,a\n{photos.name}/b/0.png,b\n"
    edits = {"labels": {"a/0.png": "c"}, "groups": {"a/0.png": "mine", "b/1.png": "mine"}}
    framing = Framing(boxes={"a/1.png": Box(1, 2, 30, 30, 5)})
    study, _ = exported_over(table, content, photos, framing=framing, **edits)
    assert_reads_back(study, table, np.arange(4))


def test_a_table_of_one_side_gains_no_rows_of_the_other(photos):
    (photos / "test.csv").write_text("file,label\na/1.png,a\nb/1.png,b\n")
    table, labels = photos / "train.csv", {"a/0.png": "c", "a/1.png": "c"}
    _, said = exported_over(table, "file,label\na/0.png,a\nb/0.png,b\n", photos, labels=labels)
    assert table.read_text() == "file,label\na/0.png,c\nb/0.png,b\n"
    assert "left out: 1." in said


def test_cells_and_rows_that_changed_meanwhile_are_kept(photos):
    table = photos / "own.csv"
    table.write_text("file,label,exclude\na/0.png,p,\na/1.png,p,\nb/0.png,q,\nb/1.png,q,\n")
    study = open_study(Project(str(photos), labels={"a/0.png": "mine"}))
    newer = 'file,label,exclude\na/0.png,p,\n"a/1.png", newer,\nb/0.png,q,blurred\n'
    table.write_text(newer)
    export_labels(study, table)
    assert table.read_text() == newer.replace(",p,", ",mine,")


def test_a_second_export_writes_only_what_has_changed_since_the_first(photos):
    table, content = photos / "own.csv", "file,label\na/0.png,p\na/1.png,p\nb/0.png,q\n"
    study, _ = exported_over(table, content, labels={"a/0.png": "kept", "a/1.png": "undone"})
    table.write_text(table.read_text().replace("kept", "newer"))
    labels = {"a/0.png": "kept", "b/0.png": "later"}
    export_labels(revise(study, replace(study.project, labels=labels)), table)
    assert table.read_text() == "file,label\na/0.png,newer\na/1.png,p\nb/0.png,later\n"


def test_a_new_label_does_not_move_a_row_to_a_picture_of_the_same_name(photos):
    content = "file,label\n0.png,a\n1.png,a\n0.png,b\n1.png,b\n"
    study, _ = exported_over(photos / "own.csv", content, photos, labels={"a/0.png": "b"})
    assert load_dataset(photos).labels.tolist() == study.labels.tolist() == list("babb")


def test_a_table_outside_the_source_keeps_its_own_labels(photos):
    table, row = photos.with_name(f"{photos.name}.csv"), f"{photos.name}/{{}}.png,{{}}\n".format
    content = "file,diagnosis\n" + row("a/0", "benign") + row("a/1", "") + row("b/0", "cyst")
    _, said = exported_over(table, content, photos, labels={"b/0.png": "mine"})
    assert table.read_text() == content.replace("cyst", "mine")
    assert "differ from these: 2." in said


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [("light", "xyxy", "light,label x,z y,a x,b y,b"), ("mood", "aabb", "mood z a b b")],
)
def test_a_column_of_an_unusual_name_is_written_only_if_it_holds_the_labels(
    photos, heading, cells, expected
):
    rows = map("{}.png,{}\n".format, ["a/0", "a/1", "b/0", "b/1"], cells)
    table = photos / "own.csv"
    exported_over(table, f"file,{heading}\n" + "".join(rows), photos, labels={"a/0.png": "z"})
    assert [line.partition(",")[2] for line in table.read_text().split()] == expected.split()


@pytest.mark.parametrize(("encoding", "label"), [("cp932", "犬"), ("cp1251", "пёс"), ("gbk", "狗")])
def test_a_table_never_changes_its_encoding(photos, encoding, label):
    table, content = photos / "own.csv", f"file,label\na/0.png,p\nb/0.png,{label}\n"
    with pytest.raises(InputError, match="Set encoding"):
        exported_over(table, content.encode(encoding), labels={"a/0.png": label})
    assert table.read_text(encoding) == content
    edits = {"labels": {"a/0.png": label}, "reading": Reading(encoding=encoding)}
    study, _ = exported_over(table, content.encode(encoding), **edits)
    assert table.read_text(encoding) == content.replace(",p", f",{label}")
    export_labels(study, photos / "new.csv")
    assert load_dataset(photos / "new.csv", encoding=encoding).classes.tolist() == [label]


@pytest.mark.parametrize("name", ["a/0.png", "list.txt", "budget.csv", "labels.xlsx", "work.plp"])
def test_labels_never_replace_what_they_cannot_update(photos, name):
    study = open_study(Project(str(photos)))
    (photos / "budget.csv").write_text("year,sum\n2020,5\n")
    (photos / "list.txt").write_text("a/0.png 0\nb/0.png 1\n")
    (photos / "labels.xlsx").write_bytes(b"PK")
    save_project(study.project, photos / "work.plp")
    before = contents(photos)
    with pytest.raises(InputError, match="another file"):
        export_labels(study, photos / name)
    assert contents(photos) == before

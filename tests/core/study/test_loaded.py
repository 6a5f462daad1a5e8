from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from patchlens.core.data.pictures.files import FilePicture
from patchlens.core.errors import InputError
from patchlens.core.prepare.alignment import Reference
from patchlens.core.prepare.box import Box
from patchlens.core.results.overview import ALL, POOR, overview_of
from patchlens.core.study import edits
from patchlens.core.study.project import Framing, Project
from patchlens.core.study.study import open_study, revise
from tests.photos import BLANK, write_photos
from tests.scenes import miss


@pytest.fixture
def truth(tmp_path):
    return write_photos(tmp_path)


@pytest.fixture
def study(tmp_path, truth):
    references = {name: truth[name] for name in ("a/0.png", "b/0.png")}
    return open_study(Project(str(tmp_path), framing=Framing(references=references)))


def calls_of(monkeypatch, holder, name):
    calls, real = [], getattr(holder, name)
    monkeypatch.setattr(holder, name, lambda *given: calls.append(given) or real(*given))
    return calls


def test_references_frame_every_photo(study, truth):
    assert len(study.loaded.aligner.references) == 2
    assert study.data.shape == (36, 30)
    assert max(miss(study.loaded.matches[name].box, box) for name, box in truth.items()) < 0.02
    assert abs(study.data.images[1] - study.data.images[0]).mean() < 0.02


def test_a_poor_match_comes_first_and_takes_no_part_until_it_is_accepted(study):
    row, overview = study.row_of(BLANK), overview_of(study)
    assert overview.rows[POOR].tolist() == [row] == overview.rows[ALL][:1].tolist()
    assert row not in {*study.split.train, *study.split.test}
    accepted = revise(study, edits.with_box(study.project, BLANK, study.loaded.boxes[BLANK]))
    assert row in {*accepted.split.train, *accepted.split.test}
    assert not len(overview_of(accepted).rows[POOR])


def test_no_search_is_done_twice(study, truth, monkeypatch):
    searches, project = calls_of(monkeypatch, Reference, "search"), study.project
    for edited in (
        edits.with_box(project, BLANK, Box(3, 3, 50, 60)),
        edits.with_reading(project, "shape", (12, 10))[0],
        edits.with_reading(project, "groups_from", "none")[0],
        replace(project, framing=Framing()),
        project,
    ):
        study = revise(study, edited)
    assert not searches
    revise(study, edits.with_reference(project, "a/1.png", truth["a/1.png"]))
    assert len(searches) == 2  # the other photo of its class, and the poor one


def test_a_corrected_box_reads_one_photo_and_gives_what_opening_gives(study, monkeypatch):
    project = edits.with_box(study.project, "a/2.png", Box(3, 3, 50, 60, 10))
    reads = calls_of(monkeypatch, FilePicture, "decoded")
    revised = revise(study, project)
    assert {picture.file.name for picture, least in reads if not least} == {"a/2.png"}
    assert np.array_equal(revised.data.images, open_study(project).data.images)
    assert not np.array_equal(revised.data.images[2], study.data.images[2])
    assert np.array_equal(revise(revised, study.project).data.images, study.data.images)


def test_a_project_opens_without_the_photo_of_a_reference(study, tmp_path):
    (tmp_path / "a/0.png").unlink()
    reopened = open_study(study.project)
    assert len(reopened.loaded.aligner.references) == 1
    assert "a/0.png" in reopened.data.notes[-1]


def test_a_fixed_crop_cuts_those_pixels(tmp_path, truth):
    study = open_study(edits.with_crop(Project(str(tmp_path)), "a/0.png", Box(4, 6, 20, 10)))
    photo = np.asarray(Image.open(tmp_path / "a/1.png"))
    assert np.allclose(study.data.images[1] * 255, photo[6:16, 4:24])


def test_a_large_photo_is_shown_shrunk_and_a_lost_one_is_named(tmp_path):
    Image.new("RGB", (3000, 1500), "red").save(tmp_path / "large.jpg")
    photos = open_study(Project(str(tmp_path))).loaded.photos
    photo = photos.shown("large.jpg")
    assert (photo.shape, photo.pixels.shape) == ((1500, 3000), (450, 900, 3))
    (tmp_path / "large.jpg").unlink()
    with pytest.raises(InputError, match=r"large\.jpg"):
        photos.shown("large.jpg")

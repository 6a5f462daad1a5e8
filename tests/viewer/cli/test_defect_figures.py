"""The figure and the report of a model of good parts."""

import csv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from patchlens.core import OneClassSimilarity, load_dataset, load_model
from patchlens.viewer.cli.main import main
from tests.plates import DENTS, HEIGHT, WIDTH, write_plates
from tests.viewer.cli.test_report import report

QUICK = "--features pixels --n-prototypes 3"


@pytest.fixture(autouse=True)
def plates(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_plates(Path("plates"))


def run(words):
    return main(words.split())


def heat_in(file):
    rows = list(csv.DictReader(Path(file).read_text("utf-8").splitlines()))
    return np.reshape([float(row["heat"]) for row in rows], (int(rows[-1]["row"]), -1))


def test_the_numbers_are_the_heat_of_the_chosen_part_from_a_source_and_from_a_model(plates):
    data = load_dataset(plates)
    model = OneClassSimilarity(features="pixels", n_prototypes=3)
    model.fit(data.subset(data.split == "train"))
    expected = model.compare(data.batch[data.names.tolist().index("test/dent/1.png")]).heat
    peak = (np.array(np.unravel_index(expected.argmax(), expected.shape)) + 0.5) / expected.shape
    assert peak * (HEIGHT, WIDTH) == pytest.approx(DENTS["dent/1.png"], abs=5)
    assert run(f"figure defects plates {QUICK} --picture test/dent/1.png -o a.csv") == 0
    assert run(f"train plates {QUICK} -o m.plm") == 0
    assert run("figure defects m.plm --input plates/test/dent --picture 1.png -o b.csv") == 0
    for file in "a.csv", "b.csv":
        assert heat_in(file) == pytest.approx(expected, rel=1e-4)
    assert run("figure defects m.plm --dpi 50 -o prototypes.png") == 0


def test_a_recipe_gives_the_same_figure_again():
    assert run(f"figure defects plates {QUICK} --place 2,3 --suspicious 2 --dpi 60 -o a.png") == 0
    assert run("figure --redo a.png -o b.png") == 0
    np.testing.assert_array_equal(Image.open("a.png"), Image.open("b.png"))


@pytest.mark.parametrize(("place", "reason"), [("0,1", "is no place"), ("1,999", "no column 999")])
def test_a_place_outside_the_grid_is_refused(place, reason, capsys):
    assert run(f"figure defects plates {QUICK} --place {place} -o a.png") != 0
    assert reason in capsys.readouterr().err


def test_the_report_shows_where_parts_differ():
    page = report(f"plates {QUICK}")
    assert list(page)[:-1] == ["data", "model", "parts", "methods"]
    assert all(f"test/{name}" in page["parts"] for name in DENTS)
    assert page["parts"].count("Rightly flagged: it is labelled dent.") == 3
    assert "3 good prototypes" in page["methods"]
    assert "balanced error" not in page[""]


def test_the_methods_paragraph_gives_the_size_and_grid_that_the_network_really_has():
    assert run("train plates -o m.plm --method anomaly --features dinov2 --n-prototypes 2") == 0
    methods = report("m.plm")["methods"]
    rows, columns = load_model("m.plm").estimator.reference_.seen.shape
    assert (
        f"{14 * rows}×{14 * columns} pixels, which gave {rows}×{columns} patch tokens," in methods
    )
    assert "each the mean of those after blocks" in methods


def test_a_report_on_good_parts_alone_claims_nothing_about_misses():
    page = report(f"plates/train/good {QUICK}")
    assert "nothing is known of misses" in page["methods"]
    assert "classes are shown" not in page["data"]
    assert "This picture trained the model" in page["parts"]
    assert "balanced error" not in page[""]


def test_of_many_new_pictures_only_the_named_one_is_decided_on(monkeypatch):
    assert run(f"train plates -o m.plm {QUICK}") == 0
    name, counts, compare = f"test/{max(DENTS)}", [], OneClassSimilarity.comparisons

    def counting(model, pictures, *more, **options):
        counts.append(len(pictures))
        return compare(model, pictures, *more, **options)

    monkeypatch.setattr(OneClassSimilarity, "comparisons", counting)
    assert run(f"figure decision m.plm --input plates --picture {name} -o d.svg") == 0
    assert name in Path("d.svg").read_text("utf-8")
    assert set(counts) == {1}

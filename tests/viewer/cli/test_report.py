import re
from dataclasses import replace
from html import unescape
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

from patchlens.core.features.registry import EXTRACTORS
from patchlens.core.study.project import ModelChoice, Project
from patchlens.core.study.project_files import save_project
from patchlens.viewer.cli.main import main
from tests.pictures import patterned, write_folder

WITH_DATA = ["data", "model", "prototypes", "smoothing", "mistakes", "methods"]


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_folder(Path("set"), *patterned(2, 9, noise=0.9))


def report(words, *more):
    """The page's sections by their ids, as plain text, and the whole file under ""."""
    assert main(["report", *words.split(), *more, "-o", "r.html"]) == 0
    html = Path("r.html").read_text("utf-8")
    found = re.findall(r'<section id="(\w+)">(.*?)</section>', html, re.S)
    texts = {name: " ".join(unescape(re.sub("<[^>]*>", " ", it)).split()) for name, it in found}
    return texts | {"": html}


@pytest.mark.parametrize("features", list(EXTRACTORS))
def test_every_kind_of_feature_gives_every_section(features):
    page = report(f"set --features {features} --n-prototypes 1")
    assert list(page)[:-1] == WITH_DATA
    said = {"pixels": "grey pixels", "color": "colour", "edges": "contrast", "dinov2": "DINOv2"}
    assert page["methods"].count(f" on {said[features]}") == 2
    assert ("vision transformer" in page["methods"]) == (features == "dinov2")
    assert ("6×6 pixels" in page["methods"]) == (features != "dinov2")
    paragraph, references = page["methods"].split(" [1] P. Paclík")
    cited = set(re.findall(r"\d", "".join(re.findall(r"\[.*?\]", paragraph))))
    assert cited == {"1", *re.findall(r"\[(\d)\]", references)}
    assert ("training patches" in page["smoothing"]) == (features == "dinov2")
    assert ('class="typical"' in page[""]) == (features == "dinov2")
    assert not re.search(r"\bcells?\b", page["methods"] + page["smoothing"])
    for words in version("patchlens"), "391–394, 2006", "Seredin":
        assert words in page["methods"]


@pytest.mark.parametrize("method", ["similarity", "smooth", "auto", "crosscorr", "adaboost"])
def test_a_saved_model_gives_what_needs_no_data(method, capsys):
    assert main(["train", "set", "-o", "m.plm", "--method", method, "--shape", "8x8"]) == 0
    [error] = re.findall(r"The error is .*?\.(?=\s)", capsys.readouterr().out)
    Path("set").rename("gone")
    page = report("m.plm")
    assert error in page["model"]
    [opening] = re.findall(r'<p class="opening">(.*)</p>', unescape(page[""]))
    assert opening.endswith(error)
    assert not re.search(r"--\w|\byour?\b", " ".join([opening, page["model"], page["methods"]]))
    assert not {"data", "smoothing", "mistakes"} & page.keys()
    assert (" learned: " in page["model"]) == (method != "similarity")
    has_pictures = " kept in the model" in capsys.readouterr().out
    assert has_pictures == ("prototypes" in page or method == "crosscorr")


def test_on_a_network_the_slider_leads_with_typical_pictures_that_follow_it():
    html = report("set --features dinov2 --method smooth --n-prototypes 1")[""]
    stops = re.findall(r'<div class="typical" data-stop.*?</div></div>', html, re.S)
    assert html.index(stops[0]) < html.index('<div class="weights')
    assert len(stops) == html.count("<i data-stop")
    assert re.findall("<bdi>(.*?)</bdi>", stops[0]) == ["class 00"] * 2 + ["class 01"] * 2
    assert set(re.findall(r"#i\d+", stops[0])).isdisjoint(re.findall(r"#i\d+", stops[-1]))


def test_a_project_brings_its_model_threshold_and_caveats():
    project = Project("set", model=ModelChoice("smooth", 0.25)).with_settings("smooth", gamma=7.0)
    save_project(replace(project, excluded=frozenset({"class 00/0.png"})), "p.plp")
    page = report("p.plp --compare svm,pca")
    assert "SVM on grey pixels, γ = 7, threshold 0.25" in page["model"]
    assert "optimistic" in page["model"]
    assert "another model" in page["prototypes"]
    assert "Excluded: 1" in page["data"]
    assert "Ordinary SVM" in page["comparison"]
    assert "class 00/0.png" not in page[""]


@pytest.mark.parametrize("method", ["similarity", "smooth"])
def test_the_slider_can_be_left_out(method):
    page = report(f"set --no-slider --n-prototypes 1 --method {method}")
    assert list(page)[:-1] == [each for each in WITH_DATA if each != "smoothing"]
    assert (" learned: SVM" in page["model"]) == (method == "smooth")


def test_the_page_and_the_command_say_which_pictures_are_inside(capsys):
    write_folder(Path("large"), *patterned(2, 150, noise=0.9))
    html = report("large --n-prototypes 1")[""]
    body, footer = html.split("<footer>")
    shown, listed = (set(re.findall(r"class 0\d/\d+\.png", part)) for part in (body, footer))
    said = capsys.readouterr().out.splitlines()[-1]
    assert said.startswith(f"The report contains {len(listed)} of the 300 pictures")
    assert said in footer
    assert len(listed - shown) <= 2  # a prototype's picture goes by the prototype's name
    assert shown <= listed


def test_many_classes_and_mistakes_are_a_stated_selection():
    images, labels = patterned(25, 12, (8, 8), noise=3)
    np.savez("many.npz", images=images, labels=labels)
    page = report("many.npz --n-prototypes 1")
    assert "12 of the 25 classes are shown" in page["data"]
    assert "12 of the 25 prototypes are shown" in page["prototypes"]
    assert "4 of the 25 classes are shown" in page["smoothing"]
    assert re.search(r"gets (\d+) of .* 60 of the \1 mistakes", page["mistakes"])


def test_matches_of_a_large_set_come_from_a_stated_sample():
    images, labels = patterned(2, 700, (8, 8), noise=0.3)
    np.savez("large.npz", images=images, labels=labels)
    prototypes = report("large.npz --n-prototypes 1 --max-shift 1")["prototypes"]
    assert "among 800 evenly spaced training pictures" in prototypes
    best, worst = (
        [
            float(each.replace("−", "-"))
            for each in re.findall(rf"{end} matches \D+.*? (−?\d\.\d\d) ", prototypes)
        ]
        for end in ("Best", "Worst")
    )
    assert min(best) > max(worst)


def test_no_absolute_path_is_in_it(tmp_path):
    folder = write_folder(tmp_path / "Ann Secret (lab)" / "all", *patterned(2, 9, noise=0.9))
    (folder / "class 00" / "broken.png").write_text("no picture")
    files = [*folder.glob("*/*.png"), folder / "class 01" / "missing.png"]
    table = tmp_path / "tables" / "labels.csv"
    table.parent.mkdir()
    table.write_text("file,label\n" + "".join(f"{each},{each.parent.name}\n" for each in files))
    for source in table, folder:
        html = report("--n-prototypes 1", str(source))[""]
        assert "broken.png" in html
        assert tmp_path.name not in html
        assert "Secret" not in html


def test_a_class_that_only_looks_like_a_path_keeps_its_name():
    np.savez("ids.npz", images=patterned(2, 9)[0], labels=np.repeat(["/m/01g317", "/m/0k4j"], 9))
    assert "/m/01g317" in report("ids.npz --n-prototypes 1")["data"]


def test_a_method_that_cannot_be_trained_beside_the_model_is_named(capsys):
    save_project(Project("set").with_settings("similarity", region_size=14), "p.plp")
    page = report("p.plp --method pca")
    assert "prototypes" not in page
    assert "The trainable similarity is not shown." in page["model"]
    assert "The trainable similarity is not shown." in capsys.readouterr().err


def test_a_set_too_small_to_test_on_says_so():
    write_folder(Path("two"), *patterned(2, 1))
    page = report("two")
    assert "mistakes" not in page
    assert "Too few" in page["model"]


def test_it_may_replace_its_earlier_self_in_the_source():
    for count in "12":
        assert main(["report", "set", "-o", "set/r.html", "--n-prototypes", count]) == 0
    assert "similarities to 4 prototypes" in Path("set/r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("set -o set/notes.html", "part of the input"),
        ("set -o r.pdf", "End the name with .html"),
        ("set -o r.html --compare nothing", "no method 'nothing'"),
        ("set -o r.html --rounds 5", "--rounds is no setting"),
        ("m.plm -o r.html --gamma 3", "Omit --gamma"),
    ],
)
def test_what_is_refused(words, message, capsys):
    Path("set/notes.html").write_text("<p>mine")
    assert main(["report", *words.split()]) == 1
    assert message in capsys.readouterr().err
    assert Path("set/notes.html").read_text() == "<p>mine"
    assert not Path("r.html").exists()

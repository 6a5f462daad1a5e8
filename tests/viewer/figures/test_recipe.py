import shutil
from dataclasses import dataclass, replace

import pytest

from patchlens.core.errors import InputError
from patchlens.viewer.figures import recipe as recipes
from patchlens.viewer.figures.choices import FileSetting
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.recipe import read_recipe, recipe_for, recipe_text
from patchlens.viewer.figures.registry import KINDS
from patchlens.viewer.figures.writing import Draft
from tests.core.storage.examples import SAMPLES
from tests.pictures import patterned, write_folder
from tests.viewer.figures.fuzz import fuzz
from tests.viewer.figures.paper import study_of

NAMES = ["(a\\b); 100%", "<b>größer & 日本"]


@pytest.mark.parametrize("form", ["png", "svg", "pdf"])
def test_a_recipe_comes_back_whole_and_holds_no_absolute_path(tmp_path, form):
    study = study_of(tmp_path, NAMES, seed=3, labels={"0": NAMES[1]}, mask=("#" + "." * 11,) * 16)
    kind, layout = KINDS["regions"], Layout(90.5, dpi=60)
    choices = kind.choose({"classes": NAMES[0], "prototypes": "1"})
    (tmp_path / "out").mkdir()
    Draft(study, kind, choices).write(figure := tmp_path / "out" / f"f.{form}", choices, layout)
    recipe = read_recipe(figure)
    assert (recipe.project, recipe.choices, recipe.layout) == (study.project, vars(choices), layout)
    assert b'"source": "../set.npz"' in figure.read_bytes()
    assert tmp_path.name.encode() not in figure.read_bytes()


def test_a_file_among_the_choices_is_relative_and_part_of_the_fingerprint(tmp_path, monkeypatch):
    @dataclass(frozen=True)
    class Choices:
        model: str = FileSetting("Model", "").field("")

    kind = replace(KINDS["regions"], choices=Choices)
    monkeypatch.setitem(KINDS, "regions", kind)
    study, model, figure = study_of(tmp_path, NAMES), tmp_path / "m.plm", tmp_path / "f.svg"
    model.write_text("one")
    recipe = recipe_for(study, "regions", Choices(str(model)), Layout())
    figure.write_text(recipe_text(recipe, figure))
    assert '"model": "m.plm"' in figure.read_text()
    assert read_recipe(figure) == recipe
    model.write_text("two")
    assert recipes.fingerprint(study, Choices(str(model))) != recipe.fingerprint

    def of_folder(seed):
        folder = write_folder(tmp_path / "new", *patterned(1, 2, seed=seed))
        return recipes.fingerprint(study, Choices(str(folder)))

    assert of_folder(0) == of_folder(0) != of_folder(1)


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        (b"recipe/1", b"recipe/9", "newer patchlens"),
        (b"recipe/1", b"nothing", "holds no recipe"),
        (b'"kind": "discriminant"', b'"kind": "..writing"', "unknown to this release"),
        (b'"width_mm": 90.0', b'"width_mm": 1e9', "width_mm must be"),
        (b'"kind"', b'"output": "elsewhere.png", "kind"', "no part called 'output'"),
        (b'"kind"', b'"deep": ' + b"[" * 100_000, "damaged"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_changed_recipe_is_refused_with_the_reason(tmp_path, before, after, message):
    figure = shutil.copy(SAMPLES / "0.1.1/discriminant.svg", tmp_path / "f.svg")
    figure.write_bytes(figure.read_bytes().replace(before, after))
    with pytest.raises(InputError, match=message):
        read_recipe(figure)


def test_a_file_that_is_empty_absent_or_a_folder_is_refused(tmp_path):
    (tmp_path / "empty.png").touch()
    for path in tmp_path / "empty.png", tmp_path / "absent.png", tmp_path:
        with pytest.raises(InputError, match=path.name):
            read_recipe(path)


def test_mutated_recipes_are_redone_or_refused(tmp_path):
    assert 10 < fuzz(tmp_path, 30) < 30

from dataclasses import replace

import numpy as np
import pytest

from patchlens.core.errors import InputError
from patchlens.core.methods import METHODS
from patchlens.core.study.contests import compared, finished
from patchlens.core.study.lineup import Lineup
from patchlens.core.study.project import Project
from patchlens.core.study.study import open_study, revise
from tests.pictures import patterned


@pytest.fixture
def study(tmp_path):
    images, labels = patterned(2, 14, noise=0.9)
    np.savez(tmp_path / "set.npz", images=images, labels=labels)
    return open_study(Project(str(tmp_path / "set.npz")))


def test_an_untouched_project_compares_every_method_without_a_warning(study):
    lineup = Lineup.of(study)
    assert set(lineup.models) == set(METHODS)
    assert (lineup.models["smooth"].gamma, lineup.models["svm"].gamma) == ("auto", 0)
    assert lineup.notes == ["γ is chosen inside each training part."]
    assert not any("*" in lineup.title(name) for name in lineup.models)


def test_a_dragged_gamma_and_picked_prototypes_never_reach_a_comparison(study):
    project = study.project.with_settings("smooth", gamma=37.0)
    picked = revise(study, replace(project, prototypes=tuple(study.data.names[:2].tolist())))
    before, after = Lineup.of(study), Lineup.of(picked)
    assert all(before.inputs(name) == after.inputs(name) for name in METHODS)
    assert after.models["similarity"].prototypes is None
    assert "Prototypes picked by hand are not used." in after.notes


def test_all_else_that_a_person_chose_is_used_and_named(study):
    project = replace(
        study.project.with_settings("smooth", features="edges", connectivity=8),
        mask=("#" + "." * 11,) * 16,
        excluded=frozenset(study.data.names[:3].tolist()),
    )
    lineup = Lineup.of(revise(study, project), gamma=3.0)
    assert all(model.mask[:, 0].all() for model in lineup.models.values())
    assert {name: text for name, text in lineup.fixed.items() if text} == {
        "smooth": "gamma = 3, connectivity = 8, features = edges",
        "svm": "features = edges",
    }
    [note] = lineup.notes
    assert "optimistic" in note
    assert note.endswith("(Smoothed SVM *); the mask; 3 pictures relabelled or left out.")


def test_the_papers_methods_take_settings_but_keep_what_defines_them(study):
    project = study.project.with_settings("similarity", search="individual", n_prototypes=3)
    models = Lineup.of(revise(study, project), ["paper", "TrSim1"]).models
    assert list(models) == ["TrSim1", "TrSim10", "CrossCorr10", "PCA", "AdaBoost", "AdaBoost50"]
    assert [models[name].n_prototypes for name in ("TrSim1", "TrSim10")] == [1, 10]
    assert (models["TrSim10"].search, models["AdaBoost50"].rounds) == ("individual", 50)


def test_an_unknown_method_is_refused(study):
    with pytest.raises(InputError, match=r"no method 'forest'.*similarity"):
        Lineup.of(study, ["svm", "forest"])


def test_only_outcomes_that_still_hold_are_reused(study):
    names = ["pca", "svm"]
    earlier = finished(compared(Lineup.of(study, names)))
    changed = Lineup.of(revise(study, study.project.with_settings("pca", variance=0.5)), names)
    first, last = compared(changed, earlier)
    assert first.result.outcomes == {"svm": earlier.result.outcomes["svm"]}
    fresh = finished(compared(changed)).result
    assert (last.result.differences, last.result.best) == (fresh.differences, fresh.best)
    for other in {"seed": 1}, {"mask": ("#" + "." * 11,) * 16}, {"excluded": frozenset("0")}:
        lineup = Lineup.of(revise(study, replace(study.project, **other)), names)
        assert not next(compared(lineup, earlier)).result.outcomes

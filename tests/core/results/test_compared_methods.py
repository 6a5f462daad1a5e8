from dataclasses import replace

import numpy as np
import pytest

from patchlens.core.errors import InputError
from patchlens.core.methods import CLASSIFIERS
from patchlens.core.results.methods import Methods, finished
from patchlens.core.study.project import Project
from patchlens.core.study.study import open_study, revise
from tests.pictures import patterned


@pytest.fixture
def study(tmp_path):
    images, labels = patterned(2, 14, noise=0.9)
    np.savez(tmp_path / "set.npz", images=images, labels=labels)
    return open_study(Project(str(tmp_path / "set.npz")))


def test_an_untouched_project_compares_every_method_without_a_warning(study):
    methods = Methods.of(study)
    assert set(methods.estimators) == CLASSIFIERS.keys() - {"probe", "maxpool", "pooling"}
    assert (methods.estimators["smooth"].gamma, methods.estimators["svm"].gamma) == ("auto", 0)
    assert methods.notes == ["γ is chosen inside each training part."]
    assert not any("*" in methods.title(name) for name in methods.estimators)


def test_a_dragged_gamma_and_picked_prototypes_never_reach_a_comparison(study):
    project = study.project.with_settings("smooth", gamma=37.0)
    picked = revise(study, replace(project, prototypes=tuple(study.data.names[:2].tolist())))
    before, after = Methods.of(study), Methods.of(picked)
    assert all(before.inputs(name) == after.inputs(name) for name in before.estimators)
    assert after.estimators["similarity"].prototypes is None
    assert "Prototypes picked by hand are not used." in after.notes


def test_all_else_that_a_person_chose_is_used_and_named(study):
    project = replace(
        study.project.with_settings("smooth", features="edges", connectivity=8),
        mask=("#" + "." * 11,) * 16,
        excluded=frozenset(study.data.names[:3].tolist()),
    )
    methods = Methods.of(revise(study, project), gamma=3.0)
    assert all(model.mask[:, 0].all() for model in methods.estimators.values())
    assert {name: text for name, text in methods.fixed.items() if text} == {
        "smooth": "gamma = 3, connectivity = 8, features = edges",
        "svm": "features = edges",
    }
    [note] = methods.notes
    assert "optimistic" in note
    assert note.endswith(
        "(Smoothed SVM *); the mask; 3 pictures relabelled or left out. "
        "If you or the automatic choice chose that on these pictures, the errors are optimistic."
    )


def test_the_papers_methods_take_settings_but_keep_what_defines_them(study):
    project = study.project.with_settings("similarity", search="individual", n_prototypes=3)
    models = Methods.of(revise(study, project), ["paper", "TrSim1"]).estimators
    assert list(models) == ["TrSim1", "TrSim10", "CrossCorr10", "PCA", "AdaBoost", "AdaBoost50"]
    assert [models[name].n_prototypes for name in ("TrSim1", "TrSim10")] == [1, 10]
    assert (models["TrSim10"].search, models["AdaBoost50"].rounds) == ("individual", 50)


def test_an_unknown_method_is_refused(study):
    with pytest.raises(InputError, match=r"no method 'forest'.*similarity"):
        Methods.of(study, ["svm", "forest"])


def test_only_outcomes_that_still_hold_are_reused(study):
    names = ["pca", "svm"]
    earlier = finished(Methods.of(study, names).compare())
    changed = Methods.of(revise(study, study.project.with_settings("pca", variance=0.5)), names)
    first, last = changed.compare(earlier)
    assert first.result.outcomes == {"svm": earlier.result.outcomes["svm"]}
    fresh = finished(changed.compare()).result
    assert (last.result.differences, last.result.best) == (fresh.differences, fresh.best)
    for other in {"seed": 1}, {"mask": ("#" + "." * 11,) * 16}, {"excluded": frozenset("0")}:
        methods = Methods.of(revise(study, replace(study.project, **other)), names)
        assert not next(methods.compare(earlier)).result.outcomes


def test_the_notes_say_that_times_leave_out_the_network(study):
    project = study.project.with_settings("smooth", features="dinov2")
    assert "Training times leave out" in " ".join(Methods.of(revise(study, project)).notes)

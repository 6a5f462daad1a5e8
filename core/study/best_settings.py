"""The automatic choice, made inside a study's training part and turned into its settings."""

from dataclasses import dataclass, replace

from patchlens.core.classifier import Classifier
from patchlens.core.evaluation.automatic import AutoClassifier
from patchlens.core.evaluation.measurement import Measurement
from patchlens.core.methods import METHODS
from patchlens.core.study.project import Project
from patchlens.core.study.study import Study


@dataclass(frozen=True, eq=False)
class BestSettings:
    study: Study
    model: AutoClassifier
    measurement: Measurement | None


def find_best_settings(study: Study) -> BestSettings:
    model = study.train("auto")
    assert isinstance(model, AutoClassifier)
    return BestSettings(study, model, study.measure(model))


def method_of(member: Classifier) -> str:
    return next(name for name, method in METHODS.items() if method.estimator is type(member))


def with_settings_of(project: Project, member: Classifier) -> Project:
    """The project whose page for this method shows `member`."""
    method = method_of(member)
    settings = {name: getattr(member, name) for name in METHODS[method].settings}
    project = project.with_settings(method, **settings)
    return replace(project, prototypes=()) if method == "similarity" else project

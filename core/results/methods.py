"""The methods that a comparison trains, and which of a person's choices reach them.

The window shows held-out errors beside every control, so whatever was set there may have been
picked by looking at test pictures. γ and prototypes are therefore chosen afresh inside each
training part. All other choices are used, and named beside the figures.
"""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

from patchlens.core.base.classifier import Classifier
from patchlens.core.errors import InputError
from patchlens.core.evaluation.comparison import Comparison, compare
from patchlens.core.evaluation.conditions import Conditions
from patchlens.core.evaluation.gamma_study import GammaStudy, gamma_study
from patchlens.core.evaluation.learning_curves import LearningCurves, learning_curves
from patchlens.core.evaluation.measurement import HeldOut
from patchlens.core.evaluation.splits import evaluation_splits
from patchlens.core.evaluation.trials import Samples, clone
from patchlens.core.methods import ANOMALY, CLASSIFIERS, METHODS, paper_methods
from patchlens.core.results.assessment import Assessment
from patchlens.core.settings import declared
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.study.study import Study
from patchlens.core.text import counted

PAPER = paper_methods()
PAPER_FIXES = ("n_prototypes", "variance", "rounds")  # the settings that define its six methods
_LAST = ("svm", "smooth", "auto")  # results arrive in order, and these are the slowest
_FIRST = (n for n, each in CLASSIFIERS.items() if n not in _LAST and not each.is_pretrained)
_ALL = (*_FIRST, *_LAST)
SETS = {"all": _ALL, "single": _ALL[:-1], "paper": tuple(PAPER)}
PROBES = tuple(name for name, each in CLASSIFIERS.items() if each.is_pretrained)
NAMES = (*METHODS, *PAPER, *SETS)

Result = TypeVar("Result", Comparison, LearningCurves, GammaStudy)


@dataclass(frozen=True, eq=False)
class Evaluation(Generic[Result]):
    """The result of a comparison, of learning curves or of a γ study, with its methods."""

    methods: "Methods"
    result: Result


@dataclass(frozen=True, eq=False)
class Methods:
    """Unfitted estimators by name, to be evaluated on a study.

    fixed : for each, the settings that a person has moved from their defaults, as text
    """

    study: Study
    estimators: Mapping[str, Classifier]
    fixed: Mapping[str, str]
    _folds: dict[str, list[Assessment]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, study: Study, names: Iterable[str] = ("all",), gamma: float | str = "auto") -> Self:
        """names : of methods and of SETS; gamma : of the smooth method, whatever the project's"""
        estimators, fixed, names = {}, {}, expanded(names)
        if ANOMALY in names:  # the others then tell good from defective too
            study = study.for_method(ANOMALY)
        for name in names:
            default = _default(name)
            estimators[name] = _built(study, name, gamma)
            moved = [
                f"{key} = {setting.format(getattr(estimators[name], key))}"
                for key, setting in declared(default).items()
                if getattr(estimators[name], key) != getattr(default, key) and key != "random_state"
            ]
            fixed[name] = ", ".join(moved)
        return cls(study, estimators, fixed)

    def title(self, name: str) -> str:
        """With a star where `notes` has a warning."""
        title = METHODS[name].title if name in METHODS else name
        return f"{title} *" if self.fixed[name] else title

    def inputs(self, name: str) -> object:
        """All that one method's figures depend on, to compare with the same for another study."""
        project, settings = self.study.project, self.estimators[name].get_params() | {"mask": None}
        return self.study.data, project.seed, project.mask, settings

    @property
    def notes(self) -> list[str]:
        """What a reader must know of how the methods were set, a sentence each."""
        project, notes = self.study.project, []
        if getattr(self.estimators.get("smooth"), "gamma", None) == "auto":
            notes.append("γ is chosen inside each training part.")
        if project.prototypes and any(base_of(name) == "similarity" for name in self.estimators):
            notes.append("Prototypes picked by hand are not used.")
        if any(each.extractor.is_embedding for each in self.estimators.values()):
            notes.append("Training times leave out the network's pass over each picture.")
        fixed = [self._with_users(text) for text in dict.fromkeys(self.fixed.values()) if text]
        if project.mask:
            fixed.append("the mask")
        if edited := project.excluded | project.labels.keys():
            fixed.append(f"{counted(len(edited), 'picture')} relabelled or left out")
        if fixed:
            notes.append(
                f"Set before this test: {'; '.join(fixed)}. If you or the automatic choice chose "
                "that on these pictures, the errors are optimistic."
            )
        return notes

    def compare(
        self, earlier: Evaluation[Comparison] | None = None
    ) -> Iterator[Evaluation[Comparison]]:
        """Compare the methods on the same splits. Valid results of `earlier` are reused."""
        known = {
            name: outcome
            for name, outcome in (earlier.result.outcomes.items() if earlier else ())
            if earlier and name in self.estimators
            if earlier.methods.inputs(name) == self.inputs(name)
        }
        data, seed = self.study.data, self.study.project.seed
        return self._growing(compare(data, self.estimators, seed, known=known))

    def model_testing(self, name: str, row: int, pooled: HeldOut | None = None) -> Assessment:
        """Train again the model with which `compare` tested the picture in `row`.

        pooled : the method's scores in all folds
        """
        study, known = self.study, self._folds.setdefault(name, [])
        for each in known:
            if each.study and row in each.study.split.test:
                return each
        splits = evaluation_splits(study.data, study.project.seed)
        number, split = next(each for each in enumerate(splits, 1) if row in each[1].test)
        training = Samples.of(study.data, splits[0]).part(split.train)
        origin = f"Fold {number} of {len(splits)}" if splits[1:] else "As compared"
        trained = clone(self.estimators[name]).fit(*training)
        tested = Assessment.of(replace(study, split=split), trained, origin)
        known.append(replace(tested, pooled=pooled))
        return known[-1]

    def learning_curves(
        self, sizes: Sequence[int] | None, repeats: int
    ) -> Iterator[Evaluation[LearningCurves]]:
        if ANOMALY in self.estimators:
            raise InputError(f"Learning curves do not apply to the method {ANOMALY}. Leave it out.")
        data, seed = self.study.data, self.study.project.seed
        return self._growing(learning_curves(data, self.estimators, sizes, repeats, seed))

    def gamma_study(
        self, conditions: Conditions, **options: Any
    ) -> Iterator[Evaluation[GammaStudy]]:
        """Of the only method, which is an SVM. `options` are those of `gamma_study`."""
        [svm], data, seed = self.estimators.values(), self.study.data, self.study.project.seed
        assert isinstance(svm, SmoothSVM)
        return self._growing(gamma_study(data, svm, conditions, seed=seed, **options))

    def _growing(self, results: Generator[Result, None, None]) -> Iterator[Evaluation[Result]]:
        with closing(results):
            for result in results:
                yield Evaluation(self, result)

    def _with_users(self, settings: str) -> str:
        users = [self.title(name) for name, text in self.fixed.items() if text == settings]
        return settings if len(users) == len(self.fixed) else f"{settings} ({', '.join(users)})"


def finished(evaluations: Iterator[Evaluation[Result]]) -> Evaluation[Result]:
    """Run an evaluation to its end."""
    return deque(evaluations, maxlen=1)[0]


def expanded(names: Iterable[str]) -> list[str]:
    """Method names without repeats, with each of SETS replaced by its members."""
    found = [each for name in names for each in SETS.get(name, [name])]
    if unknown := [name for name in found if name not in NAMES]:
        raise InputError(f"There is no method {unknown[0]!r:.40}. Choose from {', '.join(NAMES)}.")
    return list(dict.fromkeys(found))


def base_of(name: str) -> str:
    """The one of METHODS whose settings a method takes."""
    if name not in PAPER:
        return name
    return next(key for key, each in METHODS.items() if each.estimator is type(PAPER[name]))


def _default(name: str) -> Classifier:
    if name in PAPER:
        return PAPER[name]
    return METHODS[name].build(**{"gamma": "auto"} if name == "smooth" else {})


def _built(study: Study, name: str, gamma: float | str) -> Classifier:
    model, saved = study.build(base_of(name)), study.project.settings
    changes: dict[str, Any] = {}
    if name == "smooth":
        changes = {"gamma": gamma}
    elif name == "svm":
        # So that the two differ in γ alone.
        changes = {**saved.get("smooth", {}), **saved.get("svm", {}), "gamma": 0.0}
        changes["connectivity"] = _default(name).get_params()["connectivity"]  # unused at γ = 0
    elif name in PAPER:
        changes = {key: at for key, at in PAPER[name].get_params().items() if key in PAPER_FIXES}
    return model.set_params(**changes)

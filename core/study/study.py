"""A project with its pictures loaded, its edits applied and its split made."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints, Strings
from patchlens.core.base.classifier import Classifier
from patchlens.core.base.folds import Split
from patchlens.core.base.metrics import balanced_error
from patchlens.core.base.scheme import Caveat
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.data.dataset import Dataset
from patchlens.core.data.demos.sets import DEFECTS_DEMO
from patchlens.core.data.vocabulary import GOOD
from patchlens.core.errors import InputError
from patchlens.core.evaluation.inspection import inspected, lone_good_class, with_peaks
from patchlens.core.evaluation.measurement import Measurement, measure
from patchlens.core.evaluation.promise import Promise
from patchlens.core.evaluation.running import results_in_order
from patchlens.core.evaluation.splits import hold_out, model_split, whole_own_split
from patchlens.core.evaluation.trials import (
    Samples,
    Trial,
    clone,
    codes_of,
    model_gamma_caveat,
    pooled,
    run_trial,
    scores_and_peaks,
)
from patchlens.core.methods import ANOMALY, METHODS
from patchlens.core.prepare.mask import mask_from_rows
from patchlens.core.similarity.one_class.classifier import OneClassSimilarity
from patchlens.core.study.class_keys import class_keys
from patchlens.core.study.loaded import Loaded, load
from patchlens.core.study.matching import has_shifted, matched, with_identities
from patchlens.core.study.project import Project, SettingValue

ONLY_MODEL_LABELLED = (
    "All labelled pictures are model-labelled. Label a few of each class yourself."
)


@dataclass(frozen=True, eq=False)
class Study:
    """Every page and figure numbers pictures by their row in `data`.

    data : all loaded pictures; one that takes no part has the label ""
    labels : (N,) as edited, also for pictures that take no part
    changes : how the source differs from when the project was saved, a sentence each
    class_keys : the class that each digit key gives
    whole : the study that `for_method` made this one from, which has every kind of defect
    """

    project: Project
    loaded: Loaded
    data: Dataset
    labels: Strings
    split: Split
    changes: tuple[str, ...] = ()
    class_keys: Mapping[str, str] = field(default_factory=dict)

    whole: "Study | None" = None

    def for_method(self, method: str) -> "Study":
        """As a method sees it. For ANOMALY the classes are good and defective, with their split."""
        return self._inspected if method == ANOMALY and not self.data.normal else self

    def for_estimator(self, estimator: Classifier) -> "Study":
        return self.for_method(ANOMALY) if isinstance(estimator, OneClassSimilarity) else self

    @cached_property
    def _inspected(self) -> "Study":
        data, normal = self.data, self.project.normal
        if not (self.labels != "").any():  # so all are good, but for a test part of unknown ones
            is_included = np.array([*map(self.is_included, data.names.tolist())])
            is_good = is_included & (data.split != "test")
            data = data.relabelled(np.where(is_good, normal or GOOD, ""))
        data = inspected(data, normal)
        labels = np.where(data.labels == "", self.labels, data.labels)
        split = model_split(data, self.project.seed)
        return replace(self, data=data, labels=labels, split=split, whole=self)

    @cached_property
    def has_good_parts_only(self) -> bool:
        """Whether there is one class to train on, and not merely the first that was labelled."""
        return bool(lone_good_class(self.loaded.data) and lone_good_class(self.data))

    @cached_property
    def mask(self) -> Bools | None:
        return mask_from_rows(self.project.mask, self.data.shape)

    def row_of(self, name: str) -> int | None:
        rows = np.flatnonzero(self.data.names == name)
        return int(rows[0]) if len(rows) else None

    def is_included(self, name: str) -> bool:
        return name not in self.project.excluded and not self.is_poor_match(name)

    def is_poor_match(self, name: str) -> bool:
        """Whether its alignment is poor, and nobody has accepted or corrected it."""
        return _is_poor_match(self.project, self.loaded, name)

    def settings(self, method: str) -> dict[str, Any]:
        """Every parameter of a method: the project's where it has one, else the default."""
        return dict(_with_defaults(method, **self.project.settings.get(method, {})))

    def build(self, method: str, rows: Ints | None = None) -> Classifier:
        """A method with the project's settings and mask, not yet trained.

        rows : those that it will train on; with them, prototypes chosen by hand are used
        """
        model = METHODS[method].build(**self.project.settings.get(method, {}))
        model.set_params(mask=self.mask)
        if method == ANOMALY:
            model.set_params(normal=self.for_method(method).data.normal)
        return model if rows is None else self.with_prototypes(model, rows)

    def with_prototypes(self, estimator: Classifier, rows: Ints) -> Classifier:
        """An unfitted copy that uses the hand-picked prototypes that are among `rows`."""
        if "prototypes" not in estimator.get_params():
            return clone(estimator)
        chosen = np.flatnonzero(np.isin(self.data.names[rows], self.project.prototypes))
        return clone(estimator, prototypes=chosen.tolist() or None)

    def train(self, method: str, rows: Ints | None = None) -> Classifier:
        """A method trained on `rows`, by default the training part of the split."""
        study = self.for_method(method)
        rows = study.split.train if rows is None else rows
        return study.build(method, rows).fit(*study.data.part(rows), calibrate=False)

    def inputs(self, method: str | None = None, *, ignoring: str = "") -> object:
        """Everything that a trained method depends on. Equal inputs need no new training."""
        methods = METHODS if method is None else [method]
        settings = [self.settings(name) | {ignoring: None} for name in methods]
        normal = self.project.normal if ANOMALY in methods else ""
        return self.data, self.split, self.project.mask, settings, normal

    def checked(self, promise: Promise) -> Promise:
        """With its defect named. It is refused now if no held-out picture could set a threshold."""
        data = self.data
        promise = promise.among(data.classes.tolist(), is_second=bool(data.normal))
        promise.check_testable(data.classes.tolist(), data.labels[self.split.tested].tolist())
        return promise

    def measure(self, model: Classifier, scores: Floats | None = None) -> Measurement | None:
        """A model's error on the test part, or that of its settings in the folds.

        None if nothing is held out, or if a fold cannot be trained.

        scores : those of the rows `split.tested`, if they are known already
        """
        if (study := self.for_estimator(model)) is not self:
            return study.measure(model, scores)
        split, data = self.split, self.data
        if not len(rows := split.tested):
            return None
        is_known = scores is not None
        held_out = self._held_out_scores(model, split) if scores is None else (scores, None)
        if held_out is None:
            return None
        (scores, peaks), codes = held_out, codes_of(data.labels[rows], model.classes_)
        found = measure(model.classes_, codes, scores, data.groups[rows], split.scheme, rows)
        found = with_peaks(found, data, peaks)
        if split.scheme.caveat("tied_left_out") or (
            split.scheme.caveat("own_split_leaks") and not is_known
        ):
            found = found.with_caveats(self._whole_split_caveat(model))
        train = split.folds[0].train if split.folds else split.train
        return found.with_caveats(model_gamma_caveat(model, data.labels[train], data.groups[train]))

    def _held_out_scores(
        self, model: Classifier, split: Split
    ) -> tuple[Floats, Floats | None] | None:
        """With the peaks, if the model finds defects."""
        if not split.folds:
            return scores_and_peaks(model, self.data.batch[split.test])
        samples = Samples.of(self.data, split).prepared([clone(model)])
        tasks = [
            partial(
                run_trial, self.with_prototypes(model, fold.train), samples, fold.train, fold.test
            )
            for fold in split.folds
        ]
        results = list(results_in_order(tasks, "Measuring the error", None))
        trials = [each for each in results if isinstance(each, Trial)]
        if len(trials) < len(results):  # the other folds alone would be an easier test
            return None
        return pooled(trials, split.folds)

    def _whole_split_caveat(self, model: Classifier) -> Caveat | None:
        """The error on all of the source's own test part, which leaks."""
        if (whole := self.whole_own_split) is None:
            return None
        if self.split.scheme.kind != "own":
            model = self.with_prototypes(model, whole.train)
            model.fit(*self.data.part(whole.train), calibrate=False)
        true, predicted = self.data.labels[whole.test], model.predict(self.data.batch[whole.test])
        error = balanced_error(*codes_of(np.array([true, predicted]), model.classes_))
        return Caveat("whole_split", len(true), value=error)

    @cached_property
    def whole_own_split(self) -> Split | None:
        """The source's own split with any leaks, which `split` leaves out."""
        return whole_own_split(self.data)

    def obstacle(self) -> str:
        """Why training is impossible, or "" if no reason is known."""
        data, rows = self.data, self.split.train
        if self.has_good_parts_only or self.project.model.method == ANOMALY:
            return ""
        if not len(data.classes):
            return "Training needs at least two classes, and no picture has a label yet."
        if not len(data.person_classes):
            return ONLY_MODEL_LABELLED
        try:
            TrainingSet.of(data.batch[rows], data.labels[rows])
        except InputError as error:
            return str(error)
        size = self.settings("similarity")["region_size"]
        if size and min(data.shape) < size:
            return (
                f"The pictures have {data.shape[0]}×{data.shape[1]} pixels, which is smaller than "
                f"a region of {size}×{size}. Choose a smaller region size or a larger working size."
            )
        return ""

    def snapshot(self, project: Project) -> Project:
        """`project` as it is saved: with this split, and checksums to recognise its pictures."""
        is_spared = project.spares_third or project.held_out
        held_out = frozenset(self.loaded.names[self.split.test] if is_spared else ())
        project = with_identities(project, self.loaded)
        return replace(project, held_out=held_out, class_keys=self.class_keys)


@lru_cache(typed=True)
def _with_defaults(method: str, /, **settings: SettingValue) -> Mapping[str, Any]:
    """Cached, because every edit asks for those of every method."""
    return METHODS[method].build(**settings).get_params()


def open_study(project: Project) -> Study:
    """Load a project. Its edits follow their pictures through changes to the source."""
    if project.source == DEFECTS_DEMO and project.leaves_features_open(ANOMALY):
        project = project.with_settings(ANOMALY, features="edges")  # a demo needs no download
    loaded = load(project)
    if not (project.digests or project.edited):
        return _study(project, loaded)
    followed, changes = matched(project, loaded)
    return replace(_study(followed, load(followed, (project, loaded))), changes=changes)


def revise(study: Study, project: Project) -> Study:
    """The study of an edited project, reusing the parts of `study` that are unchanged."""
    loaded = load(project, (study.project, study.loaded))
    old = study.project.reading
    reading = replace(project.reading, shape=old.shape, groups_from=old.groups_from)
    if loaded is not study.loaded and reading == old and has_shifted(project, study.loaded, loaded):
        raise InputError(
            "Edited pictures have changed in the source since it was opened. "
            "Save the project and open it again, and your edits will follow them."
        )
    parts: tuple[str, ...] = "labels", "class_names", "groups", "excluded", "excluded_classes"
    parts += "origins", "seed", "spares_third", "held_out"
    same = all(getattr(project, part) == getattr(study.project, part) for part in parts)
    if loaded is study.loaded and same:
        return _checked(replace(study, project=project))
    revised = _study(project, loaded)
    keys = class_keys(set(revised.labels.tolist()), _kept_keys(study, revised))
    return replace(revised, changes=study.changes, class_keys=keys)


def _kept_keys(before: Study, after: Study) -> Mapping[str, str]:
    """A key follows a class that is renamed. Another reading frees the keys of classes that go."""
    if not np.array_equal(before.loaded.data.labels, after.loaded.data.labels):
        still_used = set(after.labels.tolist())
        return {key: label for key, label in before.class_keys.items() if label in still_used}
    if before.project.class_names == after.project.class_names:
        return before.class_keys
    renamed = dict(zip(before.labels.tolist(), after.labels.tolist(), strict=True))
    return {key: renamed.get(label, label) for key, label in before.class_keys.items()}


def _study(project: Project, loaded: Loaded) -> Study:
    names, renamed = loaded.names, project.class_names
    given = zip(names, loaded.data.labels.tolist(), strict=True)
    labels = [project.labels.get(name, renamed.get(label, label)) for name, label in given]
    poor = {name for name in loaded.matches if _is_poor_match(project, loaded, name)}
    out = project.excluded | poor
    data = loaded.data.relabelled(
        [
            "" if name in out or label in project.excluded_classes else label
            for name, label in zip(names, labels, strict=True)
        ],
        [
            project.origins.get(name, own)
            for name, own in zip(names, loaded.data.origins.tolist(), strict=True)
        ],
    )
    if project.groups:
        data = data.regrouped(np.array([project.groups.get(name, "") for name in names]))
    saved = np.array([name in project.held_out for name in names]) if project.held_out else None
    is_spared = project.spares_third or saved is not None
    split = hold_out(data, project.seed, saved) if is_spared else model_split(data, project.seed)
    keys = class_keys(set(labels), project.class_keys)
    return _checked(Study(project, loaded, data, np.array(labels), split, class_keys=keys))


def _is_poor_match(project: Project, loaded: Loaded, name: str) -> bool:
    match = loaded.matches.get(name)
    return match is not None and match.poor and name not in project.framing.boxes


def _checked(study: Study) -> Study:
    """Compute the lazy properties now, so that errors arise on a worker and not in a page."""
    _ = study.inputs(), study.mask, study.data.white, study.data.classes
    return study

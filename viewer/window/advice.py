"""What the window offers unasked: the automatic choice, the network, and alignment for photos."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from PyQt6.QtCore import QObject, QSettings, pyqtSignal

from patchlens.core.base.classifier import with_members
from patchlens.core.errors import InputError
from patchlens.core.evaluation.conditions import Conditions
from patchlens.core.evaluation.measurement import difference
from patchlens.core.features.registry import network
from patchlens.core.results.assessment import Assessment
from patchlens.core.results.overview import has_whole_photos
from patchlens.core.study.project import Project
from patchlens.core.study.study import Study
from patchlens.viewer.window.current import PAGE_OF, CurrentModel
from patchlens.viewer.window.open_project import OpenProject

LOOKS_AHEAD, TRIES_NETWORK = "try the automatic choice", "try the network"  # keys in QSettings
MOST_VALUES = 20_000_000  # of the training pictures; more would take minutes and gigabytes unasked
MOST_FOR_NETWORK = 3000  # pictures, likewise
POOR = 0.25  # of the error of guessing


class Advice(QObject):
    changed = pyqtSignal()
    alignment_wanted = pyqtSignal()
    network_wanted = pyqtSignal()

    def __init__(self, session: OpenProject, current: CurrentModel) -> None:
        super().__init__(session)
        self.better_model = ""  # by how much the automatic choice wins, if it clearly does
        self.network_offer = ""  # for a poor model, until the network has been tried
        self.has_whole_photos = False
        self.found: list[Assessment] = []  # the automatic models that the idle search has trained
        self._session, self._current = session, current
        self._training, self._surveying = (session.jobs.lane(idle=True) for _ in range(2))
        self._best: Assessment | None = None
        self._has_weights: bool | None = None  # until a worker has looked
        self._tried: object = None
        self._surveyed: object = None
        self._current.changed.connect(self.look_ahead)
        session.changed.connect(self._on_session_changed)

    def look_ahead(self) -> None:
        """Compare with the automatic choice, which is trained while the window is idle."""
        own = self._comparable()
        if own is None or not QSettings().value(LOOKS_AHEAD, True, bool):
            # The search goes on while a page's model is trained again, but not beside its like.
            if not self._current.is_busy or self._current.method == "auto":
                self._tried = None
                self._training.stop()
        else:
            self._search()
        self._make_offers(own)

    def look_for_weights(self) -> None:
        """On a worker, since that imports the hub's library."""
        work = partial(_survey, self._session.study)
        self._surveying.replace("", work, self._on_surveyed, lambda _: None)

    def use_better_model(self) -> None:
        """It becomes current as it was offered, with no further training."""
        if (best := self._best) and best.study:
            if _uses_network(best):
                QSettings().setValue(TRIES_NETWORK, True)
            self._current.remember("auto", best.study, best)
            settings = best.study.project.settings.get("auto", {})
            project = self._session.project.with_settings("auto", **settings)
            self._session.edit("Use the automatic choice", project)
            self._current.follow("auto")

    def let_automatic_try_network(self, is_on: bool) -> None:
        """For this project, and for the sources that are opened from now on."""
        QSettings().setValue(TRIES_NETWORK, is_on)
        project = self._session.project.with_settings("auto", pretrained=is_on)
        self._session.edit("Change Pretrained network", project)
        if is_on:
            self._current.follow("auto")

    def _comparable(self) -> Assessment | None:
        """The current model, if it follows the project and was tested on its own pictures."""
        current, ready = self._current, self._current.ready
        is_own = current.is_following and current.method in (*PAGE_OF, "auto")
        if not (is_own and ready and ready.measurement):
            return None
        if current.method == "auto" and _uses_network(ready):
            return None  # the search has nothing further to try
        is_experiment = self._session.study.project.conditions != Conditions()
        return None if is_experiment and current.method == "smooth" else ready

    def _search(self) -> None:
        """Train those of the candidates that are not known yet, the quickest first."""
        studies = _candidates(self._session.study, bool(self._has_weights))
        if (wanted := [each.inputs("auto") for each in studies]) == self._tried:
            return
        self._tried, known = wanted, self._current.known("auto")
        kept = [*self.found, known] if known and known not in self.found else self.found
        self.found = [each for each in kept if _inputs(each) in wanted]
        done = list(map(_inputs, self.found))
        work = partial(_trained, [each for each in studies if each.inputs("auto") not in done])
        self._training.stream("", work, self._on_trained)

    def _on_trained(self, automatic: Assessment) -> None:
        self.found.append(automatic)
        if automatic.study and _inputs(automatic) == self._session.study.inputs("auto"):
            self._current.remember("auto", automatic.study, automatic)
        self.look_ahead()

    def _make_offers(self, own: Assessment | None) -> None:
        found = self.found if own and self._tried is not None else []
        best = min(found, key=_error, default=None)
        gain = _gain(best, own) if best and own else 0.0
        self._best = best if gain else None
        better = _offer(self._best, gain) if self._best else ""
        invitation = ""
        is_untried = not any(map(_uses_network, [own, *found] if own else []))
        if own and _is_poor(own) and is_untried and self._has_weights is not None:
            invitation = _invitation(self._has_weights)
        if (better, invitation) != (self.better_model, self.network_offer):
            self.better_model, self.network_offer = better, invitation
            self.changed.emit()

    def _on_session_changed(self) -> None:
        if (loaded := self._session.study.loaded) is not self._surveyed:
            self._surveyed, self.has_whole_photos = loaded, False
            self.changed.emit()
            self.look_for_weights()

    def _on_surveyed(self, found: tuple[bool, bool]) -> None:
        self._has_weights, self.has_whole_photos = found
        self.changed.emit()
        self.look_ahead()


def with_remembered_network(project: Project) -> Project:
    """A new project, in which Automatic tries the network if the person last chose that."""
    is_open = "pretrained" not in project.settings.get("auto", {})
    if is_open and QSettings().value(TRIES_NETWORK, False, bool):
        return project.with_settings("auto", pretrained=True)
    return project


def _survey(study: Study) -> tuple[bool, bool]:
    return network().checkpoint.find() is not None, has_whole_photos(study)


def _candidates(study: Study, has_weights: bool) -> list[Study]:
    """The study with each setting of the automatic choice that is worth trying unasked."""
    if len(study.split.train) * study.data.images[0].size > MOST_VALUES:
        return []
    project = study.project
    is_allowed = project.settings.get("auto", {}).get(
        "pretrained", QSettings().value(TRIES_NETWORK, True, bool)
    )
    projects = [] if study.settings("auto")["pretrained"] else [project]
    if has_weights and is_allowed and (study.data.labels != "").sum() <= MOST_FOR_NETWORK:
        # Mirrored copies take minutes on the network, so they wait until a person asks.
        projects.append(project.with_settings("auto", pretrained=True, symmetry="none"))
    return [replace(study, project=each) for each in projects]


def _trained(studies: list[Study]) -> Iterator[Assessment]:
    for study in studies:
        with suppress(InputError):  # nobody asked for this model, so nobody is told
            yield Assessment.train(study, "auto")


def _inputs(automatic: Assessment) -> object:
    return automatic.study and automatic.study.inputs("auto")


def _uses_network(assessment: Assessment) -> bool:
    estimators = with_members(assessment.model.estimator)
    return any(each.shared_extractor.is_embedding for each in estimators)


def _error(assessment: Assessment) -> float:
    return assessment.measurement.balanced_error if assessment.measurement else 1.0


def _is_poor(own: Assessment) -> bool:
    return _error(own) >= POOR * (1 - 1 / len(own.model.estimator.classes_))


def _gain(automatic: Assessment, own: Assessment) -> float:
    """By how much its error is lower, or 0 if that is not clear."""
    if not (automatic.measurement and own.measurement):
        return 0.0
    gap = difference(automatic.measurement, own.measurement)
    return -gap.value if gap.is_clear and gap.value < 0 else 0.0


def _invitation(has_weights: bool) -> str:
    if has_weights:
        return "Many mistakes? Try the network"
    return f"Many mistakes? Download the network ({network().checkpoint.size / 1e6:.0f} MB)"


def _offer(automatic: Assessment, gain: float) -> str:
    what = "the pretrained network" if _uses_network(automatic) else "the automatic choice"
    return f"Use {what}: error {_error(automatic):.1%}, {100 * gain:.1f} points lower"

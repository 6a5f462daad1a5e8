"""What the window offers unasked: the automatic choice, and alignment for whole photos."""

from functools import partial

from PyQt6.QtCore import QObject, QSettings, pyqtSignal

from patchlens.core.evaluation.conditions import Conditions
from patchlens.core.evaluation.measurement import difference
from patchlens.core.results.assessment import Assessment
from patchlens.core.results.overview import has_whole_photos
from patchlens.core.study.study import Study
from patchlens.viewer.window.current import PAGE_OF, CurrentModel
from patchlens.viewer.window.open_project import OpenProject

LOOKS_AHEAD = "try the automatic choice"  # the key in QSettings
MOST_VALUES = 20_000_000  # of the training pictures; more would take minutes and gigabytes unasked


class Advice(QObject):
    changed = pyqtSignal()
    alignment_wanted = pyqtSignal()

    def __init__(self, session: OpenProject, current: CurrentModel) -> None:
        super().__init__(session)
        self.better_model = ""  # by how much the automatic choice wins, if it clearly does
        self.has_whole_photos = False
        self._session, self._current = session, current
        self._training, self._surveying = (session.jobs.lane(idle=True) for _ in range(2))
        self._tried: object = None
        self._surveyed: object = None
        self._current.changed.connect(self.look_ahead)
        session.changed.connect(self._on_session_changed)

    def look_ahead(self) -> None:
        """Compare with the automatic choice, which is trained while the window is idle."""
        own = self._comparable()
        automatic = self._current.known("auto") if own else None
        text = _advantage(automatic, own) if automatic and own else ""
        if text != self.better_model:
            self.better_model = text
            self.changed.emit()
        if own is None or not QSettings().value(LOOKS_AHEAD, True, bool):
            is_asked_for = self._current.method == "auto"
            if not self._current.is_busy or is_asked_for:
                self._tried = None
                self._training.stop()
            return
        study = self._session.study
        is_small = len(study.split.train) * study.data.images[0].size <= MOST_VALUES
        if is_small and automatic is None and study.inputs("auto") != self._tried:
            self._tried = study.inputs("auto")
            work = partial(Assessment.train, study, "auto")
            # Nobody asked for this model, so nobody is told if it cannot be trained.
            self._training.replace("", work, partial(self._on_trained, study), lambda _: None)

    def _comparable(self) -> Assessment | None:
        """The current model, if it is a page's own and was tested on the study's own pictures."""
        current, ready = self._current, self._current.ready
        is_own = current.is_following and current.method in PAGE_OF
        if not (is_own and ready and ready.measurement):
            return None
        is_experiment = self._session.study.project.conditions != Conditions()
        return None if is_experiment and current.method == "smooth" else ready

    def _on_trained(self, study: Study, automatic: Assessment) -> None:
        self._current.remember("auto", study, automatic)
        self.look_ahead()

    def _on_session_changed(self) -> None:
        study = self._session.study
        if study.loaded is not self._surveyed:
            self._surveyed = study.loaded
            self._on_surveyed(False)
            work = partial(has_whole_photos, study)
            self._surveying.replace("", work, self._on_surveyed, lambda _: None)

    def _on_surveyed(self, are_whole: bool) -> None:
        self.has_whole_photos = are_whole
        self.changed.emit()


def _advantage(automatic: Assessment, own: Assessment) -> str:
    if not (automatic.measurement and own.measurement):
        return ""
    gap = difference(automatic.measurement, own.measurement)
    if not gap.is_clear or gap.value > 0:
        return ""
    return f"Use the automatic choice: {automatic.error_text}, {-100 * gap.value:.1f} points lower"

"""The pretrained network in the window: the question before a download, and its cache."""

from functools import partial
from pathlib import Path

from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtWidgets import QFileDialog, QWidget

from patchlens.core.errors import InputError
from patchlens.core.features.network.cache import CACHE
from patchlens.core.features.network.weights import FILE_NAME, MissingWeightsError
from patchlens.core.features.registry import network
from patchlens.core.methods import ANOMALY
from patchlens.viewer.window.current import PAGE_OF
from patchlens.viewer.window.download import download_with_progress
from patchlens.viewer.window.session import Session


class NetworkSetup(QObject):
    """No job downloads by itself. One that lacks the weights fails, and this asks for them."""

    installed = pyqtSignal()  # so what failed can start again

    def __init__(self, window: QWidget, session: Session) -> None:
        super().__init__(window)
        self._window, self._session = window, session
        self._lane, self._clearing = session.jobs.lane(), session.jobs.lane()
        self._lane.cancelled.connect(self.ask)
        self._has_fallen_back = False  # to edges, until the weights are there
        session.jobs.weights_missing.connect(self._on_weights_missing)
        self._is_wanted = False  # for the current model, as soon as the weights are there
        session.advice.network_wanted.connect(self._on_network_wanted)
        session.opened.connect(self._on_session_opened)

    def ask(self) -> None:
        if self._lane.progress is None:
            checkpoint = network().checkpoint
            self._offer(
                f"The network's features need the weights of {checkpoint}. They are downloaded "
                "once, from Hugging Face. No picture leaves this machine."
                + (" Until then, defects are found by edges." if self._has_fallen_back else "")
            )

    def show_weights(self) -> None:
        """Say where they are, or ask for them."""
        checkpoint = network().checkpoint
        if path := checkpoint.find():
            self._session.tell(f"The weights of {checkpoint} are in {path}.")
        else:
            self.ask()

    def clear_cache(self) -> None:
        self._clearing.replace("Clearing the cache", _clear_cache, self._session.tell)

    def _offer(self, text: str, is_error: bool = False) -> None:
        actions = ("Download", self._download), ("Use a folder…", self._ask_for_folder)
        self._session.tell(text, *actions, is_error=is_error)

    def _download(self) -> None:
        self._lane.replace("Downloading", _download, self._on_installed, self._on_failed)

    def _ask_for_folder(self) -> None:
        title = f"The folder that holds {FILE_NAME}"
        if folder := QFileDialog.getExistingDirectory(self._window, title):
            work = partial(network().checkpoint.install, folder)
            self._lane.replace("Checking the weights", work, self._on_installed, self._on_failed)
        else:
            self.ask()

    def _on_weights_missing(self) -> None:
        """Defects can be found without the network too, unless a person has chosen it."""
        session = self._session
        is_anomaly = session.is_open and session.current.method == ANOMALY
        if is_anomaly and session.project.leaves_features_open(ANOMALY):
            self._has_fallen_back = True
            session.set_features("edges", [ANOMALY])
        self.ask()

    def _on_network_wanted(self) -> None:
        """The offer named the download, so it needs no further question."""
        self._is_wanted = True
        if path := network().checkpoint.find():
            self._on_installed(path)
        else:
            self._download()

    def _on_session_opened(self) -> None:
        self._has_fallen_back = self._is_wanted = False

    def _on_installed(self, _: Path) -> None:
        session = self._session
        if self._has_fallen_back:
            session.set_features("dinov2", [ANOMALY])
        if self._is_wanted and session.current.method == "auto":
            session.advice.let_automatic_try_network(True)
        elif self._is_wanted:
            session.set_features("dinov2", PAGE_OF)
        self._has_fallen_back = self._is_wanted = False
        if session.is_open:
            session.advice.look_for_weights()
        self.installed.emit()

    def _on_failed(self, error: InputError) -> None:
        self._offer(str(error), is_error=True)


def _download() -> Path:
    try:
        return download_with_progress(network().checkpoint)
    except MissingWeightsError as error:  # as that, a lane would ask again and not say why
        raise InputError(str(error)) from error


def _clear_cache() -> str:
    used = CACHE.disk_usage()
    CACHE.clear()
    return f"Deleted {used / 1e6:,.1f} MB of cached features. The weights stay."

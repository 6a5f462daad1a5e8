"""Finding, checking and downloading the network's weights. Nothing is downloaded unasked."""

import os
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from textwrap import shorten

from patchlens.core.arrays import Floats
from patchlens.core.context import set_within
from patchlens.core.errors import InputError

FILE_NAME = "model.safetensors"
FOLDER_VARIABLE = "PATCHLENS_WEIGHTS"
LONGEST_CAUSE = 160  # characters; a proxy may answer with a whole page

_may_download = ContextVar("may_download", default=True)


class MissingWeightsError(InputError):
    """The weights are not on this machine. A window answers it by offering `download`."""


def no_downloads() -> AbstractContextManager[None]:
    """For work that a file asked for, not a person: training then fails rather than downloads."""
    return set_within(_may_download, False)


def weights_folder() -> Path:
    """Where a person puts the weights. It is searched before Hugging Face's cache."""
    from platformdirs import user_data_path

    named = os.environ.get(FOLDER_VARIABLE)
    return Path(named).expanduser() if named else user_data_path("patchlens", appauthor=False)


@dataclass(frozen=True)
class Checkpoint:
    """One published file of weights."""

    repository: str
    revision: str
    sha256: str
    size: int  # in bytes
    licence: str
    width: int  # channels
    depth: int  # blocks
    graphs: str  # how the names of its ONNX files among the assets begin

    @property
    def identity(self) -> str:
        """What a model file names the weights by."""
        return f"{self.repository} sha256:{self.sha256}"

    def __str__(self) -> str:
        return f"{self.repository} ({self.size / 1e6:.0f} MB, {self.licence})"

    def find(self) -> Path | None:
        """The file on this machine, not yet checked. It never touches the network."""
        if (own := weights_folder() / FILE_NAME).is_file():
            return own
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(self.repository, FILE_NAME, revision=self.revision)
        return Path(cached) if isinstance(cached, str) else None

    def require(self) -> Path:
        """The file, for someone who has named the network: downloaded, unless that is forbidden."""
        return self.find() or (self.download() if _may_download.get() else self._path())

    def download(self, bar: type | None = None) -> Path:
        """Fetch the file into Hugging Face's cache, and check it. bar : a class like `tqdm`"""
        from huggingface_hub import hf_hub_download

        try:
            path = Path(
                hf_hub_download(
                    self.repository, FILE_NAME, revision=self.revision, token=False, tqdm_class=bar
                )
            )
        except Exception as error:  # the hub's HTTP libraries share no base class
            raise MissingWeightsError(
                f"The weights of {self} could not be downloaded. {_cause_of(error)} "
                f"On a machine with a connection, {self._by_hand()}"
            ) from error
        self.check(path)
        return path

    def install(self, source: str | Path) -> Path:
        """Check the file, or the one in a folder, and copy it to `weights_folder`."""
        source = Path(source)
        content = self.check(source / FILE_NAME if source.is_dir() else source)
        target = weights_folder() / FILE_NAME
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
        return target

    def load(self) -> dict[str, Floats]:
        """The checked tensors, by name. It never downloads."""
        from safetensors import safe_open

        path = self._path()
        self.check(path)
        # One tensor at a time, which lets other threads run in between.
        with safe_open(path, "numpy") as stored:
            return {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118

    def _path(self) -> Path:
        if path := self.find():
            return path
        raise MissingWeightsError(
            f"This needs the weights of {self}, which are not on this machine. "
            f"Run `patchlens network --download`, or {self._by_hand()}"
        )

    def check(self, path: Path) -> bytes:
        """The content of a file, which must be this one."""
        if not path.is_file():
            raise InputError(f"There is no file {path}. To get the weights, {self._by_hand()}")
        content = path.read_bytes() if path.stat().st_size == self.size else b""
        if sha256(content).hexdigest() != self.sha256:
            raise InputError(
                f"{path.resolve()} is damaged, or is not {self.repository}: its checksum differs. "
                f"Delete it and run `patchlens network --download`, or {self._by_hand()}"
            )
        return content

    def _by_hand(self) -> str:
        from huggingface_hub import hf_hub_url

        address = hf_hub_url(self.repository, FILE_NAME, revision=self.revision)
        return f"fetch {address} and put it in {weights_folder()}."


def _cause_of(error: Exception) -> str:
    """Why a download failed, in a sentence or two."""
    from urllib.request import getproxies

    from huggingface_hub.errors import OfflineModeIsEnabled

    # The hub wraps most failures in one error, which only says that the file is not in its cache.
    cause = error.__cause__ or error
    if isinstance(cause, OfflineModeIsEnabled):
        return "Offline mode is on: unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE."
    text = shorten(f"{type(cause).__name__}: {cause}", LONGEST_CAUSE, placeholder="…").rstrip(".:")
    has_proxy = "https" in getproxies() or "all" in getproxies()
    return f"{text}. A proxy is set: check HTTPS_PROXY." if has_proxy else f"{text}."


DINOV2_SMALL = Checkpoint(
    "facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    size=88_249_960,
    licence="Apache-2.0",
    width=384,
    depth=12,
    graphs="dinov2-small",
)

import os
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from patchlens.core.features.network.cache import CACHE
from patchlens.core.features.network.extractor import Network
from patchlens.core.features.network.tokens import transformer_for
from patchlens.core.features.network.weights import MissingWeightsError
from patchlens.core.features.registry import EXTRACTORS
from tests.tiny_network import write_checkpoint

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    # Test workers already fill the cores.
    threadpool_limits(1)


@pytest.fixture(autouse=True, scope="session")
def tiny_network(tmp_path_factory):
    """Every test gets a tiny random network as "dinov2", and leaves the user's folders alone."""
    weights = tmp_path_factory.mktemp("weights")
    os.environ["PATCHLENS_WEIGHTS"] = str(weights)
    os.environ["PATCHLENS_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    EXTRACTORS["dinov2"] = Network(write_checkpoint(weights))
    return EXTRACTORS["dinov2"]


@pytest.fixture
def no_weights(monkeypatch, tmp_path):
    """A machine without the weights or cached features. It gives the file that a hub would have."""
    published = Path(os.environ["PATCHLENS_WEIGHTS"]) / "model.safetensors"
    monkeypatch.setenv("PATCHLENS_WEIGHTS", str(tmp_path / "weights"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    CACHE.clear()
    transformer_for.cache_clear()
    return published


@pytest.fixture
def real_network(monkeypatch):
    """DINOv2 itself, which is downloaded once."""
    monkeypatch.delenv("PATCHLENS_WEIGHTS")
    monkeypatch.setitem(EXTRACTORS, "dinov2", Network())
    try:
        Network().checkpoint.require()
    except MissingWeightsError as error:
        pytest.skip(str(error))


@pytest.fixture
def downloads(no_weights, monkeypatch):
    """A stand-in for the hub, and the list of what was asked of it."""
    asked = []

    def download(repository, *_, **__):
        asked.append(repository)
        return str(no_weights)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr(
        "huggingface_hub.try_to_load_from_cache",
        lambda *_, **__: str(no_weights) if asked else None,
    )
    return asked

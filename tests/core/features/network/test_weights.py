from unittest.mock import Mock

import numpy as np
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError

from patchlens.core.automatic.classifier import AutoClassifier
from patchlens.core.errors import InputError
from patchlens.core.features.network.weights import (
    MissingWeightsError,
    no_downloads,
    weights_folder,
)
from patchlens.core.features.registry import network
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.storage.models import load_model, save_model
from patchlens.core.study.project import Project
from patchlens.core.study.project_files import save_project
from patchlens.viewer.cli.main import main
from tests.pictures import patterned

IMAGES, LABELS = patterned(2, 6)


@pytest.fixture
def saved(tmp_path):
    save_model(SmoothSVM(features="dinov2").fit(IMAGES, LABELS), tmp_path / "model.plm")
    return tmp_path / "model.plm"


@pytest.fixture
def source(tmp_path):
    np.savez(tmp_path / "set.npz", images=IMAGES, labels=LABELS, groups=np.arange(len(LABELS)))
    return str(tmp_path / "set.npz")


@pytest.mark.parametrize("model", [SmoothSVM(features="dinov2"), AutoClassifier(pretrained=True)])
def test_offline_the_message_says_what_to_fetch_and_where_to_put_it(no_weights, model):
    with pytest.raises(MissingWeightsError, match=r"tests/tiny/.*/model\.safetensors") as caught:
        model.fit(IMAGES, LABELS)
    assert str(weights_folder()) in str(caught.value)
    assert "unset HF_HUB_OFFLINE" in str(caught.value)
    assert not hasattr(model, "classes_")
    weights_folder().mkdir()
    (weights_folder() / "model.safetensors").write_bytes(no_weights.read_bytes())
    assert model.fit(IMAGES, LABELS).score(IMAGES, LABELS) == 1


@pytest.mark.parametrize(
    ("cause", "proxies", "expected"),
    [
        (OSError(28, "No space left on device"), {}, "No space left on device. On a machine"),
        (ConnectionError("refused"), {"https": "me:secret@proxy"}, "refused. A proxy is set"),
        (ValueError("403 Forbidden\n" + "<p>blocked</p> " * 900), {}, "403 Forbidden"),
    ],
)
def test_a_failed_download_gives_its_cause_briefly(monkeypatch, cause, proxies, expected):
    wrapped = LocalEntryNotFoundError("The file is not in the local cache.")
    wrapped.__cause__ = cause
    monkeypatch.setattr("huggingface_hub.hf_hub_download", Mock(side_effect=wrapped))
    monkeypatch.setattr("urllib.request.getproxies", lambda: proxies)
    with pytest.raises(MissingWeightsError, match=expected) as caught:
        network().checkpoint.download()
    assert len(str(caught.value)) < 600
    assert "secret" not in str(caught.value)


def test_only_naming_the_network_downloads_it(downloads):
    AutoClassifier().fit(IMAGES, LABELS)
    with no_downloads(), pytest.raises(MissingWeightsError, match="--download"):
        SmoothSVM(features="dinov2").fit(IMAGES, LABELS)
    assert not downloads
    for _ in range(2):
        SmoothSVM(features="dinov2").fit(IMAGES, LABELS)
    assert downloads == ["tests/tiny"]


def test_a_model_opens_without_weights_and_downloads_nothing(saved, downloads):
    model = load_model(saved)
    with pytest.raises(MissingWeightsError):
        model.predict(IMAGES)
    assert not downloads


@pytest.mark.parametrize(
    "flags", ["--pretrained", "--method smooth --features dinov2", "--method probe"]
)
def test_a_flag_asks_for_the_download(downloads, source, flags, tmp_path):
    assert main(["train", source, "-o", str(tmp_path / "m.plm"), *flags.split()]) == 0
    assert downloads == ["tests/tiny"]


def test_a_project_and_the_default_comparison_do_not(downloads, source, tmp_path, capsys):
    project = Project(source).with_settings("auto", pretrained=True)
    save_project(project, tmp_path / "p.plp")
    assert main(["train", str(tmp_path / "p.plp"), "-o", str(tmp_path / "m.plm")]) == 1
    assert "patchlens network --download" in capsys.readouterr().err
    assert main(["evaluate", source, "--rounds", "2"]) == 0
    assert "probe" not in capsys.readouterr().out
    assert not downloads


def test_weights_with_one_wrong_bit_are_refused(no_weights):
    content = bytearray(no_weights.read_bytes())
    content[-1] ^= 1
    weights_folder().mkdir()
    (weights_folder() / "model.safetensors").write_bytes(content)
    with pytest.raises(InputError, match="checksum"):
        SmoothSVM(features="dinov2").fit(IMAGES, LABELS)


def test_the_command_takes_weights_from_a_folder_and_clears_the_cache(no_weights, tmp_path, capsys):
    assert main(["network", "--weights", str(tmp_path)]) == 1
    assert main(["network"]) == 0
    assert "not on this machine" in capsys.readouterr().out
    assert main(["network", "--weights", str(no_weights.parent)]) == 0
    SmoothSVM(features="dinov2").fit(*patterned(2, 60))
    assert main(["network"]) == main(["network", "--clear-cache"]) == 0
    sizes = [line for line in capsys.readouterr().out.splitlines() if "Cached" in line]
    assert [each.split()[2] for each in sizes] == ["0", "1", "0"]

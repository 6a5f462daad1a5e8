"""How the window leads to the network, and what it shows while the network is at work."""

from threading import Event

import numpy as np
import pytest
from PyQt6.QtCore import QSettings

from patchlens.core.features.network.cache import CACHE
from patchlens.core.features.network.encoder import Encoder
from patchlens.core.results import provisional
from patchlens.core.study.project import Project
from patchlens.core.study.study import open_study
from patchlens.viewer.window.advice import LOOKS_AHEAD
from tests.pictures import patterned, write_folder

pytestmark = pytest.mark.usefixtures("few_stops")


@pytest.fixture
def speckles(tmp_path):
    """Noise in two pairs of equally bright colours, which only the network tells apart."""
    rng, codes = np.random.default_rng(0), np.arange(36) % 2
    hues = np.array([[0.2, -0.102, 0], [0, -0.039, 0.2]])[codes, None, None]
    images = 0.5 + rng.uniform(-2, 2, (36, 12, 12, 1)) * hues
    np.savez(tmp_path / "s.npz", images=images.clip(0, 1), labels=codes, groups=np.arange(36))
    return tmp_path / "s.npz"


def test_a_poor_model_offers_the_download_in_one_click(user, speckles, tmp_path, downloads):
    page = user.open(write_folder(tmp_path / "easy", *patterned(2, 9)), "Smoothing")
    user.wait_until(lambda: user.session.advice._has_weights is False)
    assert not page.bar.try_network.isVisible()
    user.open(speckles)
    assert "Download the network (0 MB)" in page.bar.try_network.text()
    assert not downloads
    user.click(page.bar.try_network)
    assert downloads == ["tests/tiny"]
    assert page.frame.svm.features == "dinov2"
    assert not page.bar.try_network.isVisible()


def test_the_idle_search_offers_the_network_with_what_it_gains(user, speckles):
    QSettings().setValue(LOOKS_AHEAD, True)
    page, current = user.open(speckles, "Smoothing"), user.session.current
    user.wait_until(lambda: "pretrained network" in page.bar.better.text(), 60)
    before, offer = current.ready.measurement.balanced_error, page.bar.better.text()
    user.click(page.bar.better)
    assert current.ready.model.estimator.pretrained
    gain = before - current.ready.measurement.balanced_error
    assert offer.endswith(f"{100 * gain:.1f} points lower")
    # Copies take minutes on the network, so they are tried only when a person asks.
    assert user.session.advice._training.progress is None
    assert current.ready.model.estimator.symmetry == "none"
    user.window.page.bar.with_copies.click()
    assert user.session.project.settings["auto"] == {"pretrained": True, "symmetry": "auto"}


def test_the_switch_stays_as_it_was_for_the_next_source(user, speckles, tmp_path):
    other = write_folder(tmp_path / "other", *patterned(2, 3))
    page = user.open(other, "Smoothing")
    assert not page.bar.with_network.isVisible()
    user.choose(user.window.header.name, "Automatic")
    for is_on in True, False:
        user.click(user.window.page.bar.with_network)
        assert user.session.current.ready.model.estimator.pretrained == is_on
        user.open(speckles)
        assert user.session.study.settings("auto")["pretrained"] == is_on
        user.open(other)
        user.choose(user.window.header.name, "Automatic")


@pytest.mark.parametrize("features", ["pixels", "dinov2"])
def test_saving_says_whether_the_weights_are_needed(user, speckles, tmp_path, features):
    user.click(user.open(speckles, "Smoothing").bar.features.buttons[features])
    user.will_answer(tmp_path / "m.plm")
    user.click(user.window.header.save_button)
    text = user.window.banner.text.text()
    assert text.startswith("Saved m.plm")
    assert ("needs the weights of tests/tiny" in text) == (features == "dinov2")


@pytest.mark.parametrize("title", ["Regions", "Smoothing"])
def test_a_provisional_model_is_shown_but_never_kept(user, folder, monkeypatch, title):
    CACHE.clear()
    monkeypatch.setattr(provisional, "SAMPLE", 9)
    keys, release, encode = set(), Event(), Encoder._encoded

    def slow(self, key, picture):
        keys.add(key)
        if len(keys) > 9:
            release.wait(60)
        return encode(self, key, picture)

    page, header = user.open(folder, title), user.window.header
    monkeypatch.setattr(Encoder, "_encoded", slow)
    page.bar.features.buttons["dinov2"].click()
    user.wait_until(lambda: "provisional" in page.status, 20)
    shown = page.assessment.study
    assert np.unique(shown.labels[shown.split.train], return_counts=True)[1].tolist() == [3, 3, 3]
    assert header.name.name.startswith("Provisional")
    assert header.name.error == "from 9 of 54 pictures"
    assert not header.save_button.isEnabled()
    assert not header.pin.isEnabled()
    assert not page.offers()
    release.set()
    user.wait()
    assert len(page.assessment.study.split.train) == 54
    assert page.lists.tabs.tabText(page.lists.tabs.currentIndex()).startswith("Mistakes")
    assert header.save_button.isEnabled()
    assert page.offers()
    assert not list(provisional.provisional_models(user.session.study, page.method))


def test_no_provisional_model_waits_for_copies(folder, monkeypatch):
    CACHE.clear()
    monkeypatch.setattr(provisional, "SAMPLE", 12)
    keys, encode = set(), Encoder._encoded
    monkeypatch.setattr(Encoder, "_encoded", lambda *given: keys.add(given[1]) or encode(*given))
    study = open_study(Project(str(folder)).with_settings("auto", pretrained=True))
    assert [len(keys) for _ in provisional.provisional_models(study, "auto")] == [12, 54]

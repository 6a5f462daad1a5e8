import os
import stat
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from patchlens.core.features.network.cache import FeatureCache


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    monkeypatch.setenv("PATCHLENS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_an_entry_outlives_its_process_and_is_private(folder):
    FeatureCache().put("a", b"numbers")
    assert FeatureCache().get("a") == b"numbers"
    assert FeatureCache().get("b") is None
    assert not any(each.stat().st_mode & stat.S_IRWXO for each in [folder, *folder.iterdir()])


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-1], lambda b: b"x" + b[1:], lambda b: b + b]
)
def test_a_damaged_entry_is_missing_until_it_is_put_again(folder, damage):
    FeatureCache().put("a", b"numbers")
    [file] = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert FeatureCache().get("a") is None
    FeatureCache().put("a", b"numbers")
    assert FeatureCache().get("a") == b"numbers"


def test_an_entry_under_another_name_is_not_believed(folder):
    FeatureCache().put("a", b"numbers")
    [file] = folder.iterdir()
    file.rename(file.with_stem("b"))
    assert FeatureCache().get("b") is None


def test_the_disk_is_bounded_and_keeps_what_is_used(folder):
    cache = FeatureCache(memory_bytes=0, disk_bytes=10_000)
    for number in range(40):
        cache.put(f"{number}", bytes(1000))
        os.utime(folder / f"{number}.features", (number, number))
        assert cache.get("0")
        assert sum(each.stat().st_size for each in folder.iterdir()) <= 10_000
    assert cache.get("39")
    assert not cache.get("1")


def test_without_a_disk_memory_keeps_the_latest(folder):
    folder.write_text("not a folder")
    cache = FeatureCache(memory_bytes=2500)
    for key in "abc":
        cache.put(key, bytes(1000))
    assert [bool(cache.get(key)) for key in "abc"] == [False, True, True]


def test_clearing_spares_other_files(folder):
    cache = FeatureCache()
    cache.put("a", b"numbers")
    (folder / "notes.txt").write_text("mine")
    cache.clear()
    assert (cache.get("a"), cache.disk_usage()) == (None, 0)
    assert [each.name for each in folder.iterdir()] == ["notes.txt"]


def test_two_processes_share_the_folder():
    # Each writes the same keys, and evicts what the other is reading.
    work = (
        "from patchlens.core.features.network.cache import FeatureCache\n"
        "cache = FeatureCache(0, 50_000)\n"
        "for n in range(1000):\n"
        "    cache.put(f'{n % 30}', bytes([n % 30]) * 4000)\n"
        "    assert cache.get(f'{n % 7}') in (None, bytes([n % 7]) * 4000)\n"
    )
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        list(pool.map(exec, [work] * 2, [{}] * 2))
    assert 0 < FeatureCache().disk_usage() <= 60_000

"""Each kind of save against kills, full disks and destinations that cannot be written."""

import io
import os
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from patchlens.core.errors import InputError
from patchlens.core.storage.atomic import atomic_write
from patchlens.core.storage.models import load_model, save_model
from patchlens.core.storage.tables import save_table
from patchlens.core.study.project_files import load_project, save_project
from tests.core.storage.examples import SAMPLES

SAVES = {
    "model": lambda path: save_model(load_model(SAMPLES / "0.2.1/svm.plm"), path),
    "project": lambda path: save_project(load_project(SAMPLES / "0.2.1/edited.plp"), path),
    "table": lambda path: save_table(path, ["name"], [["picture.png"]] * 100),
}
OLD = {
    "model": (SAMPLES / "0.1.1/pca.plm").read_bytes(),
    "project": (SAMPLES / "0.1.1/framed.plp").read_bytes(),
    "table": b"old content",
}
each_save = pytest.mark.parametrize("kind", SAVES)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and limits")

# The system kills the process in the middle of the write that passes the limit on a file's size.
KILLED = """
import resource, signal, sys
from tests.core.storage.test_atomic import SAVES
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
SAVES[sys.argv[1]](sys.argv[2])
"""


@pytest.fixture
def old(tmp_path, request):
    """A file of the kind that the test saves."""
    kind = request.getfixturevalue("kind") if "kind" in request.fixturenames else "table"
    (path := tmp_path / "old").write_bytes(OLD[kind])
    return path


def assert_untouched(old):
    assert old.read_bytes() in OLD.values()
    assert list(old.parent.iterdir()) == [old]


@posix_only
@each_save
def test_a_kill_in_mid_write_leaves_the_old_file(kind, old):
    command = [sys.executable, "-B", "-c", KILLED, kind, old]
    assert subprocess.run(command, cwd=Path(__file__).parents[3]).returncode < 0
    assert old.read_bytes() in OLD.values()
    assert [draft.stat().st_size for draft in old.parent.glob(".patchlens-*")] == [200]


@posix_only
@each_save
def test_running_out_of_room_leaves_the_old_file_and_no_draft(kind, old):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, before[1]))
    try:
        with pytest.raises(InputError, match=r"Cannot write .*old: File too large"):
            SAVES[kind](old)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert_untouched(old)


@each_save
def test_a_read_only_file_is_not_replaced(kind, old):
    old.chmod(stat.S_IREAD)
    with pytest.raises(InputError, match="read-only"):
        SAVES[kind](old)
    assert_untouched(old)


@posix_only
@each_save
def test_a_read_only_folder_is_reported(kind, old):
    if os.geteuid() == 0:
        pytest.skip("root may write anywhere")
    old.parent.chmod(0o500)
    with pytest.raises(InputError, match="Permission denied"):
        SAVES[kind](old)
    old.parent.chmod(0o700)
    assert_untouched(old)


@each_save
@pytest.mark.parametrize("place", ["missing/new", "old/new", ".", "n" * 300])
def test_an_impossible_place_is_reported(kind, place, old):
    with pytest.raises(InputError, match="Cannot write"):
        SAVES[kind](old.parent / place)
    assert_untouched(old)


@pytest.mark.parametrize(("kind", "name"), [("model", "x.plm"), ("project", "x.npz")])
def test_only_a_file_of_the_same_format_is_replaced(kind, name, tmp_path):
    np.savez(arrays := io.BytesIO(), images=np.zeros((2, 4, 4)))
    picture, path = (SAMPLES / "new/ash.png").read_bytes(), tmp_path / name
    for content in {arrays.getvalue(), picture, *OLD.values()} - {OLD[kind]}:
        path.write_bytes(content)
        with pytest.raises(InputError, match=f"is not a patchlens {kind}, so it is kept"):
            SAVES[kind](path)
        assert path.read_bytes() == content


@pytest.mark.parametrize(("kind", "name"), [("model", "x.plm"), ("project", "x.plp")])
def test_a_whole_damaged_or_empty_file_is_replaced(kind, name, tmp_path):
    path = tmp_path / name
    for content in OLD[kind], OLD[kind][:200], b"":
        path.write_bytes(content)
        SAVES[kind](path)
        assert path.read_bytes() != content


def test_ctrl_c_leaves_the_old_file(old):
    def rows():
        yield ["first"]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        save_table(old, ["name"], rows())
    assert_untouched(old)


@posix_only
def test_links_and_permissions_survive(old):
    old.chmod(0o600)
    (link := old.with_name("link")).symlink_to(old)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (old.read_bytes(), stat.S_IMODE(old.stat().st_mode)) == (b"new", 0o600)


@posix_only
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        save_table(pipe, ["name"], [["a"]])
        assert reader.read() == "name\na\n"
    assert pipe.is_fifo()

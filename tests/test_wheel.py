import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_the_whole_tree_under_patchlens_and_nothing_else(tmp_path):
    source = tmp_path / "source"
    for folder in "core", "viewer", "assets":
        clutter = shutil.ignore_patterns("__pycache__", ".*")
        shutil.copytree(ROOT / folder, source / folder, ignore=clutter)
    files = [path.relative_to(source) for path in source.rglob("*") if path.is_file()]
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, source)

    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path]
    subprocess.run(build, cwd=source, check=True)

    (wheel,) = tmp_path.glob("patchlens-*-py3-none-any.whl")
    with ZipFile(wheel) as archive:
        names = set(archive.namelist())
    metadata = {name for name in names if name.split("/")[0].endswith(".dist-info")}
    assert names - metadata == {f"patchlens/{path.as_posix()}" for path in files}
    assert any(name.endswith("/LICENSE") for name in metadata)

"""Shows mypy the tree as it installs: `core` as `patchlens.core`, and so on.

mypy does not follow pyproject's `package-dir`, and Git checks out no links on Windows. So each run
first updates a copy of the sources in `COPY`, and mypy reports errors by their path in that copy.
"""

import shutil
from pathlib import Path

from mypy.plugin import Plugin

ROOT = Path(__file__).resolve().parents[1]
COPY = ROOT / "build" / "typing" / "patchlens"
PACKAGES = "assets", "core", "viewer"


def update_copy():
    """Returns the name of every module. Copies keep their dates, so mypy's cache stays valid."""
    sources = {file.relative_to(ROOT) for name in PACKAGES for file in (ROOT / name).rglob("*.py")}
    for copy in list(COPY.glob("*/**/*.py")):
        if copy.relative_to(COPY) not in sources:
            copy.unlink()
    for source in sources:
        (COPY / source).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(ROOT / source, COPY / source)
    # As a namespace package, the copy would lose to an installed one, whose errors mypy hides.
    (COPY / "__init__.py").touch()
    names = (".".join(["patchlens", *source.with_suffix("").parts]) for source in sources)
    return sorted(name.removesuffix(".__init__") for name in names)


class InstalledLayout(Plugin):
    """Adds every module to the imports of `run`, which is the one file that mypy is given."""

    def __init__(self, options):
        super().__init__(options)
        self._names = update_copy()

    def get_additional_deps(self, file):
        return [(10, name, -1) for name in self._names] if file.fullname == "__main__" else []

    def report_config_data(self, context):
        """With this, a cached `run` is checked again when a module is added or removed."""
        return self._names if context.id == "__main__" else None


def plugin(version):
    return InstalledLayout

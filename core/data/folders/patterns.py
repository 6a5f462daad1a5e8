"""The patterns of the reading options `include` and `exclude`."""

import fnmatch
import glob
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

from patchlens.core.settings import Setting

SEPARATOR = re.compile(r"[,;](?![^\[]*\])")  # but not inside [...]


class PatternSetting(Setting):
    """Any number of patterns. They are typed with commas or semicolons between them."""

    def accepts(self, value: Any) -> bool:
        return isinstance(value, tuple) and all(isinstance(each, str) and each for each in value)

    def describe(self) -> str:
        return "patterns such as *.jpg or doc/*"

    def parse(self, text: str) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, SEPARATOR.split(text))))

    def format(self, value: Any) -> str:
        return ", ".join(value)


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Tells whether a file's path, or a folder above it, fits one of `patterns`, in any case.

    As in .gitignore, a pattern fits at any depth unless it starts with /.
    """
    forms = []
    for pattern in patterns:
        path = _normal(pattern).replace("\\", "/").replace("**/", "").rstrip("/")
        if path.startswith("./"):
            path = path[1:]
        elif not path.startswith("/"):
            path = f"*/{path}"
        forms.append(fnmatch.translate(f"{path}/*"))
    fits = re.compile("|".join(forms) or "(?!)").match
    return lambda name: bool(fits(f"/{_normal(name)}/"))


def pattern_of(folder: str) -> str:
    """The pattern that fits this folder and no other."""
    return "/" + re.sub(r"[,;]", r"[\g<0>]", glob.escape(folder)) + "/"


def _normal(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()

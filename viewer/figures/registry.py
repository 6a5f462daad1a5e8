"""Every kind of figure. To add one, write `kinds/<name>.py` with a `KIND`, and name it here."""

from importlib import import_module
from typing import Any

from patchlens.viewer.figures.kind import Kind

KINDS: tuple[str, ...] = (
    "classes",
    "regions",
    "prototype",
    "explanation",
    "similarity-space",
    "stability",
    "discriminant",
    "mistakes",
    "sweep",
    "roc",
    "confusion",
    "learning-curves",
    "gamma-error",
    "model",
    "decision",
)


def kind_named(name: str) -> Kind[Any, Any]:
    return import_module(f"patchlens.viewer.figures.kinds.{name.replace('-', '_')}").KIND

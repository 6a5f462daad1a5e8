"""Results drawn with matplotlib. No Qt."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from patchlens.viewer.figures.plotting import plot

__all__ = ["plot"]


def __getattr__(name: str) -> Any:
    """`plot` imports every kind of figure, which the window must not wait for as it starts."""
    if name != "plot":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from patchlens.viewer.figures.plotting import plot

    return plot

"""The recipes inside figures. A new format of projects needs a step here too."""

from patchlens.core.storage.codec import Json
from patchlens.core.storage.upgrades import projects


def to_format_2(recipe: Json) -> None:
    """From release 0.1."""
    projects.to_format_2(recipe["project"])
    recipe["layout"].update(detail="working", contrast="shared")


def to_format_3(recipe: Json) -> None:
    """From release 0.2."""
    projects.to_format_3(recipe["project"])


STEPS = to_format_2, to_format_3

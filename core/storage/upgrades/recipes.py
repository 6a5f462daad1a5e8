"""The recipes inside figures. A new format of projects needs a step here too."""

from patchlens.core.storage.codec import Json
from patchlens.core.storage.upgrades import projects

# These releases scaled float pictures before they shrank them. That rounds the pixels differently,
# and so changes the fingerprint in a recipe.
RELEASES_THAT_SCALED_FIRST = "0.1.0", "0.1.1", "0.2.0"


def to_format_2(recipe: Json) -> None:
    """From release 0.1."""
    projects.to_format_2(recipe["project"])
    recipe["layout"].update(detail="working", contrast="shared")


def to_format_3(recipe: Json) -> None:
    """From release 0.2."""
    projects.to_format_3(recipe["project"])
    recipe["layout"]["boxes"] = "separate"


def to_format_4(recipe: Json) -> None:
    """From release 0.3."""
    # A figure can use these methods, though the project does not name them.
    for method in *projects.PROBES, "anomaly":
        recipe["project"].setdefault("settings", {}).setdefault(method, {})
    projects.to_format_4(recipe["project"])


STEPS = to_format_2, to_format_3, to_format_4

"""Projects: in their own files, in recipes and in the window's recovery copies."""

from patchlens.core.storage.codec import Json

PROBES = "probe", "maxpool", "pooling"
ANOMALY_IN_FORMAT_3 = {"scales": 1, "synthetic_defects": False, "robust": False}


def to_format_2(project: Json) -> None:
    """From release 0.1."""
    project["model"] = project.pop("keeping", {})
    # That release read no annotations, and took masks for pictures. Demos have neither.
    if not project["source"].startswith("demo:"):
        project["reading"].update(extras="keep", annotations="none")


def to_format_3(project: Json) -> None:
    """From release 0.2."""
    # The default region size did not follow the size of the pictures.
    project.setdefault("settings", {}).setdefault("similarity", {}).setdefault("region_size", 6)
    project["spares_third"] = True
    # That release's automatic choice never trained on mirrored or turned copies.
    project.setdefault("settings", {}).setdefault("auto", {})["symmetry"] = "none"


def to_format_4(project: Json) -> None:
    """From release 0.3."""
    settings = project.setdefault("settings", {})
    if (chosen := project.get("model", {}).get("method")) in PROBES:
        settings.setdefault(chosen, {})
    if chosen == "anomaly" or "anomaly" in settings or project.get("normal"):
        settings.setdefault("anomaly", {}).update(ANOMALY_IN_FORMAT_3)
    for method, values in settings.items():
        keep_tokens_apart(method, values)


def keep_tokens_apart(method: str, settings: Json) -> None:
    """Up to release 0.3, the network merged no tokens."""
    has_network = settings.get("features") == "dinov2" or settings.get("pretrained")
    if method in PROBES or (has_network and method != "anomaly"):
        settings["merge_tokens"] = False


STEPS = to_format_2, to_format_3, to_format_4

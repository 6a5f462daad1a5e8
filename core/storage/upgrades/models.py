"""Model files. A step gets the content, and the bytes of its `.npy` members by name."""

from patchlens.core.features.registry import network
from patchlens.core.storage.codec import Json
from patchlens.core.storage.upgrades.projects import ANOMALY_IN_FORMAT_3, keep_tokens_apart


def to_format_2(model: Json, arrays: dict[str, bytes]) -> None:
    """From release 0.1."""
    record = model["record"] = model.pop("origin", {})
    model["framer"] = {
        "aligner": model.pop("aligner"),
        "crop": model.pop("crop"),
        "reading": record.pop("reading", {}),
    }
    detector = model["detector"]
    detector["describer"], detector["known"] = detector.pop("outliner"), detector.pop("gallery")
    # An estimator and its members, which were three at most, shared one mean picture.
    mean = arrays.pop(model.pop("mean_picture")["array"])
    for number, estimator in enumerate(_estimators(model)[:4]):
        name = f"means/{number}.npy"
        estimator["learned"]["mean_picture_"], arrays[name] = {"array": name}, mean


def to_format_3(model: Json, arrays: dict[str, bytes]) -> None:
    """From release 0.2."""
    for estimator in _estimators(model):
        fields = estimator["learned"].get("extractor_fields_") or {}
        if "weights" in fields:
            fields["specification"] = {
                "weights": fields.pop("weights"),
                "grid": [16, 16],
                "depths": [network().checkpoint.depth * third // 3 for third in (1, 2, 3)],
                "precision": "float32",
            }


def to_format_4(model: Json, arrays: dict[str, bytes]) -> None:
    """From release 0.3."""
    for estimator in _estimators(model):
        keep_tokens_apart(estimator["method"], estimator["settings"])
        if estimator["method"] == "anomaly":
            estimator["settings"].update(ANOMALY_IN_FORMAT_3)
            estimator["learned"]["references_"] = [estimator["learned"].pop("reference_")]


def _estimators(model: Json) -> list[Json]:
    """The model's estimator, and its members if it has any."""
    return [model["estimator"], *model["estimator"]["learned"].get("members_", [])]


STEPS = to_format_2, to_format_3, to_format_4

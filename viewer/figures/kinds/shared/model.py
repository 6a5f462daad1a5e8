"""What the figures of a kept model share."""

from dataclasses import dataclass, replace
from pathlib import Path

from patchlens.core.settings import declared
from patchlens.core.study.keeping import Kept, keep_model, open_model
from patchlens.core.study.project import Keeping
from patchlens.core.study.study import Study
from patchlens.viewer.figures.choices import FileSetting


@dataclass(frozen=True)
class ModelChoices:
    model: str = FileSetting(
        "Model", "A model file; by default the model that `train` would save."
    ).field("")
    threshold: float | None = replace(declared(Keeping)["threshold"], words={"own": None}).field(
        None
    )


def kept_for(study: Study, choices: ModelChoices) -> Kept:
    kept = open_model(Path(choices.model)) if choices.model else keep_model(study)
    return kept if choices.threshold is None else kept.at_threshold(choices.threshold)


def model_note(kept: Kept) -> str:
    return " ".join([*kept.facts(), kept.error_text()]).strip()

"""Why a kept model, of any method, gives one picture its class."""

from dataclasses import dataclass

from patchlens.core.decisions.unfamiliarity import DEFAULT_SHARE, SHARE
from patchlens.core.study.deciding import Case, case_in_source, case_in_study, sample_of
from patchlens.core.study.study import Study
from patchlens.viewer.figures.choices import PICTURE, FileSetting, row_named
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.kinds.shared.model import ModelChoices, kept_for, model_note
from patchlens.viewer.figures.sheet import Row, Sheet
from patchlens.viewer.figures.views.model import case_panels, verdict


@dataclass(frozen=True)
class Choices(ModelChoices):
    input: str = FileSetting(
        "New pictures", "The file or folder that holds the picture; by default the open source."
    ).field("")
    picture: str = PICTURE.field("")
    share: float = SHARE.field(DEFAULT_SHARE)


def compute(study: Study, choices: Choices) -> Case:
    kept = kept_for(study, choices)
    if choices.input or kept.file:
        source = choices.input or study.project.source
        return case_in_source(kept, source, choices.picture, choices.share)
    row = row_named(study, choices.picture) if choices.picture else int(sample_of(study).rows[0])
    return case_in_study(kept, study, row, choices.share)


def sheet(case: Case, choices: Choices) -> Sheet:
    return Sheet(
        f"Why {case.decision.name} gets {case.decision.label}",
        [Row(case_panels(case))],
        f"{verdict(case)}\n{case.kept.name}. {model_note(case.kept)}",
    )


KIND = Kind(
    "decision",
    "A decision and its evidence",
    "Where one picture, new or known, speaks for the class that a kept model gives it.",
    Choices,
    compute,
    sheet,
    computed_from=("model", "threshold", "input", "picture", "share"),
)

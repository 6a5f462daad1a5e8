"""What captions say of a model: its settings, and its error with what that rests on."""

from collections.abc import Container

from patchlens.core.base.classifier import Classifier
from patchlens.core.decisions.description import colour_text, error_text, facts
from patchlens.core.decisions.model import Model
from patchlens.core.results.assessment import Assessment
from patchlens.core.settings import declared
from patchlens.core.study.study import Study
from patchlens.core.text import counted


def signed(score: float) -> str:
    return f"{score:+z.2f}".replace("-", "−")


def source_caption(study: Study) -> str:
    data, used = study.data, int((study.data.labels != "").sum())
    pictures = counted(len(data), "picture")
    if used < len(data):
        pictures = f"{used:,} of the {pictures}"
    size, classes = "{}×{} pixels".format(*data.shape), counted(len(data.classes), "class")
    return f"The data are {pictures} of {data.title}, in {classes}, at {size}."


def training_caption(study: Study, estimator: Classifier, settings: str) -> str:
    """The data, and how much of it trained the model."""
    count = len(study.split.train)
    share = "all" if count == len(study.data) else f"{count:,}"
    trained = f"The model was trained on {share} of them ({settings})."
    return f"{source_caption(study)} {trained} {colour_text(estimator, 'It')}".strip()


def settings_caption(
    estimator: Classifier, always: Container[str], never: Container[str] = ()
) -> str:
    """The settings named in `always`, and any other that is not at its default."""
    usual = type(estimator)()
    return ", ".join(
        f"{setting.label[0].lower()}{setting.label[1:]}: {setting.format(getattr(estimator, name))}"
        for name, setting in declared(estimator).items()
        if name in always
        or (name not in never and getattr(estimator, name) != getattr(usual, name))
    )


def model_note(model: Model) -> str:
    """What a model is and how well it does, for the caption of a figure that has no data."""
    return " ".join([*facts(model), error_text(model)]).strip()


def error_caption(assessment: Assessment) -> str:
    """A model's held-out error with what it rests on, or why there is none."""
    is_measured = assessment.model.record.error is not None
    return error_text(assessment.model) if is_measured else assessment.error_caption

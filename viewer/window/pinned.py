"""The pinned model, as the pages show it beside the current one."""

from dataclasses import replace
from typing import Any

from patchlens.core.base.batch import Batch
from patchlens.core.results.assessment import Assessment, Example
from patchlens.core.results.regions import Regions
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.topics.classes import spoken
from patchlens.viewer.figures.topics.model import model_galleries
from patchlens.viewer.figures.topics.pictures import grey_mean
from patchlens.viewer.figures.topics.weights import discriminant_panel
from patchlens.viewer.window.region_panels import thumbnail
from patchlens.viewer.window.verdicts import how_surely


def pinned_panel(
    pinned: Assessment, label: Any, prototype: Batch | None = None, channel: int | None = None
) -> Panel:
    """What the model has learned of a class, as like the current model's view as it can be.

    prototype : the picture of the one that is open, if the page shows prototypes
    """
    wanted = SmoothSVM if prototype is None else TrainableSimilarity
    estimator = max((each for each, _ in pinned.members), key=lambda each: isinstance(each, wanted))
    classes = estimator.classes_.tolist()
    label = label if label in classes else classes[-1]
    if isinstance(estimator, TrainableSimilarity):
        regions = Regions(pinned, estimator)
        same = None if prototype is None else regions.prototype_of(prototype)
        panel = thumbnail(regions, regions.best_prototype(label) if same is None else same)
    elif isinstance(estimator, SmoothSVM):
        channel = channel if channel in range(len(estimator.extractor.channels)) else None
        panel = discriminant_panel(estimator, label, channel, grey_mean(estimator))
    else:
        panel = model_galleries(estimator)[0].groups[0][1][0]
    return replace(panel, title=f"Pinned: {panel.title}")


def pinned_sentence(pinned: Assessment, example: Example | None) -> str:
    text = f"Pinned: {pinned.name} · {pinned.error_text}."
    if example is None or not pinned.can_judge(example):
        return text
    # As for the current model, a picture that it was trained on is judged by its fold's model.
    row = pinned.study.row_of(example.name) if pinned.study and example.row is not None else None
    verdict = pinned.judge(example._replace(row=row))
    who, verdict = (
        ("Trained without it, it", verdict.held_out) if verdict.held_out else ("It", verdict)
    )
    return f"{text} {who} says {spoken(verdict.predicted)}, {how_surely(verdict)}."

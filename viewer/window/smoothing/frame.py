"""All that the Smoothing page draws of one model, made on a worker."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from patchlens.core.arrays import Ints
from patchlens.core.results.assessment import Assessment, Example, Verdict
from patchlens.core.results.patches import typical_rows
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.topics.pictures import grey_mean
from patchlens.viewer.figures.topics.squares import typical_panels
from patchlens.viewer.figures.topics.weights import discriminant_panel
from patchlens.viewer.window.pinned import pinned_panel, pinned_sentence
from patchlens.viewer.window.verdicts import evidence_for, titled_example


class Frame(NamedTuple):
    assessment: Assessment
    svm: SmoothSVM  # the model's estimator, or one of its members
    label: Any
    discriminant: Panel
    support: Ints  # rows of the study
    verdict: Verdict | None = None
    picture: Panel | None = None
    evidence: Panel | None = None
    pinned_text: str = ""
    pinned_discriminant: Panel | None = None
    pinned_evidence: Panel | None = None
    typical_rows: Sequence[int] = ()  # of the study; only on a network's features
    typical: Sequence[Panel] = ()


def draw_frame(
    assessment: Assessment,
    svm: SmoothSVM,
    label: Any,
    channel: int | None,
    example: Example | None,
    pinned: Assessment | None,
    before: Frame | None,
) -> Frame:
    """example : with None, one of the class, which stays the same along γ
    before : what does not depend on γ is taken from it, and so is not found or painted again
    """
    study, support = assessment.study, np.zeros(0, int)
    before = before if before and study and before.assessment.study is study else None
    if study:
        support = study.split.train[svm.support_[svm.output_for(label)[0]]]
        rows = np.concatenate([study.split.test, study.split.train])
        first_of_class = int(rows[(study.data.labels[rows] == label).argmax()])
        example = example or Example.of(study, first_of_class)
    weights = discriminant_panel(svm, label, channel, grey_mean(svm))
    frame = Frame(assessment, svm, label, weights, support)
    if study and svm.extractor.drawn_as == "contributions":
        known = before.typical_rows if before and before.label == label else ()
        shown = known or typical_rows(study, svm, label)
        frame = frame._replace(typical_rows=shown, typical=typical_panels(study, svm, label, shown))
    if example:
        verdict = assessment.judge(example)
        evidence = evidence_for(assessment, verdict)
        picture = titled_example(assessment, example)
        if (
            before
            and before.verdict
            and example.row is not None
            and example.row == before.verdict.example.row
        ):
            picture = before.picture or picture
        frame = frame._replace(verdict=verdict, picture=picture, evidence=evidence)
    if pinned:
        frame = frame._replace(
            pinned_text=pinned_sentence(pinned, example),
            pinned_discriminant=pinned_panel(pinned, label, channel=channel),
        )
        classes = pinned.model.estimator.classes_.tolist()
        if (
            example
            and pinned.can_judge(example)
            and {verdict.predicted, verdict.rival} <= {*classes}
        ):
            evidence = replace(evidence_for(pinned, verdict), title="The same, by the pinned model")
            frame = frame._replace(pinned_evidence=evidence)
    return frame

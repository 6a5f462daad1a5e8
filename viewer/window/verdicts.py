"""What the pages say and show of one picture."""

from dataclasses import replace

from patchlens.core.results.assessment import Assessment, Example, Verdict
from patchlens.core.text import percent
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.topics.classes import spoken
from patchlens.viewer.figures.topics.pictures import evidence_panel, example_panel


def titled_example(assessment: Assessment, example: Example) -> Panel:
    """Titled without its label, which the sentence above it gives."""
    panel = example_panel(assessment, example)
    return replace(panel, title=" · ".join(panel.details) or panel.title, details=())


def evidence_for(assessment: Assessment, verdict: Verdict) -> Panel:
    """Where the picture speaks for the predicted class rather than for its rival."""
    estimator, picture = assessment.model.estimator, verdict.example.batch
    panel = evidence_panel(estimator, picture, verdict.predicted, verdict.rival)
    return replace(panel, title=f"Why {spoken(verdict.predicted)}, not {spoken(verdict.rival)}")


def how_surely(verdict: Verdict) -> str:
    if verdict.probability is None:
        return f"by a margin of {verdict.margin:.2f}"
    chance = percent(verdict.probability)
    has_two_classes = verdict.probabilities is not None and len(verdict.probabilities) == 2
    if has_two_classes and verdict.probability < 0.5:
        return f"because of the threshold, although the probability is only {chance}"
    return f"with a probability of {chance}"


def sentence(verdict: Verdict) -> str:
    """What the picture is, what it was taken for, and how surely."""
    label, predicted = verdict.example.label, spoken(verdict.predicted)
    if (held_out := verdict.held_out) and held_out.is_wrong:
        said = f"{spoken(held_out.predicted)}, {how_surely(held_out)}"
        text = f"Wrong: it is {spoken(label)}, but a model trained without it says {said}."
        if verdict.predicted == held_out.predicted:
            return text
        return f"{text} The model shown here was trained on it, and says {predicted}."
    if held_out and not verdict.is_wrong:
        said = f"a model trained without it says so, {how_surely(held_out)}"
        return f"Right: it is {predicted}, and {said}."
    if label == "":
        return f"It is taken for {predicted}, {how_surely(verdict)}."
    if verdict.is_wrong:
        return f"Wrong: it is {spoken(label)}, but is taken for {predicted}, {how_surely(verdict)}."
    return f"Right: it is {predicted}, {how_surely(verdict)}."

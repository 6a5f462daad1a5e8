"""A report's paragraph on methods, to paste into a paper, and its references."""

from patchlens.core.classifier import Classifier
from patchlens.core.decisions.description import method_behind, settings_text
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.study.assessment import Assessment
from patchlens.core.text import counted
from patchlens.viewer.figures.recipe import release
from patchlens.viewer.figures.report.results import Results

REFERENCES = (
    "P. Paclík, J. Novovičová and R. P. W. Duin. "
    "A Trainable Similarity Measure for Image Classification.",
    "O. Seredin and V. Mottl. "
    "Regularization in Image Recognition: the Principle of Decision Rule Smoothing.",
)


def methods_paragraph(results: Results) -> str:
    assessment = results.assessment
    model, study = assessment.model, assessment.study
    estimator, (height, width) = model.estimator, model.estimator.shape_
    sentences = [
        f"Pictures of {len(estimator.classes_):,} classes were classified at {height}×{width} "
        f"pixels with patchlens {release()}, which implements the trainable similarity [1] and the "
        "SVM with a smoothed decision rule [2].",
        f"The classifier was {_classifier(assessment)}.",
    ]
    if estimator.mask is not None:
        sentences.append(f"A mask hid {counted(int(estimator.mask.sum()), 'pixel')} from it.")
    if estimator.threshold_:
        sentences.append(f"Its threshold was set to {estimator.threshold_:g}.")
    if study:
        trained, seed = counted(len(study.split.train), "picture"), study.project.seed
        sentences.append(f"It was trained on {trained}, with the project's seed at {seed}.")
    else:
        sentences.append(model.record.pictures)
    if model.record.error:
        sentences.append(
            "The balanced error is the mean of the classes' error rates, and is given with its "
            "95% interval."
        )
    return " ".join(filter(None, [*sentences, assessment.error_caption]))


def _classifier(assessment: Assessment) -> str:
    estimator, members = assessment.model.estimator, assessment.members
    if members[0].estimator is estimator:
        return _described(estimator)
    parts = "; and ".join(f"{_described(each)} at {weight:.0%}" for each, weight in members)
    return f"chosen automatically on the training pictures, as a weighted sum of {parts}"


def _described(estimator: Classifier) -> str:
    if isinstance(estimator, TrainableSimilarity):
        name = "a trainable similarity [1]"
    elif isinstance(estimator, SmoothSVM):
        name = "a linear SVM" + " with smoothed weights [2]" * bool(estimator.gamma_)
    else:
        name = f"the method “{method_behind(estimator).title}”"
    return f"{name} ({settings_text(estimator).rstrip('.')})"

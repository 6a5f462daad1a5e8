"""A report's paragraph on methods, to paste into a paper, and its references."""

from dataclasses import replace

from patchlens.core.base.classifier import Classifier
from patchlens.core.decisions.description import UNMEASURED, method_behind, setting_phrases
from patchlens.core.decisions.model import ErrorEstimate
from patchlens.core.results.assessment import Assessment
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.smoothing.svm import SmoothSVM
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
        sentences.append(f"It was trained on {trained} (seed of the split: {seed}).")
    else:
        sentences.append(model.record.pictures)
    sentences.append(_error(model.record.error) if model.record.error else UNMEASURED)
    if results.regions and results.regions.assessment is not assessment:
        sentences.append(
            f"The prototypes shown are those of {_described(results.regions.estimator)}."
        )
    if results.sweep and not results.is_swept:
        svm = results.sweep.estimators[results.sweep.chosen_gamma]
        sentences.append(f"The discriminant images along γ are those of {_described(svm)}.")
    return " ".join(filter(None, sentences))


def _error(error: ErrorEstimate) -> str:
    scheme, (low, high) = error.scheme, error.interval
    # The window says "your own split", which is not how a paper speaks.
    remarks = str(replace(scheme, kind="none"))
    own = "; ".join(filter(None, ["the data set's own split", remarks]))
    whose = "Its balanced error" if error.is_own else "The balanced error of these settings"
    return (
        f"{whose}, the mean of the classes' error rates, was {error.balanced_error:.1%} "
        f"(95% interval {100 * low:.1f} to {high:.1%}) on "
        f"{counted(error.pictures, 'held-out picture')} in {counted(error.groups, 'group')} "
        f"({own if scheme.kind == 'own' else scheme})."
    )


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
    settings = (each[:1].lower() + each[1:] for each in setting_phrases(estimator))
    return f"{name} ({', '.join(settings)})"

"""A report's words on its model: the opening sentences, and the methods paragraph to paste."""

from patchlens.core.automatic.classifier import AutoClassifier
from patchlens.core.base.classifier import Classifier
from patchlens.core.baselines.adaboost import HaarAdaBoost
from patchlens.core.baselines.crosscorr import CrossCorrelation
from patchlens.core.baselines.pca import PCAFisher
from patchlens.core.decisions.description import UNMEASURED, method_behind
from patchlens.core.decisions.model import ErrorEstimate, Model
from patchlens.core.evaluation.detection import Detection
from patchlens.core.evaluation.intervals import Interval
from patchlens.core.features.network.extractor import Network
from patchlens.core.results.assessment import Assessment
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.similarity.one_class.classifier import OneClassSimilarity
from patchlens.core.similarity.one_class.reference import WORST_SHARE
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.text import counted, some_of, with_and
from patchlens.viewer.figures.recipe import release
from patchlens.viewer.figures.report.results import Results
from patchlens.viewer.figures.topics.captions import settings_caption

REFERENCES = {
    "similarity": "P. Paclík, J. Novovičová and R. P. W. Duin. A trainable similarity measure for "
    "image classification. In Proc. 18th International Conference on Pattern Recognition (ICPR), "
    "volume 3, pages 391–394, 2006. doi:10.1109/ICPR.2006.188.",
    "smoothing": "O. Seredin and V. Mottl. Regularization in image recognition: the principle of "
    "decision rule smoothing.",
    "signals": "O. S. Seredin, S. D. Dvoenko, O. V. Krasotkina and V. V. Mottl. Machine learning "
    "for signal recognition by the criterion of decision rule smoothness. Pattern Recognition and "
    "Image Analysis, 11(1):87–90, 2001.",
    "svm": "V. Vapnik. Statistical Learning Theory. Wiley, New York, 1998.",
    "adaboost": "P. Viola and M. J. Jones. Robust real-time face detection. International Journal "
    "of Computer Vision, 57(2):137–154, 2004.",
    "dinov2": "M. Oquab et al. DINOv2: learning robust visual features without supervision. "
    "Transactions on Machine Learning Research, 2024.",
}
# What a model does with a picture, for a reader who is not of the field.
PLAIN_WORDS: dict[type[Classifier], str] = {
    TrainableSimilarity: "compares small regions of a picture with those of stored "
    "examples of each class",
    OneClassSimilarity: "compares every place of a picture with stored pictures of good parts",
    SmoothSVM: "adds up what each place of a picture says for and against each class",
    PCAFisher: "adds up what each pixel of a picture says for and against each class",
    CrossCorrelation: "compares a whole picture with examples of each class",
    HaarAdaBoost: "lets many simple contrasts between light and dark areas vote on the class",
    AutoClassifier: "combines the scores of simple classifiers that were chosen automatically",
}
PROBES = {
    "probe": "a linear SVM on the class token and the mean patch token",
    "maxpool": "ridge regression on each channel's maximum and minimum over the picture",
    "pooling": "ridge regression on the class token, and on each channel's extremes, standard "
    "deviation and mean over the middle of the picture",
}
INTERVALS = (
    "Intervals are from a Bayesian bootstrap over the groups, with one pseudo-group added so that "
    "they stay wide where groups are few."
)
COPIES = {"mirror": "mirrored", "all": "mirrored and rotated"}
# The settings that the sentences below describe. Any other is listed, unless it is at its default.
WORDED = {
    *("features", "n_prototypes", "prototype_choice", "region_size", "pool_size", "search"),
    *("max_shift", "gamma", "C", "connectivity", "variance", "rounds", "n_features", "symmetry"),
    *("merge_tokens", "focus", "jitter", "scales", "synthetic_defects"),
}


class References:
    """The works that were cited, numbered in the order of their first citation."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def cite(self, *keys: str) -> str:
        numbers = (self._numbers.setdefault(key, len(self._numbers) + 1) for key in keys)
        return f"[{', '.join(map(str, numbers))}]"

    def lines(self) -> list[str]:
        """Each number is part of its line, as a list's own markers are lost in copying."""
        return [f"{self.cite(key)} {REFERENCES[key]}" for key in self._numbers]


def opening(assessment: Assessment) -> str:
    """The data, what the model does, and its error, a sentence each."""
    estimator, study = assessment.model.estimator, assessment.study
    classes = estimator.classes_.tolist()
    names = (
        with_and(list(map(str, classes))) if len(classes) <= 5 else some_of([*map(str, classes)])
    )
    pictures = counted(len(study.data), "picture") if study else "pictures"
    does = PLAIN_WORDS.get(type(estimator), "scores each picture as a whole")
    if any(each.extractor.is_embedding for each, _ in assessment.members):
        does += ", with the help of a neural network that was trained on other pictures"
    return (
        f"This report is about a model that sorts {pictures} into {len(classes):,} classes "
        f"({names}). The model {does}. {assessment.error_caption}"
    )


def methods_paragraph(results: Results, references: References) -> str:
    assessment = results.assessment
    model, study = assessment.model, assessment.study
    estimator, shown = model.estimator, [each for each, _ in assessment.members]
    size = ", at a working size of {}×{} pixels".format(*estimator.shape_)
    if all(getattr(each.extractor, "reads_source", False) for each in shown):
        size = ""
    sentences = [
        f"Pictures of {len(estimator.classes_):,} classes were classified with patchlens "
        f"{release()}{size}.",
        _framing(model),
        f"The classifier was {_classifier(assessment, references)}.",
        _training(assessment),
    ]
    if estimator.mask is not None:
        sentences.append(f"A mask hid {counted(int(estimator.mask.sum()), 'pixel')} from it.")
    if estimator.threshold_:
        sentences.append(f"Its threshold was set to {estimator.threshold_:g}.")
    if error := model.record.error:
        sentences += [_test(error), _outcome(model, error), INTERVALS]
    else:
        sentences.append(UNMEASURED)
    if study and study.split.scheme.kind in ("folds", "hold-out"):
        sentences.append(f"The seed of the split was {study.project.seed}.")
    if results.regions and results.regions.assessment is not assessment:
        shown.append(other := results.regions.estimator)
        sentences.append(f"The prototypes shown are those of {_described(other, references)}.")
    if results.sweep and not results.is_swept:
        shown.append(svm := results.sweep.estimators[results.sweep.chosen_gamma])
        sentences.append(f"The discriminant images are those of {_described(svm, references)}.")
    if networks := [each.extractor for each in shown if isinstance(each.extractor, Network)]:
        sentences.append(_network(networks[0], references))
    return " ".join(filter(None, sentences))


def _framing(model: Model) -> str:
    if model.framer.aligner:
        return "Each picture was first aligned to a box marked in reference photos."
    is_cropped = model.framer.crop or model.record.needs_boxes
    return "Each picture was first cropped to a box." if is_cropped else ""


def _training(assessment: Assessment) -> str:
    estimator, study = assessment.model.estimator, assessment.study
    if isinstance(estimator, OneClassSimilarity):
        good, defective = estimator.counts_
        return f"It was trained on {good:,} good and {defective or 'no'} defective pictures."
    if study:
        return f"It was trained on {counted(len(study.split.train), 'picture')}."
    trained = assessment.model.record.pictures
    return f"It was {trained[0].lower()}{trained[1:]}" if trained else ""


def _test(error: ErrorEstimate) -> str:
    tested = counted(error.pictures, "held-out picture" if error.is_own else "picture")
    if error.groups < error.pictures:
        tested += f" in {counted(error.groups, 'group')}"
    if not error.is_own:
        tested += ", each classified by a model with the same settings that was not trained on it"
    return (
        f"Its error was {'measured' if error.is_own else 'estimated'} on {tested} ({error.scheme})."
    )


def _outcome(model: Model, error: ErrorEstimate) -> str:
    text = (
        "The balanced error, the mean of the classes' error rates, was "
        f"{error.balanced_error:.1%} ({_interval(error.interval)})."
    )
    if model.record.detection:
        text = _detection(model.record.detection)
    if error.threshold != model.estimator.threshold_:
        text += f" That was at a threshold of {error.threshold:g}."
    return text


def _detection(found: Detection) -> str:
    rates = [
        (found.false_alarms, "false alarms", "It raised a false alarm on {} good pictures"),
        (found.misses, "misses", "It missed {} defective pictures"),
    ]
    if found.peaks:
        rates.append((found.peaks, "peaks", "Its peak lay on the defect in {} marked pictures"))
    sentences = []
    for rate, noun, clause in rates:
        if rate:
            counts = clause.format(f"{rate.count:,} of {rate.total:,}")
            sentences.append(f"{counts} ({rate.share:.1%}; {_interval(rate.interval)}).")
        else:
            sentences.append(f"With no picture to test it on, nothing is known of {noun}.")
    if found.auc is not None:
        sentences.append(f"The area under the ROC curve was {found.auc:.3f}.")
    return " ".join([*sentences, found.promise_text]).strip()


def _interval(interval: Interval) -> str:
    return f"95% interval {100 * interval[0]:.1f} to {interval[1]:.1%}"


def _classifier(assessment: Assessment, references: References) -> str:
    estimator, members = assessment.model.estimator, assessment.members
    if members[0].estimator is estimator:
        return _described(estimator, references)
    parts = []
    for member, weight in members:
        size = (
            "" if member.shape_ == estimator.shape_ else ", at {}×{} pixels".format(*member.shape_)
        )
        share = f"{weight:.0%} came from " if members[1:] else ""
        parts.append(f"{share}{_described(member, references)}{size}")
    chosen = "chosen automatically on the training pictures"
    if len(members) == 1:
        return f"{chosen}, and was {parts[0]}"
    return f"a weighted sum of classifiers {chosen}. Of its score, {'. Another '.join(parts)}"


def _described(estimator: Classifier, references: References) -> str:
    """A noun phrase, with only the settings that had an effect."""
    method, cite = method_behind(estimator), references.cite
    if isinstance(estimator, TrainableSimilarity):
        text = f"a trainable similarity {cite('similarity')} on {_features(estimator, references)}"
        text += f", with Fisher's linear discriminant on the similarities to {_regions(estimator)}"
    elif isinstance(estimator, OneClassSimilarity):
        text = _one_class(estimator, references)
    elif isinstance(estimator, SmoothSVM):
        text = _svm(estimator, references)
    elif isinstance(estimator, CrossCorrelation):
        text = "Fisher's linear discriminant on the correlations of the whole grey picture with "
        text += f"{_prototypes(estimator)} {cite('similarity')}"
    elif isinstance(estimator, PCAFisher):
        components = counted(estimator.n_components_, "principal component")
        text = (
            f"Fisher's linear discriminant on {components} of the grey pixels, which kept "
            f"{100 * estimator.variance:g}% of the variance within classes"
        )
    elif isinstance(estimator, HaarAdaBoost):
        text = (
            f"AdaBoost {cite('adaboost')}, for at most {counted(estimator.rounds, 'round')}, with "
            f"thresholds on {estimator.n_features:,} random rectangle features of the grey pixels"
        )
    else:
        text = PROBES.get(method.name, f"the method “{method.title}”")
        text += f", from {_features(estimator, references)}"
    if copies := COPIES.get(getattr(estimator, "symmetry", "none")):
        text += f", with {copies} copies of the pictures added to training"
    others = settings_caption(estimator, (), never=WORDED)
    return f"{text} ({others})" if others else text


def _one_class(estimator: OneClassSimilarity, references: References) -> str:
    (rows, cols), shift = estimator.reference_.seen.shape, estimator.reference_.max_shift
    place = "anywhere" if shift is None else f"up to {counted(shift, 'square')} from its place"
    text = (
        f"a one-class form of the trainable similarity {references.cite('similarity')} on "
        f"{_features(estimator, references)}. Each of a picture's {rows}×{cols} squares was "
        f"scored by the geometric mean of two squared distances: that to its best match {place} "
        f"in {counted(len(estimator.prototypes_), 'good prototype')}, and the Mahalanobis distance "
        "to all good squares. "
    )
    defects = ["known defects"] if estimator.counts_[1] else []
    if estimator.synthetic_defects:
        defects.append("synthetic scratches, stains and patches drawn on good pictures")
    if defects:
        text += f"Squares scored higher if they resembled {' or '.join(defects)}. "
    for coarse in estimator.references_[1:]:
        rows, cols = coarse.seen.shape
        text += f"These scores and those of a {rows}×{cols} grid were averaged geometrically. "
    return f"{text}The picture's score was the mean of the highest {WORST_SHARE:.0%}"


def _svm(svm: SmoothSVM, references: References) -> str:
    cost = "set from the variance of the features" if svm.C is None else f"= {svm.C:g}"
    rest = ", each class against the rest" if len(svm.classes_) > 2 else ""
    text = f"a linear support vector machine {references.cite('svm')} (C {cost}{rest})"
    text += f" on {_features(svm, references)}"
    if svm.gamma_:
        chosen = ", chosen on the training pictures" if svm.gamma == "auto" else ""
        text += (
            f", with a penalty on the differences between each weight and its {svm.connectivity} "
            f"neighbours {references.cite('smoothing', 'signals')} (γ = {svm.gamma_:g}{chosen})"
        )
    if svm.focus:
        text += f", with more weight where the classes differ most (focus {svm.focus:g})"
    if svm.jitter:
        shift = counted(svm.jitter, "square" if svm.extractor.is_embedding else "pixel")
        text += f", with copies of the pictures shifted by {shift} added to training"
    return text


def _prototypes(estimator: TrainableSimilarity | CrossCorrelation) -> str:
    count = counted(len(estimator.prototypes_), "prototype")
    if getattr(estimator, "prototypes", None) is not None:
        return f"{count} chosen by hand"
    return f"{count} chosen within the classes by {estimator.prototype_choice}"


def _regions(similarity: TrainableSimilarity) -> str:
    grid = similarity.grid
    size = f"{grid.size}×{grid.size} pixels"
    if similarity.extractor.is_embedding:
        size = "one square of the {}×{} grid".format(*grid.shape)
    pool, place = "all positions", "in the same place"
    if similarity.pool_size and similarity.pool_size < len(grid.admissible):
        pool = counted(similarity.pool_size, "random position")
    if grid.max_shift is None:
        place = "anywhere in the picture"
    elif grid.max_shift:
        place = f"up to {counted(grid.max_shift, 'pixel')} from their place"
    return (
        f"{_prototypes(similarity)}, whose regions (each of {size}) were selected from {pool} by "
        f"{similarity.search} search on Fisher's criterion and matched by correlation {place}"
    )


def _features(estimator: Classifier, references: References) -> str:
    extractor = estimator.extractor
    if isinstance(extractor, Network):
        return f"DINOv2 features {references.cite('dinov2')}"
    if extractor.drawn_as == "strokes":
        return f"contrast-normalised gradients in {len(extractor.channels)} directions"
    return extractor.title


def _network(network: Network, references: References) -> str:
    specified, grid = network.specified, network.grid((0, 0))
    source = "read from its source" if network.reads_source else "taken at the working size"
    precision = "8-bit integer" if specified.precision == "int8" else "32-bit floating-point"
    size, tokens, squares = (
        "{}×{}".format(*each) for each in (specified.shape, specified.grid, grid)
    )
    pooled = "" if grid == specified.grid else f" that were pooled to a grid of {squares} squares"
    if not pooled and len(specified.depths) > 1:
        pooled = f", each the mean of those after blocks {' and '.join(map(str, specified.depths))}"
    if specified.merged:
        pooled += (
            ". In its last blocks, Ward's clustering merged similar tokens, which left "
            f"{specified.merged} fewer to compute"
        )
    return (
        f"DINOv2 {references.cite('dinov2')} is a vision transformer (here ViT-S/14) that was "
        f"pretrained without labels; it was run to block {specified.depths[-1]} in {precision} "
        f"arithmetic, and not trained further. For it, each picture was {source} and resized to "
        f"{size} pixels, which gave {tokens} patch tokens{pooled}."
    )

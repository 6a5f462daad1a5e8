"""Error, AUC, ROC and confusion for any number of classes.

Throughout, `codes` and `decided` are (N,) indices into the sorted classes, and `scores` is the
result of `decision_function`: (N,) with two classes, otherwise (N, classes).
"""

from dataclasses import dataclass

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.base.table import Table


@dataclass(frozen=True, eq=False)
class Roc:
    """Point i results from predicting the class wherever its score exceeds `thresholds[i]`."""

    false_rate: Floats  # rising from 0 to 1
    true_rate: Floats
    thresholds: Floats  # falling, finite, and midway between scores
    auc: float

    def point_near(self, false_rate: float, true_rate: float) -> int:
        """The point nearest to a place in the plot."""
        return int(np.hypot(self.false_rate - false_rate, self.true_rate - true_rate).argmin())

    def table(self) -> Table:
        columns = self.thresholds.tolist(), self.false_rate.tolist(), self.true_rate.tolist()
        return Table(("threshold", "false_rate", "true_rate"), list(zip(*columns, strict=True)))


def decide(scores: Floats, threshold: float = 0.0) -> Ints:
    """Each picture's index in `classes_`, from the result of `decision_function`."""
    return (scores > threshold).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)


def class_scores(scores: Floats) -> Floats:
    """(N, classes) from the result of `decision_function`, with two classes too."""
    return np.stack([-scores, scores], axis=1) if scores.ndim == 1 else scores


def softmax(logits: Floats) -> Floats:
    """(N, classes)"""
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def balanced_weights(codes: Ints) -> Floats:
    """(N,) weights that sum to 1 and give each class that is present the same total."""
    sizes = np.bincount(codes)
    return 1 / (sizes[codes] * np.count_nonzero(sizes))


def balanced_error(codes: Ints, decided: Ints) -> float:
    """The mean of the error rates of the classes that are present."""
    sizes = np.bincount(codes)
    mistakes = np.bincount(codes, weights=codes != decided)
    return float(np.mean(mistakes[sizes > 0] / sizes[sizes > 0]))


def confusion(codes: Ints, decided: Ints, classes: int) -> Ints:
    """(classes, classes) counts: a row per true class, a column per decision."""
    return np.bincount(codes * classes + decided, minlength=classes**2).reshape(classes, classes)


def margin(scores: Floats, code: int) -> Floats:
    """(N,): how far one class is ahead of its best rival. Where it is positive, the class wins."""
    if scores.ndim == 1:
        return scores if code == 1 else -scores
    return scores[:, code] - np.delete(scores, code, axis=1).max(axis=1)


def lead(scores: Floats) -> Floats:
    """(N,) from (N, classes): how far the best class is ahead of the next; 0 if it is alone."""
    return np.ptp(np.sort(scores, axis=1)[:, -2:], axis=1)


def own_margins(scores: Floats, codes: Ints) -> Floats:
    """(N,): how far each picture's own class is ahead of its best rival."""
    every = class_scores(scores)
    own = np.arange(every.shape[1]) == codes[:, None]
    return every[own] - np.where(own, -np.inf, every).max(axis=1)


def soft_errors(scores: Floats, codes: Ints) -> Floats:
    """(N,) in 0..1. Unlike a count of mistakes, it tells a near miss from a clear one."""
    margin = own_margins(scores, codes)
    return (1 - np.tanh(2 * margin / (np.abs(margin).mean() or 1))) / 2


def decide_at(scores: Floats, code: int, threshold: float) -> Ints:
    """The decisions if one class needs a `margin` of `threshold` to be predicted."""
    if scores.ndim == 1:
        return (scores > (threshold if code else -threshold)).astype(np.intp)
    shifted = scores.copy()
    shifted[:, code] -= threshold
    return shifted.argmax(axis=1)


def roc(is_target: Bools, score: Floats) -> Roc:
    """The curve of one (N,) score. Both targets and others must be present."""
    levels, level = np.unique(-score, return_inverse=True)
    false_rate, true_rate = (
        np.append(0, np.bincount(level[side], minlength=len(levels)).cumsum()) / side.sum()
        for side in (~is_target, is_target)
    )
    beyond = 0.01 * (np.ptp(levels) + np.abs(levels).max()) or 1.0
    padded = np.concatenate([[levels[0] - beyond], levels, [levels[-1] + beyond]])
    area = float(np.trapezoid(true_rate, false_rate))
    return Roc(false_rate, true_rate, -(padded[:-1] + padded[1:]) / 2, area)


def auc(codes: Ints, scores: Floats) -> float:
    """The area under the ROC of each class's `margin`, averaged over the classes present."""
    return auc_with_influence(codes, scores)[0]


def auc_with_influence(codes: Ints, scores: Floats) -> tuple[float, Floats]:
    """The AUC, and (N,) how far each picture moves it (DeLong's components, centred)."""
    present = np.unique(codes)[-1:] if scores.ndim == 1 else np.unique(codes)
    area, influence = 0.0, np.zeros(len(codes))
    for code in present:
        is_target, score = codes == code, margin(scores, code)
        beats = _fraction_below(score[is_target], score[~is_target])
        beaten = 1 - _fraction_below(score[~is_target], score[is_target])
        area += float(beats.mean())
        influence[is_target] += (beats - beats.mean()) / len(beats)
        influence[~is_target] += (beaten - beats.mean()) / len(beaten)
    return area / len(present), influence / len(present)


def _fraction_below(values: Floats, others: Floats) -> Floats:
    """For each value, the fraction of `others` below it. A tie counts half."""
    ordered = np.sort(others)
    ranks = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return ranks / (2 * len(others))

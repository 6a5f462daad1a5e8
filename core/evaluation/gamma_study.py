"""Error against γ over many small training sets (the smoothing paper's Table 1 and Figure 4)."""

from collections.abc import Generator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from patchlens.core.arrays import Floats, Ints
from patchlens.core.base.folds import Split, numbered
from patchlens.core.base.metrics import balanced_weights, decide
from patchlens.core.base.scheme import Caveat, Scheme
from patchlens.core.base.table import Table
from patchlens.core.data.dataset import Dataset
from patchlens.core.errors import InputError
from patchlens.core.evaluation.conditions import Conditions, degrade, draw_rows
from patchlens.core.evaluation.intervals import difference_interval
from patchlens.core.evaluation.measurement import Difference
from patchlens.core.evaluation.running import results_in_order
from patchlens.core.evaluation.splits import check_has_classes, hold_out, origin_caveats
from patchlens.core.evaluation.trials import REPEATS, Failure, Samples, clone
from patchlens.core.settings import check_settings
from patchlens.core.smoothing.gammas import STOPS, as_gammas
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.text import counted

FIVE_EACH = Conditions(per_class=5)
STENCILS = (4, 8)
PROTOCOLS = {"paper": "The paper's protocol", "grouped": "Grouped protocol"}


@dataclass(frozen=True, eq=False)
class GammaCurve:
    """Mean balanced errors over the draws.

    The lowest point of `test_error` was found by looking at the test pictures, so it is no model's
    error. `auto_error` is: its γ was chosen inside each training set.
    """

    protocol: str  # a key of PROTOCOLS
    connectivity: int
    draws: int
    test_error: Floats  # (gammas,)
    test_sd: Floats  # over the draws
    leave_one_out_error: Floats
    auto_error: float
    auto_sd: float
    auto_gamma: float  # the median choice
    auto_against_plain: Difference | None  # against γ = 0; there once the last draw is in
    caption: str
    leave_one_out_caption: str
    optimistic: bool


@dataclass(frozen=True, eq=False)
class GammaStudy:
    gammas: tuple[float, ...]  # ascending, from 0
    curves: tuple[GammaCurve, ...]  # one for each protocol and stencil that has a result so far
    failures: dict[str, str]  # by protocol: why it has no curves, or lacks some draws
    caption: str
    is_complete: bool

    def table(self) -> Table:
        """A row for each curve and γ, and one for its automatic γ."""
        rows: list[tuple[Any, ...]] = []
        for curve in self.curves:
            which = curve.protocol, curve.connectivity, curve.draws
            columns = curve.test_error, curve.test_sd, curve.leave_one_out_error
            figures = np.column_stack([self.gammas, *columns]).tolist()
            rows += [(*which, *row, None, None, None, None) for row in figures]
            paired = curve.auto_against_plain
            change = (paired.value, *paired.interval) if paired else (None, None, None)
            auto = curve.auto_error, curve.auto_sd, None, curve.auto_gamma, *change
            rows.append((*which, "auto", *auto))
        header = (
            *("protocol", "connectivity", "draws", "gamma"),
            *("test_error", "test_sd", "leave_one_out_error"),
            *("median_gamma", "against_gamma_0", "against_low", "against_high"),
        )
        return Table(header, rows)


@dataclass(eq=False)
class _Protocol:
    """Draw from `split.train`, and test on those of `split.test` that were not drawn."""

    name: str
    samples: Samples
    split: Split


def gamma_study(
    data: Dataset,
    svm: SmoothSVM | None = None,
    conditions: Conditions = FIVE_EACH,
    draws: int = 100,
    gammas: Sequence[float] = STOPS,
    seed: int = 0,
    executor: Executor | None = None,
    *,
    protocols: Sequence[str] = tuple(PROTOCOLS),
    stencils: Sequence[int] = STENCILS,
) -> Generator[GammaStudy, None, None]:
    """Yield the mean curves of each protocol with each stencil, after each draw.

    svm : gives C, the features and the mask
    conditions : the draws are `conditions.draw` and those that follow it
    gammas : 0 is always among them, as the ordinary SVM is what smoothing is measured against
    seed : of the held-out groups, the noise and the shifts
    """
    REPEATS.check("draws", draws)
    check_has_classes(data)
    values = tuple(sorted({0.0, *as_gammas(gammas)}))
    data = data.with_images(degrade(data.images, conditions, seed, data.white))
    models = [clone(svm or SmoothSVM(), connectivity=each) for each in stencils]
    check_settings(models[0])
    possible, failures = _protocols(data, conditions, seed, protocols)
    pictures = possible[0].samples.prepared(models[:1]).pictures
    for protocol in possible:
        protocol.samples = replace(protocol.samples, pictures=pictures)
    pairs = [(protocol, model) for protocol in possible for model in models]
    growing = [_Curve(protocol, model.connectivity) for protocol, model in pairs]
    tasks = [
        partial(_run_draw, *pair, replace(conditions, draw=conditions.draw + draw), values)
        for draw in range(draws)
        for pair in pairs
    ]
    size = "all pictures" if conditions.per_class is None else f"up to {conditions.per_class}"
    setting = f"of {size} per class"
    if conditions.caption:
        setting += f", with {conditions.caption}"
    # Such small problems hold the GIL nearly all the time, so threads do not help.
    with closing(results_in_order(tasks, "Drawing training sets", executor, threads=1)) as results:
        for done in range(1, draws + 1):
            for curve in growing:
                if isinstance(result := next(results), Failure):
                    failures.setdefault(curve.protocol.name, result.reason)
                else:
                    curve.draws.append(result)
            curves = tuple(curve.averaged(final=done == draws) for curve in growing if curve.draws)
            caption = f"{done} of {draws} draws" if done < draws else counted(draws, "draw")
            yield GammaStudy(values, curves, dict(failures), f"{caption} {setting}", done == draws)


def _protocols(
    data: Dataset, conditions: Conditions, seed: int, wanted: Sequence[str]
) -> tuple[list[_Protocol], dict[str, str]]:
    """The wanted protocols that these pictures allow, and why not the others."""
    labelled, split = np.flatnonzero(data.person_labels != ""), hold_out(data, seed)
    protocols, failures = [], {}
    remaining = np.setdiff1d(labelled, draw_rows(data.labels, labelled, conditions))
    if len(np.unique(data.labels[remaining])) < len(data.person_classes):
        failures["paper"] = "A class has no pictures left to test on. Draw fewer per class."
    else:
        scheme = Scheme("remaining", caveats=(Caveat("shared_groups"),))
        scheme = scheme.with_caveats(*origin_caveats(data, labelled))
        everything = Split(labelled, labelled, scheme)
        protocols.append(_Protocol("paper", Samples.of(data, everything), everything))
    if len(split.test):
        protocols.append(_Protocol("grouped", Samples.of(data, split), split))
    else:
        failures["grouped"] = split.basis
    protocols = [each for each in protocols if each.name in wanted]
    failures = {name: reason for name, reason in failures.items() if name in wanted}
    if not protocols:
        raise InputError(" ".join(failures.values()))
    return protocols, failures


class _Draw(NamedTuple):
    test: Ints
    errors: Floats  # (gammas + 1,); the last is that of the automatic γ
    extra: Floats  # per test picture: 1 where only the automatic γ errs, -1 where only γ = 0 does
    leave_one_out: Floats  # (gammas,)
    leave_one_out_scheme: Scheme
    chosen: float


def _run_draw(
    protocol: _Protocol, svm: SmoothSVM, conditions: Conditions, gammas: tuple[float, ...]
) -> _Draw | Failure:
    samples = protocol.samples
    train = draw_rows(samples.codes, protocol.split.train, conditions)
    test = np.setdiff1d(protocol.split.test, train, assume_unique=True)
    pictures, labels, groups = samples.part(train)
    try:
        path = svm.gamma_path(pictures, labels, None if protocol.name == "paper" else groups)
        left_out, chosen = path.validate(gammas), path.choose()
        scores = path.scorer(samples.pictures[test])([*gammas, chosen])
    except InputError as error:
        return Failure.of(error)
    wrong = np.array([decide(each) != samples.codes[test] for each in scores], dtype=float)
    errors = wrong @ balanced_weights(samples.codes[test])
    return _Draw(test, errors, wrong[-1] - wrong[0], left_out.errors, left_out.scheme, chosen)


@dataclass
class _Curve:
    """The draws so far, of one protocol with one stencil."""

    protocol: _Protocol
    connectivity: int
    draws: list[_Draw] = field(default_factory=list)

    def averaged(self, final: bool) -> GammaCurve:
        protocol, split = self.protocol, self.protocol.split
        errors = np.array([draw.errors for draw in self.draws])
        mean, sd = errors.mean(axis=0), errors.std(axis=0, ddof=1 if len(errors) > 1 else 0)
        # Draws leave out their pictures in different ways, and the caption reports the worst.
        first = max(self.draws, key=lambda draw: draw.leave_one_out_scheme.optimistic)
        noun = "remaining picture" if protocol.name == "paper" else "held-out picture"
        tested = protocol.samples.describe(first.test, noun)
        return GammaCurve(
            protocol=protocol.name,
            connectivity=self.connectivity,
            draws=len(self.draws),
            test_error=mean[:-1],
            test_sd=sd[:-1],
            leave_one_out_error=np.mean([draw.leave_one_out for draw in self.draws], axis=0),
            auto_error=float(mean[-1]),
            auto_sd=float(sd[-1]),
            auto_gamma=float(np.median([draw.chosen for draw in self.draws])),
            auto_against_plain=self._auto_against_plain() if final else None,
            caption=f"{PROTOCOLS[protocol.name]}, tested on {tested}: {split.basis}",
            leave_one_out_caption=str(first.leave_one_out_scheme),
            optimistic=split.optimistic,
        )

    def _auto_against_plain(self) -> Difference:
        """Draws share their test pictures, so it is their groups that are resampled."""
        samples = self.protocol.samples
        tested = np.concatenate([draw.test for draw in self.draws])
        rows, index, times = np.unique(tested, return_inverse=True, return_counts=True)
        extra = np.bincount(index, np.concatenate([draw.extra for draw in self.draws])) / times
        weights = np.bincount(index, balanced_weights(samples.codes[tested])).astype(float)
        interval = difference_interval(extra, weights, numbered(samples.groups[rows]))
        return Difference(float(weights @ extra), interval)

"""Error against γ over many small training sets (the smoothing paper's Table 1 and Figure 4)."""

from collections.abc import Generator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from patchlens.core.data.dataset import Dataset
from patchlens.core.errors import InputError
from patchlens.core.evaluation.conditions import Conditions, degrade, draw_rows
from patchlens.core.evaluation.gamma_draws import PROTOCOLS, GammaCurve, Protocol, Tally, run_draw
from patchlens.core.evaluation.running import results_in_order
from patchlens.core.evaluation.splits import hold_out
from patchlens.core.evaluation.trials import Failure, Material, check_repeats, untrained
from patchlens.core.folds import Split
from patchlens.core.settings import check_settings
from patchlens.core.smoothing.gammas import STOPS, as_gammas
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.table import Table
from patchlens.core.text import counted

FIVE_EACH = Conditions(per_class=5)
STENCILS = (4, 8)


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
    check_repeats("draws", draws)
    if len(data.classes) < 2:
        raise InputError("An evaluation needs labelled pictures of at least two classes.")
    values = tuple(sorted({0.0, *as_gammas(gammas)}))
    data = data.with_images(degrade(data.images, conditions, seed, data.white))
    possible, failures = _protocols(data, conditions, seed, protocols)
    models = [untrained(svm or SmoothSVM(), connectivity=each) for each in stencils]
    check_settings(models[0])
    pairs = [(protocol, model) for protocol in possible for model in models]
    tallies = [Tally(protocol, model.connectivity) for protocol, model in pairs]
    tasks = [
        partial(run_draw, *pair, replace(conditions, draw=conditions.draw + draw), values)
        for draw in range(draws)
        for pair in pairs
    ]
    size = "all pictures" if conditions.per_class is None else f"up to {conditions.per_class}"
    setting = f"of {size} per class" + f", with {conditions.caption}" * bool(conditions.caption)
    # Such small problems hold the interpreter nearly all the time, so threads do not help.
    with closing(results_in_order(tasks, "Drawing training sets", executor, threads=1)) as results:
        for done in range(1, draws + 1):
            for tally in tallies:
                if isinstance(result := next(results), Failure):
                    failures.setdefault(tally.protocol.name, result.reason)
                else:
                    tally.draws.append(result)
            curves = tuple(tally.curve(final=done == draws) for tally in tallies if tally.draws)
            caption = f"{done} of {draws} draws" if done < draws else counted(draws, "draw")
            yield GammaStudy(values, curves, dict(failures), f"{caption} {setting}", done == draws)


def _protocols(
    data: Dataset, conditions: Conditions, seed: int, wanted: Sequence[str]
) -> tuple[list[Protocol], dict[str, str]]:
    """The wanted protocols that these pictures allow, and why not the others."""
    labelled, split = np.flatnonzero(data.labels != ""), hold_out(data, seed)
    protocols, failures = [], {}
    remaining = np.setdiff1d(labelled, draw_rows(data.labels, labelled, conditions))
    if len(np.unique(data.labels[remaining])) < len(data.classes):
        failures["paper"] = "A class has no pictures left to test on. Draw fewer per class."
    else:
        basis = "optimistic, because they may come from the groups that were trained on"
        everything = Split(labelled, labelled, basis, optimistic=True)
        protocols.append(Protocol("paper", Material.of(data, everything), everything))
    if len(split.test):
        protocols.append(Protocol("grouped", Material.of(data, split), split))
    else:
        failures["grouped"] = split.basis
    protocols = [each for each in protocols if each.name in wanted]
    failures = {name: reason for name, reason in failures.items() if name in wanted}
    if not protocols:
        raise InputError(" ".join(failures.values()))
    return protocols, failures

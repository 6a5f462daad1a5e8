"""One draw of the γ study, and the curve that many draws add up to."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Floats, Ints
from patchlens.core.classifier import decide
from patchlens.core.errors import InputError
from patchlens.core.evaluation.conditions import Conditions, draw_rows
from patchlens.core.evaluation.intervals import difference_interval
from patchlens.core.evaluation.measurement import Difference
from patchlens.core.evaluation.trials import Failure, Material
from patchlens.core.folds import Split, numbered
from patchlens.core.metrics import balanced_weights
from patchlens.core.smoothing.svm import SmoothSVM

PROTOCOLS = {"paper": "The paper's protocol", "grouped": "Grouped protocol"}


@dataclass(frozen=True, eq=False)
class Protocol:
    """Draw from `split.train`, and test on those of `split.test` that were not drawn."""

    name: str
    material: Material
    split: Split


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


class Draw(NamedTuple):
    test: Ints
    errors: Floats  # (gammas + 1,); the last is that of the automatic γ
    extra: Floats  # per test picture: 1 where only the automatic γ errs, -1 where only γ = 0 does
    leave_one_out: Floats  # (gammas,)
    leave_one_out_caption: str
    leave_one_out_optimistic: bool
    chosen: float


def run_draw(
    protocol: Protocol, svm: SmoothSVM, conditions: Conditions, gammas: tuple[float, ...]
) -> Draw | Failure:
    material = protocol.material
    train = draw_rows(material.codes, protocol.split.train, conditions)
    test = np.setdiff1d(protocol.split.test, train, assume_unique=True)
    pictures, labels, groups = material.part(train)
    try:
        path = svm.gamma_path(pictures, labels, None if protocol.name == "paper" else groups)
        left_out, chosen = path.validate(gammas), path.choose()
        scores = path.scorer(material.images[test])([*gammas, chosen])
    except InputError as error:
        return Failure.of(error)
    wrong = np.array([decide(each) != material.codes[test] for each in scores], dtype=float)
    return Draw(
        test,
        wrong @ balanced_weights(material.codes[test]),
        wrong[-1] - wrong[0],
        left_out.errors,
        left_out.description,
        left_out.optimistic,
        chosen,
    )


@dataclass
class Tally:
    """The draws so far, of one protocol with one stencil."""

    protocol: Protocol
    connectivity: int
    draws: list[Draw] = field(default_factory=list)

    def curve(self, final: bool) -> GammaCurve:
        protocol, split = self.protocol, self.protocol.split
        errors = np.array([draw.errors for draw in self.draws])
        mean, sd = errors.mean(axis=0), errors.std(axis=0, ddof=int(len(errors) > 1))
        # Draws leave out their pictures in different ways, and the caption must own to the worst.
        first = max(self.draws, key=lambda draw: draw.leave_one_out_optimistic)
        noun = "remaining picture" if protocol.name == "paper" else "held-out picture"
        tested = protocol.material.describe(first.test, noun)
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
            leave_one_out_caption=first.leave_one_out_caption,
            optimistic=split.optimistic,
        )

    def _auto_against_plain(self) -> Difference:
        """Draws share their test pictures, so it is their groups that are resampled."""
        material = self.protocol.material
        tested = np.concatenate([draw.test for draw in self.draws])
        rows, place, times = np.unique(tested, return_inverse=True, return_counts=True)
        extra = np.bincount(place, np.concatenate([draw.extra for draw in self.draws])) / times
        weights = np.bincount(place, balanced_weights(material.codes[tested])).astype(float)
        interval = difference_interval(extra, weights, numbered(material.groups[rows]))
        return Difference(float(weights @ extra), interval)

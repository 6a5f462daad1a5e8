"""One fit of two classes, on few pictures of many pixels, whose DCT would take most of the time.

A rough solve on the lowest frequencies shows which pictures are near the margin. Only those are
held: transformed and solved exactly. The others are scored as they are, and any that reaches the
margin joins in. The default C needs every picture's DCT, but a smaller C has the same optimum for
as long as no α fills its box.
"""

from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from patchlens.core.arrays import Bools, Floats
from patchlens.core.prepare.features import channels
from patchlens.core.progress import checkpoint
from patchlens.core.rare_classes import rarity_offsets
from patchlens.core.smoothing.alone import try_alone
from patchlens.core.smoothing.costs import Costs, spreads_of
from patchlens.core.smoothing.duals import ROUGH_NOISE, Duals, rounding_noise
from patchlens.core.smoothing.kernels import VALUES_AT_ONCE, combine, fill_gram, flat
from patchlens.core.smoothing.penalty import low_spectra, smoother, to_planes, to_spectra
from patchlens.core.smoothing.rule import Rule
from patchlens.core.smoothing.spectra import is_wide, precision

if TYPE_CHECKING:
    from patchlens.core.smoothing.svm import SmoothSVM

FEW_VALUES = 80_000  # are quicker to transform than to screen
LOW_SHARE = 0.2  # of the frequencies, down and across
SPARE = 8  # pictures that are held beyond those that seem to be needed
ROUNDS = 6
ALL_BUT_FULL = 0.99
DOUBT = 1e-5  # the error of a sum in single precision, as a share of the size of its terms


def solve_screened(blank: "SmoothSVM", gamma: float) -> Rule | None:
    """The optimum, or None where this shortcut does not suit the problem or cannot prove it."""
    training = blank.training_
    is_plain = blank.features != "edges" and not blank.focus and not blank.jitter
    fits = is_wide(training.pictures) and training.pictures.size <= VALUES_AT_ONCE
    if not (len(training.classes) == 2 and is_plain and fits):
        return None
    screen = _Screen(blank, gamma)
    return screen.solve() if screen.is_well_scaled and screen.begin() else None


class _Screen:
    """held : (N,), the pictures that are solved exactly
    state : (N,), as `Duals.state`: above 0 for support pictures, and from 1 on at a full box
    spread : (1, 1), the whitened pictures' variance once all are held, and no less before
    """

    def __init__(self, blank: "SmoothSVM", gamma: float) -> None:
        self._blank, self._gamma = blank, gamma
        self._smooth = smoother(blank.shape_, blank.connectivity, gamma)
        self._planes = channels(blank.training_.pictures, blank.features, blank.mask)
        pictures, count = flat(self._planes), len(self._planes)
        self._costs = Costs(blank.training_.codes, np.ones((1, count), bool), blank.C)
        with np.errstate(over="ignore", invalid="ignore"):
            mean = np.full(count, 1 / count, pictures.dtype) @ pictures
            self._energies = np.vecdot(pictures, pictures)
            energy, level = float(self._energies.sum()) / count, float(mean @ mean)
        self._mean = mean.reshape(self._planes.shape[1:])
        self._most_variance = (1 + 10 * DOUBT) * energy - level
        self.is_well_scaled = 1e-12 < 100 * DOUBT * energy < self._most_variance < 1e12
        self._held = np.full(count, pictures.size <= FEW_VALUES)
        self._state: Floats = np.zeros(count)
        self._spread: Floats = np.ones((1, 1))

    def begin(self) -> bool:
        """Solve roughly. False if the low frequencies tell too little, or the classes overlap."""
        if self._held.all():
            return True
        gains = self._smooth.gains
        height, width = (ceil(LOW_SHARE * length) for length in gains.shape)
        low = low_spectra(self._planes, (height, width))
        low -= low.mean(axis=0)
        variances, beyond = np.zeros(gains.shape), gains.copy()
        variances[:height, :width], beyond[:height, :width] = _variances(low), 0
        rest = self._most_variance - variances.sum()
        # At worst, all of the rest lies at the frequency that is smoothed least.
        variances.flat[beyond.argmax()] += rest
        self._spread = spreads_of(variances.reshape(1, -1), [self._smooth])
        whitened = flat(low * np.sqrt(gains[:height, :width] / self._spread, dtype=low.dtype))
        free = _facing_each_other(whitened[:, 1:], self._costs.signs[0])
        if free is None or 2 * rest * beyond.max() > self._spread.item():
            return False
        duals = Duals.of(self._costs.signs, self._costs.boxes(self._spread))
        duals = try_alone(whitened @ whitened.T, duals, free, ROUGH_NOISE)
        [self._state], [self._held] = duals.state(), duals.alpha != 0
        self._hold_more()
        return bool(duals.alpha.min() < 0 < duals.alpha.max())

    def solve(self) -> Rule | None:
        dtype = precision(self._blank)
        for _ in range(ROUNDS):
            checkpoint()
            spectra = to_spectra(np.subtract(self._planes[self._held], self._mean, dtype=dtype))
            duals = self._solve_held(spectra)
            if not duals.solved[0]:
                break
            coef = to_planes(self._smooth(combine(duals.alpha / self._spread, spectra)))
            if self._held.all() or self._spares_the_others(coef, duals):
                return self._rule(coef, duals)
            self._hold_more()
        return None

    def _solve_held(self, spectra: Floats) -> Duals:
        held, gram = self._held, np.empty((len(spectra), len(spectra)))
        fill_gram(gram, spectra, self._smooth)
        if held.all():
            self._spread = spreads_of(_variances(spectra).reshape(1, -1), [self._smooth])
        duals = Duals.of(self._costs.signs[:, held], self._costs.boxes(self._spread)[:, held])
        duals.alpha = duals.alpha_at(self._state[held])
        free = duals.inside(duals.alpha) if duals.alpha.any() else duals.sample()
        noise = rounding_noise(len(spectra), exact=spectra.dtype == np.float64)
        duals = try_alone(gram / self._spread, duals, free, noise)
        duals.solved = duals.optimal(noise)
        duals.centre_offsets(noise)
        return duals

    def _spares_the_others(self, coef: Floats, duals: Duals) -> bool:
        """Update the state, and say whether the optimum of the held pictures is that of all."""
        doubts = DOUBT * np.sqrt(self._energies * np.vdot(coef, coef))
        self._state = (1 + doubts - self._costs.signs[0] * self._scores(coef, duals)) / 2
        self._state[self._held] = duals.state()[0]
        return self._state[~self._held].max() < 0 and not self._needs_all()

    def _hold_more(self) -> None:
        count = np.count_nonzero(self._state > 0) * 5 // 4 + SPARE
        self._held |= self._needs_all() or self._state >= np.sort(self._state)[-count:][0]

    def _needs_all(self) -> bool:
        """For the default C itself, or for the range of offsets when none is on the margin."""
        full, support = (np.count_nonzero(self._state > least) for least in (ALL_BUT_FULL, 0))
        return bool(full and (self._blank.C is None or full == support))

    def _scores(self, coef: Floats, duals: Duals) -> Floats:
        weights = coef.ravel().astype(self._planes.dtype, copy=False)
        return flat(self._planes) @ weights - np.vdot(self._mean, weights) + duals.offset[0]

    def _rule(self, coef: Floats, duals: Duals) -> Rule:
        blank, alpha, [offset] = self._blank, np.zeros((1, len(self._held))), duals.offset
        alpha[:, self._held] = duals.alpha
        if blank.C is None:
            codes = blank.training_.codes
            offset = offset + rarity_offsets(codes, lambda: self._scores(coef, duals)[:, None])
        if blank.mask is not None:
            coef[..., blank.mask] = 0
        return Rule(self._gamma, coef.astype(float), self._mean.astype(float), offset, alpha, True)


def _variances(centred: Floats) -> Floats:
    """(H, W), over all channels."""
    return np.einsum("nchw,nchw->hw", centred, centred) / len(centred)


def _facing_each_other(centred: Floats, signs: Floats) -> Bools | None:
    """The pictures of each class that lie nearest the other class, unless a tenth overlap."""
    scores = centred @ (signs.astype(centred.dtype) @ centred)
    lower, upper = np.sort(scores[signs < 0]), np.sort(scores[signs > 0])
    if upper[len(upper) // 10] < lower[-1 - len(lower) // 10]:
        return None
    return np.where(signs > 0, scores <= upper[:SPARE][-1], scores >= lower[-SPARE:][0])

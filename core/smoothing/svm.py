"""A linear SVM whose discriminant image is smoothed by γ."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from patchlens.core.arrays import Floats, Ints
from patchlens.core.base.augmenting import AugmentingClassifier
from patchlens.core.base.batch import Batch, Images
from patchlens.core.base.classifier import learned
from patchlens.core.base.symmetry import SYMMETRY
from patchlens.core.base.threads import one_blas_thread
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.errors import InputError
from patchlens.core.features.registry import FEATURES, Features
from patchlens.core.settings import Setting
from patchlens.core.smoothing.gammas import GAMMA
from patchlens.core.smoothing.path import GammaPath
from patchlens.core.smoothing.solver.kernels import flat
from patchlens.core.smoothing.validation import Validation

COST = Setting(
    "Cost C",
    "The cost of a picture inside the margin. Auto follows the pictures' scale at each γ, and "
    "gives each class the same weight.",
    float,
    low=1e-12,
    high=1e12,
    words={"auto": None},
)
CONNECTIVITY = Setting(
    "Neighbours",
    "Whether a pixel is tied to its 4 nearest neighbours, or to the diagonal ones too.",
    words={"4": 4, "8": 8},
)
FOCUS = Setting(
    "Focus",
    "How much more a place counts where the classes differ than where their own pictures vary. "
    "Above 0, what differs between left and right also counts less, unless the classes need it.",
    float,
    high=4,
)
JITTER = Setting(
    "Jitter",
    "Also train on copies moved this many pixels up, down, left and right. It helps most with a "
    "few pictures of each of many classes, and takes five times the memory. On a network's "
    "features it counts squares.",
    int,
    high=64,
)


@dataclass(eq=False)
class SmoothSVM(AugmentingClassifier):
    """Minimises `aᵀ(I + γB)a + C Σ δⱼ` subject to `gⱼ(aᵀxⱼ + b) ≥ 1 − δⱼ` and `δⱼ ≥ 0`.

    This is the paper's eq. 4. `aᵀBa` sums the squared differences of neighbouring weights. With
    more than two classes, each is set against the rest.
    """

    gamma: float | str = GAMMA.field(1.0)
    C: float | None = COST.field(None)
    connectivity: int = CONNECTIVITY.field(4)
    features: Features = FEATURES.field("pixels")  # noqa: RUF009
    focus: float = FOCUS.field(0.0)
    jitter: int = JITTER.field(0)
    symmetry: str = SYMMETRY.field("none")

    coef_: Floats = learned()  # (outputs, C, H, W)
    intercept_: Floats = learned()  # (outputs,)
    mean_: Floats = learned()  # (C, H, W), of the training pictures' channels
    gamma_: float = learned()  # as used
    support_: tuple[Ints, ...] = learned()  # per output, rows of the training set
    converged_: bool = learned()
    gaps_: Floats | None = learned(None)  # (outputs, H, W), on embeddings; see `gaps`

    def gamma_path(
        self, images: Images, labels: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> GammaPath:
        """These pictures and settings, ready to be solved at any γ. `self` stays as it is."""
        # The path reads the pictures again later, so it needs a copy that cannot change.
        unfitted, training = replace(self), TrainingSet.of(images, labels, groups).copy()
        training = unfitted._begin(training)
        unfitted._keep_descriptors(training)
        return GammaPath(unfitted, training)

    def path(
        self,
        images: Images,
        labels: ArrayLike,
        gammas: ArrayLike,
        groups: ArrayLike | None = None,
    ) -> list["SmoothSVM"]:
        """A fitted model for each γ."""
        return self.gamma_path(images, labels, groups).solve(gammas)

    def leave_one_out(
        self,
        images: Images,
        labels: ArrayLike,
        gammas: ArrayLike,
        groups: ArrayLike | None = None,
    ) -> Validation:
        """The error at each γ on pictures, or whole groups, that are left out in turn."""
        return self.gamma_path(images, labels, groups).validate(gammas)

    def gaps(self, label: Any) -> Floats:
        """(h, w): what each cell of an embedding adds to the gap between the mean training score of
        `label` and that of the other classes, which count equally.
        """
        if self.gaps_ is None:
            raise InputError(f"An SVM on {self.extractor.title} keeps no gaps. Read its coef_.")
        return np.asarray(self.gaps_[self.output_for(label)[0]])

    def operations(self) -> int:
        """Additions and multiplications for one picture, once it has its channels."""
        masked = self.extractor.mask_on_grid(self.mask)
        weights = self.coef_ if masked is None else self.coef_[..., ~masked]
        return 2 * weights.size

    @property
    def _reads_features_once(self) -> bool:
        refits_folds = self.focus or self.jitter or self.symmetry != "none"
        return not (refits_folds or self.extractor.is_embedding)

    def _fit(self, training: TrainingSet) -> None:
        self._fit_by_path(training)

    def _fit_and_calibrate(self, training: TrainingSet) -> None:
        path = self._fit_by_path(training)
        self.calibration_ = path.calibration(self.gamma_)

    @one_blas_thread()
    def _fit_by_path(self, training: TrainingSet) -> GammaPath:
        path = GammaPath(copy(self), training)
        [model] = path.solve(path.choose() if self.gamma == "auto" else self.gamma)
        vars(self).update(vars(model), gamma=self.gamma)
        path.check_not_swamped(self)
        return path

    def _scores(self, pictures: Batch) -> Floats:
        return flat(self._maps(pictures)) @ flat(self.coef_).T + self.intercept_

    def _evidence(self, picture: Batch, output: int) -> tuple[Floats, float]:
        weights, differences = self.coef_[output], self._maps(picture)[0] - self.mean_
        evidence = np.einsum("chw,chw->hw", weights, differences).astype(np.float64)
        base = float(self.intercept_[output] + np.vdot(weights, self.mean_))
        by_cell = self.extractor.to_pixels(evidence, self.shape_, self.mask)
        return by_cell + self.extractor.within_cells(weights, picture, self.mask), base

    def _maps(self, pictures: Batch) -> Floats:
        return self.extractor.maps(pictures, self.mask)

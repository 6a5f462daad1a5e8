"""Every method by its name. Commands, forms, model files and the comparison all read this."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from patchlens.core.automatic.classifier import AutoClassifier
from patchlens.core.base.classifier import Classifier
from patchlens.core.baselines.adaboost import HaarAdaBoost
from patchlens.core.baselines.crosscorr import CrossCorrelation
from patchlens.core.baselines.pca import PCAFisher
from patchlens.core.baselines.probe import LinearProbe, MaxPoolProbe, PoolingProbe
from patchlens.core.errors import InputError
from patchlens.core.settings import Setting, check_settings, declared
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.similarity.one_class.classifier import OneClassSimilarity
from patchlens.core.smoothing.svm import SmoothSVM


@dataclass(frozen=True, eq=False)
class Method:
    name: str  # as it is typed
    title: str
    help: str
    estimator: type[Classifier]
    preset: Mapping[str, Any] = field(default_factory=dict)  # what makes it this method

    @property
    def settings(self) -> dict[str, Setting]:
        """Those that a person may change."""
        every = declared(self.estimator)
        return {name: setting for name, setting in every.items() if name not in self.preset}

    @property
    def is_pretrained(self) -> bool:
        """Whether it needs the network's weights by default, and so runs only when it is named."""
        return self.build().extractor.is_embedding

    def build(self, **settings: Any) -> Classifier:
        """An untrained estimator."""
        if fixed := [name for name in self.preset if name in settings]:
            value = self.preset[fixed[0]]
            raise InputError(
                f"{self.name} always has {fixed[0]} = {value}. Leave that setting out."
            )
        model = self.estimator().set_params(**self.preset, **settings)
        check_settings(model)
        return model


def _by_name(*methods: Method) -> dict[str, Method]:
    return {method.name: method for method in methods}


# Those that tell any classes apart, from examples of each.
CLASSIFIERS = _by_name(
    Method("similarity", "Trainable similarity", "Matches learned regions.", TrainableSimilarity),
    Method("smooth", "Smoothed SVM", "An SVM whose weights are smoothed by γ.", SmoothSVM),
    Method("auto", "Automatic", "Chooses its features and settings by itself.", AutoClassifier),
    Method("svm", "Ordinary SVM", "A linear SVM with no smoothing.", SmoothSVM, {"gamma": 0.0}),
    Method("crosscorr", "Cross-correlation", "Matches whole prototypes.", CrossCorrelation),
    Method("pca", "PCA and Fisher", "Fisher's discriminant on principal components.", PCAFisher),
    Method("adaboost", "AdaBoost", "Boosted thresholds on Haar features.", HaarAdaBoost),
    Method("probe", "Linear probe", "An SVM on the network's average features.", LinearProbe),
    Method("maxpool", "Max-pooling probe", "Finds a small thing anywhere.", MaxPoolProbe),
    Method("pooling", "Pooling probe", "Pools the network's features in four ways.", PoolingProbe),
)
ANOMALY = "anomaly"
METHODS = CLASSIFIERS | _by_name(
    Method(ANOMALY, "Anomaly detection", "Learns from good parts alone.", OneClassSimilarity)
)


def paper_methods(**shared: Any) -> dict[str, Classifier]:
    """The six curves of Paclík et al.'s Figure 2. Each takes those of `shared` that it has."""
    methods: dict[str, Classifier] = {
        "TrSim1": TrainableSimilarity(n_prototypes=1),
        "TrSim10": TrainableSimilarity(n_prototypes=10),
        "CrossCorr10": CrossCorrelation(n_prototypes=10),
        "PCA": PCAFisher(variance=0.99),
        "AdaBoost": HaarAdaBoost(rounds=500),
        "AdaBoost50": HaarAdaBoost(rounds=50),
    }
    if unknown := shared.keys() - {name for each in methods.values() for name in each.get_params()}:
        raise InputError(f"None of the paper's methods has the setting {min(unknown)!r}.")
    for method in methods.values():
        method.set_params(**{name: shared[name] for name in shared.keys() & method.get_params()})
    return methods

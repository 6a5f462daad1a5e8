"""Numbers in, numbers out: no Qt, no plotting, no printing."""

from patchlens.core.automatic.classifier import AutoClassifier
from patchlens.core.data.dataset import Dataset
from patchlens.core.data.loading import load_dataset
from patchlens.core.decisions.model import Model, detector_of
from patchlens.core.errors import InputError
from patchlens.core.evaluation.promise import Promise
from patchlens.core.labelling.learner import ActiveLearner
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.similarity.one_class.classifier import OneClassSimilarity
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.storage.models import load_model, save_model

__all__ = [
    "ActiveLearner",
    "AutoClassifier",
    "Dataset",
    "InputError",
    "Model",
    "OneClassSimilarity",
    "Promise",
    "SmoothSVM",
    "TrainableSimilarity",
    "detector_of",
    "load_dataset",
    "load_model",
    "save_model",
]

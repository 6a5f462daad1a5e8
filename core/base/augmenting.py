"""What the methods with a `symmetry` setting share."""

from dataclasses import replace

from patchlens.core.base.network_classifier import NetworkClassifier
from patchlens.core.base.training_set import TrainingSet


class AugmentingClassifier(NetworkClassifier):
    """Its `_fit` gets a training set with the copies that `symmetry` asks for."""

    symmetry: str

    def _begin(self, training: TrainingSet) -> TrainingSet:
        training = super()._begin(training)
        # A fold brings its share of the whole set's copies, so that it takes no further passes.
        if training.copies is None or self.symmetry == "none":
            training = training.with_copies(self.symmetry, self.mask)
        if training.copies is None:
            return training
        pictures = self.extractor.prepared(training.copies.pictures, self.mask)
        return replace(training, copies=replace(training.copies, pictures=pictures))

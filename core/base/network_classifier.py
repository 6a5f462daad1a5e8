"""What the classifiers that can train on the pretrained network share."""

from dataclasses import dataclass, replace

from patchlens.core.base.classifier import Classifier
from patchlens.core.features.extractor import Extractor
from patchlens.core.features.network.extractor import Network
from patchlens.core.settings import YES_OR_NO, Setting

MERGE_TOKENS = Setting(
    "Merge tokens",
    "Let similar patches share a token in the network's last blocks, which saves a sixth of "
    "its time.",
    words=YES_OR_NO,
)


@dataclass(eq=False, kw_only=True)
class NetworkClassifier(Classifier):
    """The setting counts in training. A trained model has its network's specification."""

    merge_tokens: bool = MERGE_TOKENS.field(True)

    @property
    def extractor(self) -> Extractor:
        extractor = super().extractor
        if not isinstance(extractor, Network) or extractor.specification or self.merge_tokens:
            return extractor
        return replace(extractor, specification=replace(extractor.specified, merged=0))

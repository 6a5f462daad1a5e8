"""Every kind of feature by its name. Estimators, flags and the window's buttons read this."""

from patchlens.core.features.backbone import Backbone, Function
from patchlens.core.features.edges import Edges
from patchlens.core.features.extractor import Extractor
from patchlens.core.features.network.extractor import Network
from patchlens.core.features.pixels import PIXELS, Colour
from patchlens.core.settings import Setting, words

EXTRACTORS: dict[str, Extractor] = {
    "pixels": PIXELS,
    "color": Colour(),
    "edges": Edges(),
    "dinov2": Network(),
}

Features = str | Function
FEATURES = Setting(
    "Features",
    f"What the method sees: {', '.join(each.title for each in EXTRACTORS.values())}.",
    words=words(*EXTRACTORS),
    takes_callable=True,
)


def extractor_for(features: Features) -> Extractor:
    """The extractor that a value of FEATURES stands for."""
    return Backbone(features) if callable(features) else EXTRACTORS[features]


def network() -> Network:
    """The pretrained network. Its `checkpoint` finds, downloads or installs the weights."""
    extractor = EXTRACTORS["dinov2"]
    assert isinstance(extractor, Network)
    return extractor

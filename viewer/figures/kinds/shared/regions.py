"""What the figures of a trained similarity share."""

from patchlens.core.settings import Setting
from patchlens.core.study.regions import Regions, train_regions
from patchlens.core.study.study import Study
from patchlens.core.text import counted
from patchlens.viewer.figures.views.pictures import error_caption, settings_caption

PROTOTYPE = Setting(
    "Prototype",
    "Which prototype to show, counted through all the classes in turn.",
    int,
    1,
    words={"auto": None},
)


def compute_regions(study: Study, _: object) -> Regions:
    return train_regions(study)


def regions_note(regions: Regions) -> str:
    model, study = regions.model, regions.study
    trained = counted(len(study.split.train), "picture")
    settings = settings_caption(model, ("features", "region_size"))
    outcome = error_caption(study, regions.measurement)
    return f"{study.caption}. Trained on {trained} ({settings}). {outcome}"

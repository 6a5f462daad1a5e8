"""The window's pages, in the order of their tabs."""

import gc
from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from typing import NamedTuple

from patchlens.core.methods import ANOMALY, METHODS
from patchlens.core.results.assessment import Assessment
from patchlens.viewer.window.current import PAGE_OF
from patchlens.viewer.window.page import Page
from patchlens.viewer.window.session import Session


class PageEntry(NamedTuple):
    folder: str
    tip: str
    needs_data: bool = False


PAGES = {
    "Data": PageEntry(
        "data", "The pictures, their labels and groups, and what was left out.", True
    ),
    "Regions": PageEntry("regions", "The prototypes, and the regions that tell classes apart."),
    "Smoothing": PageEntry("smoothing", "The SVM's discriminant image as γ smooths it."),
    "Compare": PageEntry("compare", "Every method's error on the same held-out pictures.", True),
    "Predict": PageEntry("predict", "Classify new pictures with the current model."),
}
FIRST_PAGE = "Regions"
GOOD_PARTS = "Good parts"  # stands behind the tab Regions while the method is anomaly
HOME_OF = PAGE_OF | {ANOMALY: "Regions"}  # the page that shows each method


def home_page(assessment: Assessment) -> str:
    """The page that best shows what a model has learned."""
    pages = {METHODS[name].estimator: page for name, page in HOME_OF.items()}
    kinds = (type(estimator) for estimator, _ in assessment.members)
    return next((pages[kind] for kind in kinds if kind in pages), "Predict")


def page_class(title: str) -> Callable[[Session], Page]:
    if title == GOOD_PARTS:
        return resolve_name("patchlens.viewer.window.regions.good_parts:GoodPartsPage")
    return resolve_name(f"patchlens.viewer.window.{PAGES[title].folder}.page:{title}Page")


@cache
def import_pages() -> None:
    """Done on a worker while the window first paints, so that no page stalls it later."""
    for title in *PAGES, GOOD_PARTS:
        page_class(title)
    # A full collection stops every thread, and would spend most of its time on these modules.
    gc.freeze()

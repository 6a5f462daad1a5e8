"""The window's pages, in the order of their tabs."""

import gc
from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from typing import NamedTuple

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

"""A figure that a page offers for export."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from patchlens.core.decisions.model import Model
from patchlens.core.results.assessment import Assessment
from patchlens.core.results.deciding import Case
from patchlens.core.results.parts import Parts
from patchlens.core.results.regions import Regions
from patchlens.viewer.figures.kind import Subject


@dataclass(frozen=True, eq=False)
class Offer:
    kind: str
    choices: Mapping[str, Any] = field(default_factory=dict)  # what is selected on the page
    result: Any = None  # the finished result on the page, which spares computing it again

    @property
    def subject(self) -> Subject | None:
        """What the result is of, where it says so itself. Otherwise it is of the window's study."""
        match self.result:
            case Regions(assessment=shown):
                # A study gives the same similarity again, which a recipe can then name.
                is_own = shown.method == "similarity" and not shown.origin
                return shown.study if is_own and shown.study else shown
            case Parts(assessment=shown):
                return shown.study.whole if shown.study and not shown.origin else shown
            case (Assessment(), Assessment() as shown) | (Assessment() as shown):
                return shown
            case (Model() as model) | Case(model=model, row=None):
                return Assessment(model)
            case Case(model=model, study=study):
                return Assessment(model, study)
        return None

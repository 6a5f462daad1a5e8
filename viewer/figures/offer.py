"""A figure that a page offers for export."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False)
class Offer:
    kind: str
    choices: Mapping[str, Any] = field(default_factory=dict)  # what is selected on the page
    result: Any = None  # the finished result on the page, which spares computing it again

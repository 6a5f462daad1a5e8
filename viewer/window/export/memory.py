"""What the person has set in the export dialog, which is remembered for the next time."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from PyQt6.QtCore import QSettings

from patchlens.core.storage.codec import Scalar, from_json, to_json
from patchlens.viewer.figures.layout import Layout

KEY = "export/choices"


@dataclass(frozen=True)
class Edits:
    """The edits of one kind of figure. Those of a panel that it does not have are ignored."""

    choices: Mapping[str, Scalar] = field(default_factory=dict)
    hidden: tuple[str, ...] = ()
    title: str = ""
    panel_titles: Mapping[str, str] = field(default_factory=dict)
    x_limits: Mapping[str, str] = field(default_factory=dict)
    y_limits: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Memory:
    """The layout and format hold for every figure; the rest only for those of `source`."""

    layout: Layout = field(default_factory=Layout)
    form: str = "pdf"
    source: str = ""
    class_names: Mapping[str, str] = field(default_factory=dict)
    edits: Mapping[str, Edits] = field(default_factory=dict)

    def remember(self) -> None:
        # A height suits one figure only.
        lasting = replace(self, layout=replace(self.layout, height_mm=None))
        QSettings().setValue(KEY, json.dumps(to_json(lasting)))


def recall(source: str) -> Memory:
    memory = Memory()
    with suppress(ValueError):
        memory = from_json(Memory, json.loads(QSettings().value(KEY, "{}", str)))
    return memory if memory.source == source else Memory(memory.layout, memory.form, source)

"""What the export dialog asks of its worker thread. matplotlib is first imported here."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps
from PyQt6.QtGui import QImage

from patchlens.core.storage.tables import write_table
from patchlens.viewer.figures.chart import Chart
from patchlens.viewer.figures.choices import classes_named, list_text
from patchlens.viewer.figures.colours import Bytes
from patchlens.viewer.figures.layout import PRINT_DPI, SCREEN_DPI, Layout
from patchlens.viewer.figures.numbers import arrays_of, table_of
from patchlens.viewer.figures.panel import stretched
from patchlens.viewer.figures.tables import TABLE_WRITERS
from patchlens.viewer.figures.topics.regions import by_class, prototype_name, prototype_panel
from patchlens.viewer.figures.writing import DRAWN, Draft
from patchlens.viewer.window.export.lists import ICON_SIDE
from patchlens.viewer.window.export.memory import Edits, Memory
from patchlens.viewer.window.widgets.painting import to_image

MOST_ICONS = 600
MOST_LINES = 200  # of numbers in a preview
MOST_DOTS = 4_000_000  # of a preview, before it is shrunk to the screen


class Request(NamedTuple):
    draft: Draft
    choices: Any
    edits: Edits
    memory: Memory
    form: str

    def layout(self) -> Layout:
        """With those of the person's edits that apply to the figure. Slow, the first time."""
        parts, edits = self.draft.sheet(self.choices).parts, self.edits
        charts = [name for name, part in parts.items() if isinstance(part, Chart)]
        shown = [name for name in parts if name not in edits.hidden]

        def typed(texts: Mapping[str, str], names: Iterable[str]) -> str:
            return list_text(f"{name}={texts[name]}" for name in names if texts.get(name))

        return replace(
            self.memory.layout,
            panels=list_text(shown) if len(shown) < len(parts) else "",
            title=edits.title,
            panel_titles=typed(edits.panel_titles, parts),
            class_names=typed(self.memory.class_names, self.draft.classes),
            x_limits=typed(edits.x_limits, charts),
            y_limits=typed(edits.y_limits, charts),
        )


class Contents(NamedTuple):
    """What there is to choose from in a figure.

    titles : of its panels, by name
    prototypes : their names by their numbers, with an icon for each unless they are very many
    """

    titles: Mapping[str, str] = {}
    charts: Sequence[str] = ()
    prototypes: Mapping[str, str] = {}
    icons: Sequence[QImage] = ()
    prototype_count: int = 0  # with those of the classes that are not shown


class Shown(NamedTuple):
    """A picture, the bytes of a GIF, or text."""

    content: QImage | bytes | str
    summary: str


def previews(request: Request, width: int) -> Iterator[Contents | Shown]:
    """What would be written, at most `width` dots wide. An animation's first frame comes early."""
    yield _contents(request)
    draft, choices, layout, form = request.draft, request.choices, request.layout(), request.form
    if form not in DRAWN:
        yield _numbers(request)
        return
    from patchlens.viewer.figures.drawing import rendering

    sheets = draft.frames(choices, layout) if form == "gif" else [draft.sheet(choices, layout)]
    with rendering.drawn(rendering.page_of(sheets[0], layout)) as figure:
        wide, high = figure.get_size_inches().tolist()
        summary = f"{wide * 25.4:.0f} × {high * 25.4:.0f} mm"
        dpi = min(2 * width / wide, (MOST_DOTS / wide / high) ** 0.5)
        if form in ("png", "gif"):
            written = layout.dpi or (SCREEN_DPI if form == "gif" else PRINT_DPI)
            across, down = rendering.dots_of(figure, written, len(sheets))
            summary += f", {across:,} × {down:,} dots at {written} dpi"
            dpi = min(dpi, written)
        summary += f", {len(sheets)} frames. " if form == "gif" else ". "
        summary += rendering.remarks(figure, layout)
        picture = rendering.bitmap(figure, dpi)
    picture.thumbnail((width, picture.height), Image.Resampling.LANCZOS)
    yield Shown(to_image(np.asarray(picture)), summary)
    if form == "gif":
        yield Shown(rendering.animation(sheets, layout), summary)


def write(request: Request, path: Path) -> str:
    return request.draft.write(path, request.choices, request.layout())


def for_clipboard(request: Request) -> QImage | str:
    """The figure as a bitmap, or its numbers as text."""
    draft, choices, layout, form = request.draft, request.choices, request.layout(), request.form
    if form in TABLE_WRITERS:
        return draft.table_text(choices, layout, form)
    if form not in DRAWN:
        write_table(text := io.StringIO(), *table_of(draft.numbers(choices, layout)))
        return text.getvalue()
    from patchlens.viewer.figures.drawing import rendering

    dpi = layout.dpi or PRINT_DPI
    sheet = draft.frames(choices, layout)[0] if form == "gif" else draft.sheet(choices, layout)
    with rendering.drawn(rendering.page_of(sheet, layout)) as figure:
        image = to_image(np.asarray(rendering.bitmap(figure, dpi)))
    image.setDotsPerMeterX(round(dpi / 0.0254))
    image.setDotsPerMeterY(round(dpi / 0.0254))
    return image


def _contents(request: Request) -> Contents:
    draft, choices = request.draft, request.choices
    parts, result = draft.sheet(choices).parts, draft.result(choices)
    titles = {name: part.title or name for name, part in parts.items()}
    contents = Contents(titles, [name for name in parts if isinstance(parts[name], Chart)])
    if not {"picked", "prototype"} & vars(choices).keys():
        return contents
    estimator = result.estimator
    labels = classes_named(getattr(choices, "classes", ""), draft.classes)
    own = estimator.classes_[estimator.prototype_codes_]
    shown = [index for index in by_class(estimator)[0] if str(own[index]) in labels]
    panels = (prototype_panel(estimator, index) for index in shown if len(shown) <= MOST_ICONS)
    return contents._replace(
        prototypes={str(index + 1): prototype_name(estimator, index) for index in shown},
        icons=[_icon(stretched(panel.pixels)) for panel in panels],
        prototype_count=len(own),
    )


def _icon(pixels: Bytes) -> QImage:
    icon = ImageOps.contain(Image.fromarray(pixels), (2 * ICON_SIDE, 2 * ICON_SIDE))
    return to_image(np.asarray(icon))


def _numbers(request: Request) -> Shown:
    draft, choices, layout, form = request.draft, request.choices, request.layout(), request.form
    if form in TABLE_WRITERS:
        return Shown(draft.table_text(choices, layout, form), "The whole table.")
    sheet = draft.numbers(choices, layout)
    if form == "npz":
        arrays = arrays_of(sheet)
        lines = (f"{name}  {array.shape}" for name, array in islice(arrays.items(), MOST_LINES))
        return Shown("\n".join(lines), f"{len(arrays):,} arrays, by name and shape.")
    header, rows = table_of(sheet)
    write_table(text := io.StringIO(), header, islice(rows, MOST_LINES))
    return Shown(text.getvalue(), f"The table's beginning, up to {MOST_LINES} rows.")

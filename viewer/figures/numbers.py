"""The numbers behind a sheet, as a table and as named arrays."""

from collections import Counter
from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np

from patchlens.core.progress import track
from patchlens.viewer.figures.chart import Chart, Numbers, Series
from patchlens.viewer.figures.editing import panels_in
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.sheet import Gallery, Matrix, Sheet

HEADER = ("part", "series", "x", "y", "value", "low", "high", "width", "height")


def table_of(sheet: Sheet) -> tuple[tuple[str, ...], Iterator[tuple[Any, ...]]]:
    """The sheet's own table, or else a row for each point, pixel and rectangle."""
    if sheet.table:
        return sheet.table.header, track(sheet.table.rows, "Writing the numbers")
    rows = ((name, *row) for name, part in _named_parts(sheet) for row in _rows(part))
    whole = (row + (None,) * (len(HEADER) - len(row)) for row in rows)
    return HEADER, track(whole, "Writing the numbers")


def arrays_of(sheet: Sheet) -> dict[str, Numbers]:
    """Arrays named `table/COLUMN` and `PART/...`. None of them needs pickle."""
    arrays = {}
    if sheet.table:
        for index, name in enumerate(sheet.table.header):
            column = [row[index] for row in sheet.table.rows]
            gap = "" if any(isinstance(cell, str) for cell in column) else np.nan
            arrays[f"table/{name}"] = np.array([gap if cell is None else cell for cell in column])
    for name, part in _named_parts(sheet):
        arrays |= {f"{_key(name)}/{what}": np.asarray(array) for what, array in _arrays(part)}
    return arrays


def _key(name: str) -> str:
    """Keys are the names of files inside a zip, so a class's name must not make a path of one."""
    plain = "".join(each if each.isprintable() and each not in "/\\" else "_" for each in name)
    return plain.replace("..", "__")


def _distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[_key(name)] += 1
        numbered.append(name if seen[_key(name)] == 1 else f"{name} ({seen[_key(name)]})")
    return numbered


def _named_parts(sheet: Sheet) -> Iterator[tuple[str, Panel | Chart | Matrix]]:
    found: list[Panel | Chart | Matrix] = []
    for part in sheet.parts.values():
        found += [*panels_in(part), *part.undrawn] if isinstance(part, Gallery) else [part]
    return zip(_distinct([part.key or "part" for part in found]), found, strict=True)


def _named_series(chart: Chart) -> Iterator[tuple[str, Series]]:
    names = _distinct([series.key or "series" for series in chart.series])
    return zip(names, chart.series, strict=True)


def _rows(part: Panel | Chart | Matrix) -> Iterator[tuple[Any, ...]]:
    if isinstance(part, Matrix):
        for (row, col), count in np.ndenumerate(part.counts):
            yield "count", part.names[col], part.names[row], count.item()
    elif isinstance(part, Panel):
        for each in part.outlines:
            yield "rectangle", each.col, each.row, each.text, None, None, each.width, each.height
        planes = () if part.values is None else part.values.reshape(-1, *part.values.shape[-2:])
        for channel, plane in enumerate(planes, 1):
            name = f"channel {channel}" if len(planes) > 1 else "pixel"
            for (row, col), value in np.ndenumerate(plane):
                yield name, col, row, value
    else:
        for name, series in _named_series(part):
            x = (series.x[1:] + series.x[:-1]) / 2 if series.style == "histogram" else series.x
            yield from zip(
                repeat(name), x, series.y, repeat(None), *(series.band or series.interval or ())
            )


def _arrays(part: Panel | Chart | Matrix) -> Iterator[tuple[str, Any]]:
    if isinstance(part, Matrix):
        yield from (("names", part.names), ("counts", part.counts))
    elif isinstance(part, Panel):
        if part.values is not None:
            yield "values", part.values
        if part.outlines:
            yield "rectangles", [outline[:4] for outline in part.outlines]
    else:
        for name, series in _named_series(part):
            columns = zip(
                ("x", "y", "low", "high"),
                (series.x, series.y, *(series.band or series.interval or ())),
                strict=False,
            )
            yield from ((f"{_key(name)}/{what}", array) for what, array in columns)

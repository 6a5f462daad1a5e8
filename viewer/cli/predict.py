"""`patchlens predict`: a saved model decides on pictures, in constant memory."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain, islice
from pathlib import Path

from patchlens.core.data.options import PIXEL_OPTIONS, Reading
from patchlens.core.data.preview import by_cause
from patchlens.core.decisions.deciding import (
    COLUMNS,
    PEAK_COLUMNS,
    Decision,
    DecisionBatch,
    columns_of,
    decide_sources,
    table_rows,
)
from patchlens.core.decisions.model import Rejection
from patchlens.core.decisions.run_summary import RunSummary
from patchlens.core.errors import InputError
from patchlens.core.progress import listening
from patchlens.core.settings import declared
from patchlens.core.storage.destination import check_destination
from patchlens.core.storage.models import load_model
from patchlens.core.storage.tables import save_table, write_table
from patchlens.core.text import counted
from patchlens.viewer.cli import arguments as shared
from patchlens.viewer.cli.console import note
from patchlens.viewer.figures.heat import MapWriter

CHOOSING = ("table", "picture_array", "drawn_on", "extras", "include", "exclude", "encoding")
READING = {name: declared(Reading)[name] for name in (*PIXEL_OPTIONS, *CHOOSING)}


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "patchlens predict MODEL INPUT... [-o CSV] [--maps FOLDER] [options]"
    parser.add_argument("model", type=Path, metavar="MODEL", help="A model file (.plm).")
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="Anything that train reads as a source."
    )
    shared.add_output(
        parser,
        "CSV",
        f"Where to write the columns {', '.join(COLUMNS)}; by default, standard output. "
        f"A model of the method anomaly adds {' and '.join(PEAK_COLUMNS)}.",
        required=False,
    )
    parser.add_argument(
        "--maps",
        type=Path,
        metavar="FOLDER",
        help="Where to write each picture with its heat map, for a model of the method anomaly.",
    )
    shared.add_settings(parser, "unfamiliar pictures (by default, as saved)", declared(Rejection))
    shared.add_settings(parser, "how INPUT is read (by default, as in training)", READING)


def run(arguments: Namespace) -> None:
    model, output = load_model(arguments.model), arguments.output
    if output:
        reading = Reading(**shared.given(arguments, READING))
        check_destination(output, [arguments.model, *arguments.inputs], reading)
    elif sys.stdout is None:
        raise InputError("There is no standard output for the table. Name a file with -o.")
    reject = shared.with_given(model.rejection, arguments).reject
    options, summary = shared.given(arguments, ["share", *READING]), RunSummary(model)
    maps = MapWriter(model, arguments.maps, arguments.inputs) if arguments.maps else None
    decisions = _noted(decide_sources(model, arguments.inputs, **options), summary, maps)
    # A progress bar would be drawn among the rows.
    with listening(lambda _: None) if not output and sys.stdout.isatty() else nullcontext():
        if not (first := list(islice(decisions, 1))):
            raise InputError("None of the pictures could be read. Check INPUT.")
        rows = table_rows(chain(first, decisions), reject, model.defect)
        if output:
            save_table(output, columns_of(model), rows)
        else:
            write_table(sys.stdout, columns_of(model), rows)
            sys.stdout.flush()
    for caution in summary.cautions():
        note(caution)
    skipped = f"; {counted(summary.skipped, 'file')} skipped" if summary.skipped else ""
    flagged = f"{summary.unfamiliar:,} {'unfamiliar and rejected' if reject else 'unfamiliar'}"
    if model.defect:
        flagged = (
            f"{summary.defects:,} taken for {model.defect!r}, {summary.unfamiliar:,} unfamiliar"
        )
    note(f"{counted(summary.pictures, 'picture')}, {flagged}{skipped}.")


def _noted(
    batches: Iterable[DecisionBatch], summary: RunSummary, maps: MapWriter | None
) -> Iterator[Decision]:
    """The decisions, with a note on what is skipped or badly aligned."""
    for batch in batches:
        summary.add(batch)
        if maps:
            maps.write(batch)
        for name, reason in by_cause(batch.skipped):
            note(f"Skipped {name}: {reason}")
        for each in batch.decisions:
            if each.is_poor_match:
                note(f"Poor match in {each.name}: marked unfamiliar.")
        yield from batch.decisions

"""What the rows of one table say about pictures."""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import compress, pairwise, repeat
from typing import NamedTuple

from patchlens.core.data import vocabulary
from patchlens.core.data.dataset import MODEL_LABELLED, ORIGIN_COLUMN, QUESTION
from patchlens.core.data.entries import Entry, Listing
from patchlens.core.data.folders.own_files import is_result_table
from patchlens.core.data.folders.tree import PAGE_OR_BOX, folder_of
from patchlens.core.data.options import Reading
from patchlens.core.data.tables.boxes import box_columns
from patchlens.core.data.tables.finder import Finder, told_apart
from patchlens.core.data.tables.parsing import NUMBER, UNNAMED, Row, SourceTable
from patchlens.core.data.tables.text_files import encoding_question
from patchlens.core.data.vocabulary import (
    best_named,
    folded,
    plain,
    split_of,
    usual_spellings,
)
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.prepare.box import Box
from patchlens.core.progress import track
from patchlens.core.text import Reason, cause_of, some_of

WHOLE = re.compile(r"-?\d+(\.0+)?")
NO_VALUE = {"", "n/a", "#n/a", "nan", "null", "<na>", "?", "#div/0!", "#ref!", "#value!"}
NO = NO_VALUE | {"0", "0.0", "no", "n", "false", "f", "nein", "falsch", "non", "faux", "-"}
MOST_CLASSES, MOST_NUMBERED = 50, 10  # in a column that is offered as the labels
MODEL_COLUMNS = ("suggestion", "gets")  # of `patchlens labels`, and of the figure mistakes
SIZE = re.compile(r"width|height|depth|size|^[wh]$")


def is_no_value(cell: str) -> bool:
    return cell == "NA" or cell.casefold() in NO_VALUE  # Na is sodium


def cell_values(column: list[str]) -> list[str]:
    """The cells, with "" for a missing value."""
    cells = ["" if is_no_value(cell) else cell for cell in column]
    # A column of whole numbers with a gap in it is often saved as 1.0, 2.0 and so on.
    if all(WHOLE.fullmatch(cell) for cell in set(cells) if cell):
        return [folded(cell).partition(".")[0] for cell in cells]
    return cells


class Record(NamedTuple):
    """One row. A field is None where the table has no such column."""

    table: str
    label: str | None = None
    ids: tuple[tuple[str, str], ...] = ()  # (column, value) for each group column
    other_ids: tuple[tuple[str, str], ...] = ()  # as `ids`, for columns that may be groups
    split: str | None = None
    origin: str = ""  # of the label
    box: Box | None = None
    problem: str = ""  # why the picture is left out


class TableReader:
    """Chooses a table's columns by their names, and reads its rows."""

    def __init__(
        self, table: SourceTable, reading: Reading, may_be_labels: Collection[str]
    ) -> None:
        """may_be_labels : the columns to consider if none has a usual name for labels"""
        self.table, self._reading = table, reading
        self._unused = [
            name
            for position, name in enumerate(table.header)
            if position != table.file_column and any(row.cells[position] for row in table.rows)
        ]
        self.boxes = box_columns(table) if reading.crop == "auto" else None
        for name in self.boxes.names if self.boxes else ():
            self._take(name)
        self.split = self._take(self._split_column())
        self.exclude = self._take(best_named(self._unused, vocabulary.EXCLUDE))
        self.groups = self._take_all(vocabulary.GROUP)
        self._groups_from = self._take(best_named(self._unused, vocabulary.GROUPS_FROM))
        # Even when it is blank, this column says that the labels are not decisions.
        self._origin = self._take(best_named(table.header, [plain(ORIGIN_COLUMN)]))
        wants_labels = reading.labels_from in ("auto", "table")
        self.label = self._take(self._label_column(may_be_labels)) if wants_labels else None
        if person := self._take(self._person_column()):
            self.groups.insert(0, person)
        for name in filter(None, [self.label, *self.groups]) if table.is_encoding_guessed else ():
            # Read as Windows-1252, two Japanese letters may differ only in case, and be merged.
            if usual_spellings(cell for cell in self.table.column(name) if not cell.isascii()):
                raise encoding_question(table.name)

    @property
    def group_sources(self) -> set[str]:
        """What its groups rest on. An exported table repeats what its set's groups rested on."""
        if self._groups_from:
            return set(" ".join(self.table.column(self._groups_from)).split())
        return {"table"} if self.groups else set()

    @property
    def has_model_labels(self) -> bool:
        """Whether its labels are a model's decisions or suggestions, as patchlens wrote them."""
        is_decision = self.label == "label" and not self._origin
        return is_result_table(self.table.header) and (is_decision or self.label in MODEL_COLUMNS)

    def other_label_columns(self) -> dict[str, list[str]]:
        """The unused columns of a few repeated words, with those words."""
        values = {name: set(cell_values(self.table.column(name))) - {""} for name in self._unused}
        return {
            name: sorted(kinds)
            for name, kinds in values.items()
            if 1 < len(kinds) <= min(MOST_CLASSES, len(self.table.rows) / 2)
            and (len(kinds) <= MOST_NUMBERED or not any(map(NUMBER.fullmatch, kinds)))
            and not SIZE.search(plain(name))
        }

    def describe(self, is_one_side: bool) -> str:
        """Which columns were read as what."""
        boxes = self.boxes and ", ".join(self.boxes.names)
        groups = ", ".join(self.groups)
        split = self.split or ("its name" if is_one_side else None)
        roles = {"labels": self.label, "groups": groups, "split": split, "boxes": boxes}
        used = "; ".join(f"{role} from {column}" for role, column in roles.items() if column)
        unused = f" Not used: {some_of(self._unused, 6)}." if self._unused else ""
        return f"gives {used or 'only file names'}.{unused}"

    def pictures(self, finder: Finder) -> list[list[str]]:
        """For each row, the pictures that it may mean."""
        found = finder.find_all(self.table.files, self.table.folder)
        return told_apart(found, self.table, self._values(self.label), self._values(self.split))

    def records(
        self, entries: Mapping[str, Entry], finder: Finder, listing: Listing
    ) -> Iterator[tuple[str, Record]]:
        """Each row with its picture's name. Rows without a picture go to `listing.skipped`."""
        table = self.table
        labels, splits, marks = map(self._values, (self.label, self.split, self.exclude))
        origins = [*map(_origin, self._values(self._origin))]
        if self.has_model_labels:
            origins = [MODEL_LABELLED] * len(origins)
        ids, other_ids = self._ids(self.groups), self._ids(self._other_id_columns())
        records = map(Record, repeat(table.name), labels, ids, other_ids, splits, origins)
        rows = zip(table.rows, records, marks, self.pictures(finder), strict=True)
        for row, said, mark, names in track(rows, "Reading the table", len(table.rows)):
            cell, where = row.cells[table.file_column], f"row {row.number} of {table.name}"
            if not cell:
                listing.skip(where, "names no file")
            elif not names:
                reason = f"{where} names it, but there is no such picture"
                listing.skip(cell, Reason.of("missing picture", reason))
            elif finder.left_out.issuperset(names):
                continue
            elif len({PAGE_OR_BOX.sub("", name) for name in names}) > 1:
                reason = f"{where} could mean {some_of(names)}; give its folder too"
                listing.skip(cell, Reason.of("ambiguous name", reason))
            else:
                for name in names:
                    if is_set(mark):
                        listing.excluded.append(name)
                    try:
                        yield name, self._completed(said, row, mark, entries[name])
                    except InputError as error:
                        problem = Reason.of(cause_of(str(error)), f"{where}: {error}")
                        yield name, said._replace(problem=problem)

    def _completed(self, said: Record, row: Row, exclude: str | None, entry: Entry) -> Record:
        if is_set(exclude):
            raise InputError("excluded")
        if any(row.cells[len(self.table.header) :]):
            raise InputError("more cells than the header; put quotes around text with a separator")
        side = said.split and split_of(said.split)
        if said.split and not side:
            raise InputError(f"the split {said.split!r} is none of train, val and test")
        height, width = self._reading.shape or (1, 1)
        box = self.boxes and self.boxes.box(row.cells, entry.picture.shape, height / width)
        return said._replace(split=side, box=box)

    def _values(self, column: str | None) -> list[str | None]:
        if column is None:
            return [None] * len(self.table.rows)
        return [*cell_values(self.table.column(column))]

    def _other_id_columns(self) -> list[str]:
        """The unused columns that are named like identifiers, and whose values repeat."""
        named = filter(vocabulary.is_identifier, self._unused)
        return [name for name in named if len(set(self.table.column(name))) < len(self.table.rows)]

    def _ids(self, columns: list[str]) -> list[tuple[tuple[str, str], ...]]:
        """For each row, its filled cells in these columns."""
        ids: list[tuple[tuple[str, str], ...]] = [()] * len(self.table.rows)
        for name in columns:
            cells = cell_values(_filled_down(self.table.column(name)))
            # A spreadsheet drops the zeros of 001 in some rows, and keeps them in others.
            numbers = {cell.lstrip("0"): cell for cell in cells if cell.isdecimal()}
            cells = [numbers[cell.lstrip("0")] if cell.isdecimal() else cell for cell in cells]
            spellings = usual_spellings(filter(None, cells))
            ids = [
                (*own, (name, spellings.get(cell, cell))) if cell else own
                for own, cell in zip(ids, cells, strict=True)
            ]
        return ids

    def _take_all(self, usual: list[str]) -> list[str]:
        """The columns with one of these names, in their order of preference."""
        taken = []
        while column := self._take(best_named(self._unused, usual)):
            taken.append(column)
        return taken

    def _take(self, column: str | None) -> str | None:
        if column in self._unused:
            self._unused.remove(column)
        return column

    def _split_column(self) -> str | None:
        sided = [name for name in self._unused if any(map(split_of, set(self.table.column(name))))]
        whole = [name for name in sided if all(map(split_of, set(self.table.column(name))))]
        unnamed = [name for name in whole if name.startswith(UNNAMED)]
        return best_named(sided, vocabulary.SPLIT) or next(iter(unnamed), None)

    def _label_column(self, may_be_labels: Collection[str]) -> str | None:
        table, wanted = self.table, self._reading.label_column
        if wanted != "auto":
            matches = (name for name in table.header if name.casefold() == wanted.casefold())
            return wanted if wanted in table.header else next(matches, None)
        if usual := best_named(self._unused, vocabulary.LABEL):
            twins = [name for name in self._unused if plain(name) == plain(usual)]
            candidates = list({tuple(table.column(name)): name for name in twins[::-1]}.values())
        elif best_named(table.header, vocabulary.LABEL):
            candidates = []  # the column is there, and nobody has filled it in yet
        else:
            columns = [name for name in self._unused if name in may_be_labels]
            if merged := self._merged_one_hot(columns):
                return merged
            # Labels repeat, which tells them from row numbers, dates and captions.
            kinds = {name: len(set(table.column(name)) - {""}) for name in columns}
            candidates = [name for name in columns if 1 < kinds[name] < len(table.rows)]
            if len(columns) == 1 and (not table.has_header or kinds[columns[0]] <= 2):
                candidates = columns
            if len(candidates) > 1 and table.side == "test":
                candidates = []  # test tables often have measurements and no labels
        if len(candidates) > 1:
            values = {name: some_of(sorted(set(table.column(name)) - {""})) for name in candidates}
            question = f"More than one column of {table.name} could hold the labels."
            raise AmbiguousSourceError(question, "label_column", values)
        return next(iter(candidates), None)

    def _merged_one_hot(self, columns: list[str]) -> str | None:
        """Join one-hot columns, which have a single 1 in each row, into a column of labels."""
        table = self.table
        flags = {name: self._values(name) for name in columns}
        flags = {name: cells for name, cells in flags.items() if set(cells) <= {"0", "1", ""}}
        ones = [
            list(compress(flags, (cell == "1" for cell in row)))
            for row in zip(*flags.values(), strict=True)
        ]
        if len(flags) < 2 or any(len(names) != 1 for names in ones):
            return None
        merged, width = f"the columns {some_of(list(flags))}", len(table.header)
        rows = [
            Row(number, [*cells[:width], *names, *cells[width:]])
            for (number, cells), names in zip(table.rows, ones, strict=True)
        ]
        self.table = table._replace(header=[*table.header, merged], rows=rows)
        self._unused = [name for name in self._unused if name not in flags]
        return merged

    def _person_column(self) -> str | None:
        """People are groups, unless each is a class of their own."""
        person = best_named(self._unused, vocabulary.PERSON)
        if person is None:
            return None
        table = self.table
        folders = [folder_of(cell) for cell in table.files]
        classes = table.column(self.label) if self.label else folders
        pairs = set(zip(classes, table.column(person), strict=True))
        return person if len(pairs) > len(set(classes)) else None


def _filled_down(cells: list[str]) -> list[str]:
    """Repeat each group in the blanks below it, if the column looks like merged cells in a CSV."""
    named = [*filter(None, cells)]
    above_blanks = sum(1 for cell, below in pairwise(cells) if cell and not below)
    is_merged = (
        cells[0] and len(set(named)) == len(named) and above_blanks >= max(2, len(named) / 2)
    )
    if not is_merged:
        return cells
    filled: list[str] = []
    for cell in cells:
        filled.append(cell or filled[-1])
    return filled


def _origin(cell: str | None) -> str:
    """A `LabelOrigin`, however a spreadsheet has capitalised it."""
    return {plain(each): each for each in (MODEL_LABELLED, QUESTION)}.get(plain(cell or ""), "")


def is_set(mark: str | None) -> bool:
    return mark is not None and mark.casefold() not in NO

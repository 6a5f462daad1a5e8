"""Text lists that need other files: a list of class names, or the numbered lists of CUB-200."""

from collections.abc import Mapping, Sequence
from functools import partial

from patchlens.core.data.entries import Listing
from patchlens.core.data.folders.tree import File, folder_of, paths_of, split_name, stem_of
from patchlens.core.data.options import Reading
from patchlens.core.data.tables.finder import Finder
from patchlens.core.data.tables.parsing import Row, SourceTable, read_tables
from patchlens.core.data.tables.text_files import read_lines
from patchlens.core.data.vocabulary import plain, split_of, word_list

CLASS_LISTS = word_list("classes classnames classlist labels labellist labelnames names categories")
CUB_PATHS, CUB_LABELS, CUB_SPLIT = "images.txt", "image_class_labels.txt", "train_test_split.txt"


def is_list(file: File) -> bool:
    """Whether it is a text file that is named like a list."""
    stem = stem_of(file.name)
    is_side = bool(split_of(stem)) and not stem[-1].isdigit()  # test1.txt annotates test1.jpg
    is_named = is_side or "label" in stem.lower() or file.name.lower().endswith("metadata.jsonl")
    return file.suffix in ("txt", "jsonl") and (is_named or is_companion(file))


def is_companion(file: File) -> bool:
    """Whether another list may need this one."""
    stem = stem_of(file.name)
    is_cub = f"{stem}.txt" in (CUB_PATHS, CUB_LABELS, CUB_SPLIT)
    return file.suffix == "txt" and (is_cub or plain(stem) in CLASS_LISTS)


def tables_in(
    files: Sequence[File], finder: Finder, reading: Reading, listing: Listing
) -> dict[File, list[SourceTable]]:
    """Each file that `reading` allows, with its tables, completed from the lists beside it."""
    by_name = {file.name: file for file in files}

    def lines_of(file: File) -> list[str]:
        listing.files += paths_of([file])
        return [line.strip() for line in read_lines(file, reading.encoding) if line.strip()]

    cub_folders = tuple(
        name.removesuffix(CUB_PATHS)
        for name in by_name
        if name.rpartition("/")[2] == CUB_PATHS
        and any(name.removesuffix(CUB_PATHS) + own in by_name for own in (CUB_LABELS, CUB_SPLIT))
    )
    found: dict[File, list[SourceTable]] = {}
    for file in files:
        if reading.table != "auto" and not f"{reading.table}:".startswith(f"{file.name}:"):
            continue
        if (home := file.name.removesuffix(CUB_PATHS)) in cub_folders:
            lists = (by_name.get(home + own) for own in (CUB_PATHS, CUB_LABELS, CUB_SPLIT))
            columns = (_by_id(lines_of(each)) if each else {} for each in lists)
            found[file] = [_cub_table(file.name, *columns)]
        # CUB's other lists are of parts and attributes, and have millions of lines.
        elif (
            reading.table != "auto" or file.suffix != "txt" or not file.name.startswith(cub_folders)
        ):
            is_picture = partial(finder.has, folder_of(file.name))
            found[file] = read_tables(file, is_picture, reading.encoding, listing)

    for file in sorted(filter(is_companion, files), key=lambda file: -file.name.count("/")):
        folder, stem, _ = split_name(file.name)
        others = (table for other, own in found.items() if other != file for table in own)
        rows = [row for table in others if _has_class_numbers(table, folder) for row in table.rows]
        numbers = {row.cells[1] for row in rows} - {""}
        if rows and plain(stem) in CLASS_LISTS and (names := _class_names(lines_of(file), numbers)):
            found.pop(file, None)
            listing.notes.append(f"{file.name} gives the names of the classes.")
            for row in rows:
                row.cells[1] = names.get(row.cells[1], "")
    return found


def _by_id(lines: list[str]) -> dict[str, str]:
    """From lines of an id and a value."""
    return {words[0]: words[-1] for words in (line.split(maxsplit=1) for line in lines)}


def _cub_table(
    name: str, paths: Mapping[str, str], labels: Mapping[str, str], is_train: Mapping[str, str]
) -> SourceTable:
    sides = {"1": "train", "0": "test"}
    rows = [
        Row(number, [path, labels.get(key, ""), sides.get(is_train.get(key, ""), "")])
        for number, (key, path) in enumerate(paths.items(), 1)
    ]
    return SourceTable(name, ["file", "label", "split"], 0, rows)


def _has_class_numbers(table: SourceTable, folder: str) -> bool:
    """Whether it is a text list in or below `folder`, with a number after each path."""
    is_below = not folder or table.name.startswith(f"{folder}/")
    if not (is_below and table.name.lower().endswith(".txt")):
        return False
    if table.file_column != 0 or len(table.header) < 2:
        return False
    cells = set(table.column(table.header[1])) - {""}
    return bool(cells) and all(map(str.isdecimal, cells))


def _class_names(lines: list[str], numbers: set[str]) -> dict[str, str]:
    """The name for each of `numbers`, or nothing if the list does not clearly give them all."""
    names = _by_id(lines)
    if not all(number.isdecimal() and number != name for number, name in names.items()):
        # Names without numbers count from 0 or from 1, which the lowest or highest number shows.
        if "0" not in numbers and str(len(lines)) not in numbers:
            return {}
        first = 0 if "0" in numbers else 1
        names = {str(number): line for number, line in enumerate(lines, first)}
    return names if numbers <= names.keys() else {}

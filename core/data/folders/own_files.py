"""Recognise the files that patchlens writes, which are not part of the source they lie in."""

import mmap
import re
from collections.abc import Iterable
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from patchlens.core.data.vocabulary import FILE, plain

# Enough columns of each table to tell it from a table of labels.
RESULT_COLUMNS = [
    {plain(column) for column in columns.split(",")}
    for columns in (
        "score,unfamiliar",
        "part,series,x,y,value",
        "class,prototype,picture,region,criterion",
        "picture,class,role,x,y",
        "picture,class,role,score,support",
        "class,pictures,groups,in training,held out",
        "method,class,threshold,false_rate,true_rate",
        "protocol,connectivity,draws,gamma",
        "method,auc,basis",
        "status,suggestion,probability,doubt",
        "picture,row,column,heat,prototype",
    )
]
SIGNATURE = re.compile(rb'patchlens-recipe/\d|<meta name="generator" content="patchlens')
LONGEST_HEADER = 1000  # bytes


def is_result_table(header: Iterable[str]) -> bool:
    """Whether these are the columns of a table of decisions, or of a figure's numbers."""
    columns = [plain(column) for column in header]
    is_confusion_matrix = columns[:1] == ["trueclass"] and not {*columns} & {*FILE}
    return is_confusion_matrix or any(known.issubset(columns) for known in RESULT_COLUMNS)


def is_result(path: Path) -> bool:
    """Whether a file's content is a model, project, figure, report or table of results."""
    try:
        with path.open("rb") as file:
            start = file.readline(LONGEST_HEADER)
            if start.startswith(b"PK"):
                return "patchlens.json" in ZipFile(file).namelist()
            if start.startswith((b"\x89PNG", b"%PDF", b"<")):
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                    return SIGNATURE.search(content) is not None
    except (OSError, BadZipFile):
        return False
    return is_result_table(start.decode(errors="replace").split(","))

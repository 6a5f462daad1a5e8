"""A table as text for a paper or a page. Whatever its cells hold stays text."""

import re
from collections.abc import Callable
from html import escape
from typing import Any

from patchlens.core.base.table import Table, guarded

LATEX_SIGNS = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # A bracket or star that starts a row would be read as part of the \\ before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "–": "--",
    "“": "``",
    "”": "''",
    "γ": r"$\gamma$",
    "σ": r"$\sigma$",
    "µ": r"$\mu$",
    "×": r"$\times$",
    "±": r"$\pm$",
    "−": "$-$",
    "·": r"$\cdot$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
}
_NUMBER = re.compile(r"[-+−]?\d|–?$")


def as_markdown(table: Table, caption: str = "") -> str:
    def plain(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~#!]", r"\\\g<0>", text)

    lines = [" | ".join(map(plain, row)) for row in _texts(table)]
    lines.insert(1, " | ".join("---:" if right else "---" for right in _hold_numbers(table)))
    below = f"\n{plain(_text(caption))}\n" if caption else ""
    return "".join(f"| {line} |\n" for line in lines) + below


def as_latex(table: Table, caption: str = "") -> str:
    """With the rules of the booktabs package. A caption makes it a floating table."""
    signs = str.maketrans(LATEX_SIGNS)
    header, *rows = [" & ".join(c.translate(signs) for c in row) + r" \\" for row in _texts(table)]
    sides = "".join("r" if right else "l" for right in _hold_numbers(table))
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", header, r"\midrule", *rows]
    lines += [r"\bottomrule", r"\end{tabular}"]
    if caption:
        above = rf"\caption{{{_text(caption).translate(signs)}}}"
        lines = [r"\begin{table*}", r"\centering", above, *lines, r"\end{table*}"]
    return "\n".join([r"% Needs \usepackage{booktabs}.", *lines, ""])


def as_tabs(table: Table) -> str:
    """Tab-separated, as spreadsheets take it from the clipboard."""
    return "".join("\t".join(map(guarded, row)) + "\n" for row in _texts(table))


def as_html(table: Table) -> str:
    """As word processors take it from the clipboard. Spreadsheets prefer it too."""
    rows = ("".join(f"<td>{escape(guarded(cell))}</td>" for cell in row) for row in _texts(table))
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


def _text(cell: Any) -> str:
    """On one line."""
    text = "" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell)
    return " ".join(text.split())


def _texts(table: Table) -> list[list[str]]:
    return [list(map(_text, row)) for row in (table.header, *table.rows)]


def _hold_numbers(table: Table) -> list[bool]:
    """For each column, whether it is set to the right. The first names the rows."""
    columns = zip(*_texts(table), strict=True)
    return [at > 0 and all(map(_NUMBER.match, cells[1:])) for at, cells in enumerate(columns)]


TABLE_WRITERS: dict[str, Callable[[Table, str], str]] = {"md": as_markdown, "tex": as_latex}

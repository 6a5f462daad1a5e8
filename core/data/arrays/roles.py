"""Find which of a file's arrays hold the pictures, the labels, the groups and the split."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patchlens.core.data import limits, vocabulary
from patchlens.core.data.arrays.axes import SMALLEST_ROW, is_stored_row
from patchlens.core.data.arrays.files import Variable
from patchlens.core.data.options import Reading
from patchlens.core.data.vocabulary import part_of, rank, word_list, words_in
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.text import some_of

PICTURES = word_list("image img x fea picture face data feature pixel sample patch")
LABELS = [vocabulary.LABEL[0], "y", *vocabulary.LABEL[1:]]
GROUPS = vocabulary.GROUP + vocabulary.PERSON
NAMES = ["name", "filename", "file", "path"]
CLASS_NAMES = word_list("classname labelname targetname class listclass")


def by_part(variables: list[Variable]) -> dict[str, list[Variable]]:
    """The variables under "train", "val", "test" or "", as their names say."""
    parts = defaultdict(list)
    for variable in variables:
        named = filter(None, map(part_of, reversed(words_in(variable.name))))
        parts[next(named, "")].append(variable)
    return {part: parts[part] for part in ("", "train", "val", "test") if part in parts}


def role_of(name: str) -> str:
    """A name without its file and its part: `mnist/x_train` gives x."""
    return "".join(word for word in words_in(name.rpartition("/")[2]) if not part_of(word))


def named(variables: list[Variable], usual: list[str]) -> list[Variable]:
    """The variables whose name comes first in `usual`. A whole name counts before a last word."""

    def position(variable: Variable) -> float:
        words = [word for word in words_in(variable.name) if not part_of(word) and word.isalpha()]
        whole, last = rank(role_of(variable.name), usual), rank("".join(words[-1:]), usual)
        return whole if whole is not None else np.inf if last is None else len(usual) + last

    best = min(map(position, variables), default=np.inf)
    return [variable for variable in variables if position(variable) == best < np.inf]


def _could_be_pictures(values: NDArray[Any], reading: Reading) -> bool:
    if not values.size:
        return False
    if values.dtype.kind == "O":
        return all(map(_is_one_picture, values.flat))
    is_rows = values.ndim == 2 and min(values.shape) > 1 and max(values.shape) >= SMALLEST_ROW
    is_rows |= values.ndim == 2 and is_stored_row(values.size, reading)
    return values.dtype.kind in "buif" and (is_rows or values.ndim in (3, 4))


def _is_one_picture(cell: Any) -> bool:
    if not isinstance(cell, np.ndarray) or cell.dtype.kind not in "buif":
        return False
    return cell.ndim in (2, 3) and min(cell.shape) > 1 and max(cell.shape[2:], default=1) <= 4


def picture_arrays(variables: list[Variable], reading: Reading) -> list[Variable]:
    """The arrays that may be the pictures. If there are several, each may hold a class."""
    able = [variable for variable in variables if _could_be_pictures(variable.values, reading)]
    if reading.picture_array != "auto":
        return _called(able, reading.picture_array)
    deep = [each for each in able if each.values.ndim > 2]
    labels = {variable.name for variable in named(variables, LABELS)}
    return named(able, PICTURES) or deep or [each for each in able if each.name not in labels]


def label_array(others: list[Variable], sizes: tuple[int, ...], wanted: str) -> Variable | None:
    """The labels, among the arrays that are not the pictures.

    sizes : the lengths that the pictures' array allows
    """
    if wanted != "auto":
        return next(iter(_called(others, wanted)), None)
    fitting = [each for each in others if each.problem or set(sizes) & set(each.values.shape)]
    known = GROUPS + NAMES + vocabulary.SPLIT
    unknown = [each for each in fitting if _is_vector(each) and not named([each], known)]
    found = named(fitting, LABELS) or named(others, LABELS[:2]) or unknown
    if len(found) > 1:
        values = {each.name: some_of(sorted(set(texts(each)))) for each in found}
        raise AmbiguousSourceError(
            "More than one array could hold the labels.", "label_column", values
        )
    return next(iter(found), None)


def each_has_a_vector(pictures: list[Variable], others: list[Variable]) -> bool:
    """Whether every array of pictures has a vector of numbers that could be its labels."""
    vectors = (each.values for each in others if _is_vector(each))
    lengths = {vector.size for vector in vectors if vector.dtype.kind in "buif"}
    return all(lengths & {each.values.shape[0], each.values.shape[-1]} for each in pictures)


def _called(variables: list[Variable], wanted: str) -> list[Variable]:
    """The variable of that name, or its counterpart in this part of the split."""
    exact = [variable for variable in variables if variable.name == wanted]
    return exact or [each for each in variables if role_of(each.name) == role_of(wanted)]


def _is_vector(variable: Variable) -> bool:
    return not variable.problem and variable.values.size == max(variable.values.shape, default=0)


def texts(variable: Variable, sizes: tuple[int, ...] = ()) -> list[str]:
    """One text for each picture. A one-hot matrix gives the number of the column with the 1."""
    values = variable.values
    if variable.problem:
        raise InputError(f"{variable.name} is {variable.problem}.")
    limits.check_count(max(values.shape, default=0), variable.name)
    if not _is_vector(variable):
        is_matrix = values.ndim == 2 and values.dtype.kind in "buif" and values.size > 0
        hot = (values == 1) if is_matrix else np.zeros((1, 1), bool)
        hot = hot.T if sizes and len(hot) not in sizes else hot
        if not (hot.sum(axis=1) == 1).all():
            raise InputError(
                f"{variable.name} has the shape {values.shape}, and does not give one value for "
                "each picture. Save it as a vector."
            )
        values = hot.argmax(axis=1)
    return [_text(value) for value in values.ravel().tolist()]


def _text(value: Any) -> str:
    if isinstance(value, np.ndarray):  # a MATLAB cell
        return "".join(map(_text, value.ravel().tolist()))
    if isinstance(value, float):
        return "" if value != value else f"{value:.15g}"
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()

"""Frozen values to JSON and back. A value's annotation is its schema, and is checked on reading.

msgspec cannot do this job. Its `forbid_unknown_fields` is for its own Structs: it ignores unknown
fields of a dataclass, which would drop a person's edits silently. It also refuses a union of an
array and a list, and cannot read the named tuples of released files, which are stored as objects.
"""

from collections.abc import Callable, Mapping, Set
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from sys import float_info
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from patchlens.core.errors import InputError
from patchlens.core.settings import check_settings

Json = Any
Scalar = bool | int | float | str | None
# The caller converts other values, such as arrays and estimators, with these two functions.
Put = Callable[[Any], Json]  # stores a value, and returns the JSON that refers to it
Get = Callable[[Any, Json], Any]  # takes a class and that JSON, and returns the value


class MismatchError(InputError):
    """JSON does not have the form that its annotation asks for. The reader adds the file's name."""


def _refuse(*_: Any) -> Any:
    raise MismatchError("only plain values can be stored here")


def to_json(value: Any, put: Put = _refuse) -> Json:
    """Dataclasses, named tuples and mappings as objects; tuples, lists and sets as lists."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Scalar):
        return value
    if _is_record(kind := value.__class__):
        return {name: to_json(getattr(value, name), put) for name in _members(kind)}
    if isinstance(value, Mapping):
        return {key: to_json(each, put) for key, each in value.items()}
    if isinstance(value, Set):
        value = sorted(value)
    if isinstance(value, tuple | list | range):
        return [to_json(each, put) for each in value]
    return put(value)


def from_json(kind: Any, data: Json, get: Get = _refuse, where: str = "") -> Any:
    """The value of annotation `kind` that `to_json` turned into `data`. `Any` means any scalar.

    where : what to call `data` in an error
    """
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    where = where or getattr(kind, "__name__", "value").lower()
    if kind is Any:
        return from_json(Scalar, data, get, where)
    if origin in (Union, UnionType):
        return _first_that_fits(arguments, data, get, where)
    if origin is np.ndarray:
        array = get(origin, data)
        (element,) = get_args(arguments[1])
        if element is Any or np.issubdtype(array.dtype, get_origin(element) or element):
            return array
    elif origin is Literal:
        if data in arguments:
            return data
    elif kind in (int, float):
        if type(data) in (int, kind) and abs(data) <= float_info.max:
            return data
    elif kind in (bool, str, NoneType):
        if type(data) is kind:
            return data
    elif _is_record(kind):
        if isinstance(data, dict):
            return _record(kind, data, get, where)
    elif is_dataclass(kind):
        return get(kind, data)
    elif issubclass(origin, Mapping):
        if isinstance(data, dict):
            return {
                key: from_json(arguments[1], each, get, f"{where}[{key!r:.60}]")
                for key, each in data.items()
            }
    elif isinstance(data, list):
        is_fixed = origin is tuple and arguments[-1] is not ...
        kinds = arguments if is_fixed else arguments[:1] * len(data)
        if len(kinds) == len(data):
            items = (from_json(*pair, get, where) for pair in zip(kinds, data, strict=True))
            return (origin if origin in (list, frozenset) else tuple)(items)
    raise MismatchError(f"{where} cannot be {data!r:.40}")


def _first_that_fits(kinds: tuple[Any, ...], data: Json, get: Get, where: str) -> Any:
    if data is None and NoneType in kinds:
        return None
    errors = []
    for kind in kinds:
        try:
            return from_json(kind, data, get, where)
        except MismatchError as error:
            errors.append(error)
    raise errors[0]


def _is_record(kind: Any) -> bool:
    if hasattr(kind, "__dataclass_params__"):
        return kind.__dataclass_params__.frozen
    return hasattr(kind, "_fields")


@cache
def _members(kind: Any) -> dict[str, tuple[Any, bool]]:
    """Each field's annotation, and whether it has no default."""
    hints = get_type_hints(kind)
    if not is_dataclass(kind):
        return {name: (hints[name], name not in kind._field_defaults) for name in kind._fields}
    return {
        each.name: (hints[each.name], each.default is MISSING and each.default_factory is MISSING)
        for each in fields(kind)
        if each.init
    }


def _record(kind: Any, data: dict[str, Json], get: Get, where: str) -> Any:
    """A field with a default may be missing, which lets a later release add fields."""
    members = _members(kind)
    if unknown := sorted(data.keys() - members.keys()):
        raise MismatchError(f"{where} has no part called {unknown[0]!r:.40}")
    if missing := [name for name, (_, needed) in members.items() if needed and name not in data]:
        raise MismatchError(f"{where}.{missing[0]} is missing")
    values = {
        name: from_json(members[name][0], data[name], get, f"{where}.{name}") for name in data
    }
    try:
        record = kind(**values)
        if is_dataclass(record):
            check_settings(record)
    except InputError as error:
        raise MismatchError(f"in {where}, {str(error).rstrip('.')}") from error
    return record

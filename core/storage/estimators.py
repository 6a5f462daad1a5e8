"""A fitted estimator as JSON: its method's name, its settings and its `learned()` fields."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from tokenize import TokenError
from typing import Any, get_type_hints

import numpy as np
from numpy.typing import NDArray

from patchlens.core.base.classifier import Classifier, learned_names
from patchlens.core.methods import METHODS
from patchlens.core.settings import check_settings
from patchlens.core.storage.archive import UNREADABLE, Arrays
from patchlens.core.storage.codec import Json, MismatchError, Scalar, from_json, to_json


@dataclass(frozen=True)
class EstimatorCodec:
    """The codec's `put` and `get` for estimators, and for arrays, which are `{"array": name}`."""

    arrays: Arrays

    def put(self, value: Any) -> Json:
        if isinstance(value, np.ndarray):
            return self._put_array(value)
        names = [name for name, method in METHODS.items() if type(value) is method.estimator]
        if not names:
            raise MismatchError(f"a model file cannot hold a {type(value).__name__}")
        return {
            "method": names[0],
            "settings": to_json(value.get_params(), self.put),
            "learned": to_json(
                {name: getattr(value, name) for name in learned_names(value)}, self.put
            ),
        }

    def get(self, kind: Any, data: Json) -> Any:
        if kind is np.ndarray:
            return self._take_array(data)
        match data:
            case {"method": str(name), "settings": dict(settings), "learned": dict(learned)}:
                if name not in METHODS:
                    raise MismatchError(f"its method {name!r:.40} is unknown to this release")
                if issubclass(METHODS[name].estimator, kind):
                    return self._estimator(METHODS[name].estimator, settings, learned)
        raise MismatchError(f"a classifier cannot be {data!r:.40}")

    def _put_array(self, array: NDArray[Any]) -> Json:
        if array.dtype.hasobject:
            # numpy would pickle these. They are usually labels from a data frame.
            return {"objects": to_json(array.tolist())}
        name, buffer = f"arrays/{len(self.arrays)}.npy", io.BytesIO()
        np.lib.format.write_array(buffer, array, version=(1, 0), allow_pickle=False)
        self.arrays[name] = buffer.getvalue()
        return {"array": name}

    def _take_array(self, data: Json) -> NDArray[Any]:
        """Each array is handed out once, so that a small file cannot fill the memory."""
        match data:
            case {"objects": values}:
                return np.array(from_json(list[Scalar], values, where="labels"), dtype=object)
            case {"array": str(name)} if name in self.arrays:
                return _parsed(name, self.arrays.pop(name))
        raise MismatchError(f"there is no array for {data!r:.40}")

    def _estimator(
        self, kind: type[Classifier], settings: Mapping[str, Json], learned: Mapping[str, Json]
    ) -> Classifier:
        """A missing field takes its default, which lets a later release add fields."""
        model, hints = kind(), get_type_hints(kind)
        unknown = settings.keys() - model.get_params().keys()
        names = set(learned_names(model))
        missing = {name for name in names - learned.keys() if not hasattr(kind, name)}
        if odd := sorted(unknown | missing | (learned.keys() - names)):
            raise MismatchError(f"{odd[0]!r:.40} is missing or unknown")
        for name, data in {**settings, **learned}.items():
            setattr(model, name, from_json(hints[name], data, self.get, name))
        try:
            check_settings(model)
        except ValueError as error:
            raise MismatchError(str(error).rstrip(".")) from error
        return model


def _parsed(name: str, content: bytes) -> NDArray[Any]:
    try:
        array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    except (*UNREADABLE, MemoryError, SyntaxError, TokenError, TypeError) as error:
        raise MismatchError(f"{name!r:.40} is not a plain array") from error
    if not array.itemsize:  # a few bytes could declare any number of such items
        raise MismatchError(f"{name!r:.40} is not a plain array")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise MismatchError(f"{name!r:.40} holds NaN or infinity")
    return array

"""A fitted estimator as JSON: its method's name, its settings and its `learned()` fields."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_type_hints

import numpy as np

from patchlens.core.base.classifier import Classifier, learned_names
from patchlens.core.methods import METHODS
from patchlens.core.settings import check_settings
from patchlens.core.storage.archive import Arrays
from patchlens.core.storage.codec import Json, MismatchError, from_json, to_json


@dataclass(frozen=True)
class EstimatorCodec:
    """The codec's `put` and `get` for arrays and estimators."""

    arrays: Arrays

    def put(self, value: Any) -> Json:
        if isinstance(value, np.ndarray):
            return self.arrays.put(value)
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
            return self.arrays.take(data)
        match data:
            case {"method": str(name), "settings": dict(settings), "learned": dict(learned)}:
                if name not in METHODS:
                    raise MismatchError(f"its method {name!r:.40} is unknown to this release")
                if issubclass(METHODS[name].estimator, kind):
                    return self._estimator(METHODS[name].estimator, settings, learned)
        raise MismatchError(f"a classifier cannot be {data!r:.40}")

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

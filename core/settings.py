"""A setting is declared once, on its dataclass field. Checks, flags and forms all read that."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from math import inf
from numbers import Integral, Real
from sys import float_info
from typing import Any

from patchlens.core.errors import InputError


@dataclass(frozen=True)
class Setting:
    """What a setting accepts: a `number` from `low` to `high`, or the value of one of `words`."""

    label: str
    help: str
    number: type[int] | type[float] | None = None
    low: float = 0
    high: float = inf
    words: Mapping[str, Any] = field(default_factory=dict)
    takes_callable: bool = False  # in Python only

    def field(self, default: Any) -> Any:
        """The dataclass field that carries this declaration."""
        return field(default=default, metadata={"setting": self})

    def accepts(self, value: Any) -> bool:
        if self.takes_callable and callable(value):
            return True
        if isinstance(value, str | Real | None) and value in self.words.values():
            return True
        kind = Integral if self.number is int else Real
        if self.number is None or not isinstance(value, kind) or isinstance(value, bool):
            return False
        return bool(self.low <= value <= min(self.high, float_info.max))  # type: ignore[operator]

    def check(self, name: str, value: Any) -> None:
        """Refuse a value that is not accepted, calling the setting `name`."""
        if not self.accepts(value):
            raise InputError(f"{name} must be {self.describe()}, not {value!r}.")

    def describe(self) -> str:
        """What is accepted, for help texts and errors."""
        allowed = list(self.words)
        if self.number:
            kind = "a whole number" if self.number is int else "a number"
            top = f"to {self.high:.10g}" if self.high < inf else "up"
            allowed.insert(0, f"{kind} from {self.low:.10g} {top}")
        return " or ".join(allowed)

    def parse(self, text: str) -> Any:
        """The value that a person typed."""
        word = text.strip().lower()
        if word in self.words:
            return self.words[word]
        try:
            if self.number and self.accepts(value := self.number(word)):
                return value
        except ValueError:
            pass
        raise InputError(f"{self.label} must be {self.describe()}, not {text!r}.")

    def format(self, value: Any) -> str:
        """The text that `parse` turns into `value`."""
        words = [word for word, meaning in self.words.items() if meaning == value]
        return words[0] if words else f"{value:.10g}"


class TextSetting(Setting):
    """Free text, kept as it is typed. With "", the choice is left open."""

    def accepts(self, value: Any) -> bool:
        return isinstance(value, str)

    def describe(self) -> str:
        return "text"

    def parse(self, text: str) -> str:
        return text

    def format(self, value: Any) -> str:
        return str(value)


def words(*names: str) -> dict[str, str]:
    """Choices that are typed as they are stored."""
    return {name: name for name in names}


def declared(holder: Any) -> dict[str, Setting]:
    """The declared settings of a dataclass or of its instance, by name, as it takes them."""
    ordered = sorted(fields(holder), key=lambda each: each.kw_only is True)
    return {each.name: each.metadata["setting"] for each in ordered if each.metadata}


def check_settings(holder: Any) -> None:
    for name, setting in declared(holder).items():
        setting.check(name, getattr(holder, name))


YES_OR_NO = {"no": False, "yes": True}
SEED = Setting("Seed", "The same seed gives the same random choices.", int, 0, 2**32 - 1)

"""The plain types that a port can have, and how each converts to and from raw values."""

import enum
import json
import numbers
import operator
import reprlib
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ._wire import FOREIGN, Opaque, Raw, Record


class Mismatch(Exception):
    """A value does not fit a type."""

    def __init__(self, expected: str, found: object) -> None:
        self.problem = f"expected {expected}, not {_describe(found)}"
        self.path = ""

    def within(self, step: str) -> "Mismatch":
        self.path = step + self.path
        return self

    def __str__(self) -> str:
        return f"at `{self.path.lstrip('.')}`, {self.problem}" if self.path else self.problem


def _describe(value: object) -> str:
    if isinstance(value, Record):
        return f"a {value.type_name or 'message'} with {', '.join(value.names) or 'no fields'}"
    if isinstance(value, Opaque):
        return "a C++ or Rust object" if value is FOREIGN else _describe(value.content)
    return reprlib.repr(value)


def from_json(text: str) -> Raw:
    """What follows `json:` in a literal."""
    try:
        return json.loads(text, object_hook=lambda it: Record.of(it, str(it.pop("__type", ""))))
    except ValueError as error:
        raise Mismatch(f"JSON ({error})", text) from None


def words_of(text: str) -> deque[str]:
    return deque(text.removesuffix(";").split(";") if text else [])


class Type:
    name = "any"
    # The protocol's name for it, if the executor is to read its literals and type its keys.
    scalar = ""
    is_immutable = False
    # The class whose raw values it takes and gives as they are.
    plain: type | None = None

    def read(self, raw: Raw) -> Any:
        """A value that shares nothing changeable with `raw`. Text is read as a literal."""
        raise NotImplementedError

    def write(self, value: Any) -> Raw:
        raise NotImplementedError

    def take(self, words: deque[str]) -> Any:
        """Reads its part of a literal such as `1;2;3`."""
        if not words:
            raise Mismatch(f"one more {self.name}", "")
        return self.read(words.popleft())


class Flag(Type):
    name = scalar = "bool"
    is_immutable, plain = True, bool
    _WORDS: dict[Raw, bool] = {
        spelling: flag
        for flag in (False, True)
        for spelling in (flag, str(int(flag)), str(flag), str(flag).lower(), str(flag).upper())
    }

    def read(self, raw: Raw) -> bool:
        if isinstance(raw, int | float | str) and raw in self._WORDS:
            return self._WORDS[raw]
        raise Mismatch("true or false", raw)

    def write(self, value: Any) -> Raw:
        return self.read(value.tolist() if hasattr(value, "tolist") else value)


class Integer(Type):
    """It has no `scalar`, so that it can share a key with integer ports of any width."""

    is_immutable = True

    def __init__(self, name: str = "int", low: int = -(1 << 63), high: int = (1 << 64) - 1) -> None:
        self.name, self._low, self._high = name, low, high

    def read(self, raw: Raw) -> int:
        number = raw
        if type(raw) is str:
            for parse in (int, float, lambda text: int(text, 0)):
                try:
                    number = parse(raw)
                    break
                except ValueError:
                    continue
        return self.write(number)

    def write(self, value: Any) -> int:
        if type(value) is not int:
            is_whole = isinstance(value, numbers.Real) and float(value).is_integer()
            if not is_whole:
                raise Mismatch("a whole number", value)
            value = int(value)
        if not self._low <= value <= self._high:
            raise Mismatch(f"a whole number from {self._low} to {self._high}", value)
        return operator.index(value)


class Real(Type):
    name, scalar = "float", "real"
    is_immutable, plain = True, float

    def read(self, raw: Raw) -> float:
        try:
            return float(raw) if type(raw) in (float, str) else self.write(raw)
        except ValueError:
            raise Mismatch("a number", raw) from None

    def write(self, value: Any) -> float:
        if isinstance(value, float | numbers.Real):
            return float(value)
        raise Mismatch("a number", value)


class Text(Type):
    name, scalar = "str", "text"
    is_immutable = True
    plain: type | None = str

    def read(self, raw: Raw) -> str:
        # As on every other string port.
        if isinstance(raw, int | float):
            return f"{raw:.6f}" if type(raw) is float else str(int(raw))
        return self.write(raw)

    def write(self, value: Any) -> str:
        if isinstance(value, str):
            return str.__str__(value)
        raise Mismatch("a string", value)


class Spelled(Text):
    """A class that is made from text, such as `Path`."""

    plain = None

    def __init__(self, cls: type) -> None:
        self.name, self._cls = cls.__name__, cls

    def read(self, raw: Raw) -> Any:
        return self._cls(super().write(raw))

    def write(self, value: Any) -> str:
        return super().write(str(value) if isinstance(value, self._cls) else value)


FLAG, INTEGER, REAL, TEXT = Flag(), Integer(), Real(), Text()
BYTE = Integer("uint8", 0, 255)


class Choice(Type):
    """An `Enum` or a `Literal`. A member crosses as its name, or as its number if it is one."""

    is_immutable = True

    def __init__(self, name: str, choices: Iterable[Any]) -> None:
        self.name = name
        self._choices = {self.spell(choice): choice for choice in choices}

    @staticmethod
    def spell(choice: Any) -> str:
        return choice.name if isinstance(choice, enum.Enum) else str(choice)

    @staticmethod
    def raw_of(choice: Any) -> Raw:
        if not isinstance(choice, enum.Enum):
            return choice
        return int(choice) if isinstance(choice, int) else choice.name

    def read(self, raw: Raw) -> Any:
        if isinstance(raw, str) and raw in self._choices:
            return self._choices[raw]
        for choice in self._choices.values():
            value = getattr(choice, "value", choice)
            if raw is choice or raw == value or raw == str(value):
                return choice
        raise Mismatch(f"one of {', '.join(self._choices)}", raw)

    def write(self, value: Any) -> Raw:
        return self.raw_of(self.read(value))


def _each(convert: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    converted = []
    try:
        for item in items:
            converted.append(convert(item))
    except Mismatch as mismatch:
        raise mismatch.within(f"[{len(converted)}]") from None
    return converted


class Items(Type):
    """A list, or what `collect` makes of one."""

    def __init__(self, item: Type, collect: Any = list, length: int | None = None) -> None:
        self._item, self._collect, self._length = item, collect, length
        self.name = f"{collect.__name__}[{item.name}]"
        self.is_immutable = item.is_immutable and collect in (tuple, frozenset, bytes)

    def read(self, raw: Raw) -> Any:
        if isinstance(raw, str):
            if not raw.startswith("json:"):
                return self.take(words_of(raw))
            raw = from_json(raw[5:])
        if not isinstance(raw, list | bytes):
            raise Mismatch("a list", raw)
        return self._collect(self._convert(self._item.read, raw))

    def write(self, value: Any) -> Raw:
        if self._item is BYTE and getattr(value, "typecode", "") == "B":
            value = value.tobytes()
        elif hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
            raise Mismatch("a list", value)
        items = value if isinstance(value, bytes) else list(value)
        return (bytes if self._item is BYTE else list)(self._convert(self._item.write, items))

    def take(self, words: deque[str]) -> Any:
        items: list[Any] = []
        while words and len(items) != self._length:
            left = len(words)
            items.append(self._item.take(words))
            if len(words) == left:
                raise Mismatch("`json:[...]`", words[0])
        return self._collect(self._counted(items))

    def _convert(self, convert: Callable[[Any], Any], items: Any) -> Any:
        self._counted(items)
        if isinstance(items, bytes) and self._item is BYTE:
            return items
        return items if set(map(type, items)) <= {self._item.plain} else _each(convert, items)

    def _counted(self, items: Any) -> Any:
        if self._length not in (None, len(items)):
            raise Mismatch(f"{self._length} items", items)
        return items


class Tuple(Type):
    """A tuple with a type for each place."""

    def __init__(self, places: list[Type]) -> None:
        self._places = places
        self.name = f"tuple[{', '.join(place.name for place in places)}]"
        self.is_immutable = all(place.is_immutable for place in places)

    def read(self, raw: Raw) -> tuple[Any, ...]:
        if isinstance(raw, str):
            raw = from_json(raw[5:]) if raw.startswith("json:") else list(words_of(raw))
        return tuple(_each(lambda pair: pair[0].read(pair[1]), self._paired(raw)))

    def write(self, value: Any) -> Raw:
        return _each(lambda pair: pair[0].write(pair[1]), self._paired(value))

    def take(self, words: deque[str]) -> tuple[Any, ...]:
        return tuple(place.take(words) for place in self._places)

    def _paired(self, items: Any) -> Iterable[tuple[Type, Any]]:
        is_list = isinstance(items, list | tuple | bytes) and not isinstance(items, Record)
        if not is_list or len(items) != len(self._places):
            raise Mismatch(f"{len(self._places)} items", items)
        return zip(self._places, items, strict=True)


class Either(Type):
    """A union, in which None means that the key has no value."""

    def __init__(self, options: list[Type], takes_none: bool) -> None:
        self._options, self.takes_none = options, takes_none
        self.name = " | ".join([option.name for option in options] + ["None"] * takes_none)
        self.scalar = options[0].scalar if len(options) == 1 else ""
        self.is_immutable = all(option.is_immutable for option in options)

    def read(self, raw: Raw) -> Any:
        return self._convert("read", raw)

    def write(self, value: Any) -> Raw:
        return self._convert("write", value)

    def _convert(self, method: str, value: Any) -> Any:
        if value is None and self.takes_none:
            return None
        # One that needs no conversion goes first, so that `str | int` leaves 3 a number.
        for option in sorted(self._options, key=lambda it: it.name != type(value).__name__):
            try:
                return getattr(option, method)(value)
            except Mismatch:
                if len(self._options) == 1:
                    raise
        raise Mismatch(self.name, value)


class Object(Type):
    """Any other class. Its instances pass between Python leaves as they are."""

    def __init__(self, cls: type) -> None:
        self.name = cls.__name__
        # `isinstance` refuses most protocols.
        self._cls = object if getattr(cls, "_is_protocol", False) else cls

    def read(self, raw: Raw) -> Any:
        if isinstance(raw, Opaque) and raw is not FOREIGN and isinstance(raw.content, self._cls):
            return raw.content
        raise Mismatch(f"a {self.name} that a Python leaf has written", raw)

    def write(self, value: Any) -> Raw:
        if isinstance(value, self._cls):
            return Opaque(value)
        raise Mismatch(f"a {self.name}", value)

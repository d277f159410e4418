"""The types whose values have named fields: ROS messages, dataclasses and dictionaries."""

import functools
import importlib.util
import re
from collections import deque
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from ._types import (
    BYTE,
    FLAG,
    REAL,
    TEXT,
    Integer,
    Items,
    Mismatch,
    Type,
    from_json,
    words_of,
)
from ._wire import Raw, Record


class Fields(Type):
    """A class with a type for each of its fields."""

    type_name = ""

    def __init__(self, cls: type, find_types: Callable[[], dict[str, Type]]) -> None:
        self.name, self.cls, self._find_types = cls.__name__, cls, find_types

    @functools.cached_property
    def types(self) -> dict[str, Type]:
        """Found late, since a class may hold itself."""
        return self._find_types()

    def make(self, fields: dict[str, Any]) -> Any:
        try:
            return self.cls(**fields)
        except TypeError as error:
            raise Mismatch(f"a {self.name} ({error})", Record.of(fields)) from None

    def read(self, raw: Raw) -> Any:
        if isinstance(raw, str):
            if not raw.startswith("json:"):
                return self._read_words(raw)
            raw = from_json(raw[5:])
        if type(raw) is not Record:
            raise Mismatch(f"a {self.name}", raw)
        types, fields = self.types, {}
        try:
            for name, value in zip(raw.names, raw.values, strict=True):
                if name in types:
                    fields[name] = types[name].read(value)
        except Mismatch as mismatch:
            raise mismatch.within(f".{name}") from None
        # A dataclass may pick some fields of a message, but a message of another type is a mistake.
        if self.type_name and len(fields) < len(raw.names):
            raise Mismatch(f"a {self.name}", raw)
        return self.make(fields)

    def write(self, value: Any) -> Raw:
        if not isinstance(value, self.cls):
            raise Mismatch(f"a {self.name}", value)
        fields = {}
        try:
            for name, field in self.types.items():
                fields[name] = field.write(getattr(value, name))
        except Mismatch as mismatch:
            raise mismatch.within(f".{name}") from None
        return Record.of(fields, self.type_name)

    def take(self, words: deque[str]) -> Any:
        return self.make({name: field.take(words) for name, field in self.types.items()})

    def _read_words(self, text: str) -> Any:
        words = words_of(text)
        try:
            value = self.take(words)
            if not words:
                return value
        except Mismatch:
            pass
        raise Mismatch(f"a {self.name}, as `json:{{...}}` or as `{';'.join(self.types)}`", text)


class Message(Fields):
    def __init__(self, cls: Any) -> None:
        names = cls.get_fields_and_field_types()
        super().__init__(cls, lambda: dict(zip(names, map(_field, cls.SLOT_TYPES), strict=True)))
        self.type_name = "/".join([*cls.__module__.split(".")[:2], cls.__name__])
        blank, others = cls(), set(cls.__slots__) - {f"_{name}" for name in names}
        self._settings = [(slot, getattr(blank, slot)) for slot in others]

    def make(self, fields: dict[str, Any]) -> Any:
        if len(fields) < len(self.types):
            return self.cls(**fields)
        # The constructor would make a default for each field, which takes most of the time.
        message: Any = object.__new__(self.cls)
        for name, value in (*self._settings, *fields.items()):
            setattr(message, name, value)
        return message


class Stamp(Message):
    """A `Time` or `Duration`: seconds by itself, and nanoseconds within a literal, as in Nav2."""

    def read(self, raw: Raw) -> Any:
        if type(raw) is Record or str(raw).startswith("json:"):
            return super().read(raw)
        try:
            return self._of(round(Decimal(repr(REAL.read(raw))).scaleb(9)))
        except (ValueError, OverflowError):
            raise Mismatch("seconds", raw) from None

    def take(self, words: deque[str]) -> Any:
        return self._of(Integer().take(words))

    def _of(self, nanoseconds: int) -> Any:
        return super().read(Record("", ("sec", "nanosec"), list(divmod(nanoseconds, 10**9))))


class Octet(Type):
    """rclpy has a `byte` as `bytes` of length 1."""

    name = "byte"

    def read(self, raw: Raw) -> bytes:
        return bytes([BYTE.read(raw)])

    def write(self, value: Any) -> Raw:
        return BYTE.write(value[0] if isinstance(value, bytes) and len(value) == 1 else value)


_BASIC = {"boolean": FLAG, "float": REAL, "double": REAL, "octet": Octet()}
_BASIC |= {"uint8": BYTE, "char": BYTE}
for _bits in (8, 16, 32, 64):
    _BASIC[f"int{_bits}"] = Integer(f"int{_bits}", -(1 << _bits - 1), (1 << _bits - 1) - 1)
    _BASIC.setdefault(f"uint{_bits}", Integer(f"uint{_bits}", 0, (1 << _bits) - 1))


def _field(slot: Any) -> Type:
    """`slot` is one of rosidl_parser's types."""
    if hasattr(slot, "value_type"):
        item = _field(slot.value_type)
        return Items(item, bytearray if item is BYTE else list, getattr(slot, "size", None))
    if hasattr(slot, "namespaces"):
        return message_type(_import("/".join([*slot.namespaces, slot.name])))
    return _BASIC.get(getattr(slot, "typename", ""), TEXT)


def is_message(cls: type) -> bool:
    return hasattr(cls, "SLOT_TYPES") and hasattr(cls, "get_fields_and_field_types")


@functools.cache
def message_type(cls: type) -> Message:
    return (Stamp if cls.__module__.startswith("builtin_interfaces.") else Message)(cls)


def _import(type_name: str) -> Any:
    package, kind, name = type_name.split("/")
    module = importlib.import_module(f"{package}.{kind}")
    # A part of a service or action, such as `Dock_Goal`, is only in the module of the whole.
    whole = getattr(module, name.partition("_")[0])
    return getattr(importlib.import_module(whole.__module__), name)


@functools.lru_cache(maxsize=1024)
def installed_message(type_name: str) -> Message | None:
    """A type's name may come from anywhere, so only a package of interfaces is imported for it."""
    parts = re.fullmatch(r"(\w+)/(msg|srv|action)/\w+", type_name)
    if not parts:
        return None
    try:
        package = importlib.util.find_spec(parts[1])
        folders = (package and package.submodule_search_locations) or []
        is_there = any(Path(folder, parts[2]).is_dir() for folder in folders)
        return message_type(_import(type_name)) if is_there else None
    except (ImportError, AttributeError, ValueError):
        return None


class Table(Type):
    """A dictionary whose keys are strings."""

    def __init__(self, value: Type) -> None:
        self.name, self._value = f"dict[str, {value.name}]", value

    def read(self, raw: Raw) -> dict[str, Any]:
        if isinstance(raw, str) and raw.startswith("json:"):
            raw = from_json(raw[5:])
        if type(raw) is not Record:
            raise Mismatch("a message, or `json:{...}`", raw)
        return self._convert(self._value.read, raw.fields())

    def write(self, value: Any) -> Raw:
        if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
            raise Mismatch("a dictionary whose keys are strings", value)
        return Record.of(self._convert(self._value.write, value))

    @staticmethod
    def _convert(convert: Callable[[Any], Any], fields: Mapping[str, Any]) -> dict[str, Any]:
        converted = {}
        try:
            for name, value in fields.items():
                converted[name] = convert(value)
        except Mismatch as mismatch:
            raise mismatch.within(f".{name}") from None
        return converted

"""Finds the port type that an annotation stands for."""

import array
import dataclasses
import enum
import functools
import inspect
import numbers
import pathlib
import types
import typing
from collections import abc, deque
from typing import Annotated, Any

from ._records import Fields, Table, installed_message, is_message, message_type
from ._types import (
    BYTE,
    FLAG,
    INTEGER,
    REAL,
    TEXT,
    Choice,
    Either,
    Items,
    Mismatch,
    Object,
    Spelled,
    Tuple,
    Type,
)
from ._wire import FOREIGN, Opaque, Raw, Record


class Namespace(types.SimpleNamespace):
    """Stands for a message whose Python class is not installed."""

    __slots__ = ("_type_name",)
    _type_name: str


class Anything(Type):
    """Each value converts by what it is."""

    def __init__(self, name: str = "any", prefers_attributes: bool = False) -> None:
        self.name, self._prefers_attributes = name, prefers_attributes

    def read(self, raw: Raw) -> Any:
        if type(raw) is list:
            return [self.read(item) for item in raw]
        if type(raw) is Opaque:
            if raw is FOREIGN:
                raise Mismatch("a value that Python can read", raw)
            return raw.content
        if type(raw) is not Record:
            return raw
        if message := installed_message(raw.type_name):
            return message.read(raw)
        fields = {name: self.read(value) for name, value in raw.fields().items()}
        if not (raw.type_name or self._prefers_attributes):
            return fields
        namespace = Namespace(**fields)
        namespace._type_name = raw.type_name
        return namespace

    def write(self, value: Any) -> Raw:
        cls: Any = type(value)
        if value is None or cls in (bool, float, str, bytes):
            return value
        if isinstance(value, enum.Enum):
            return Choice.raw_of(value)
        if is_message(cls):
            return message_type(cls).write(value)
        if has_fields(cls):
            return type_of(cls).write(value)
        if isinstance(value, types.SimpleNamespace):
            return self._record(vars(value), getattr(value, "_type_name", ""))
        if cls is dict and all(type(key) is str for key in value):
            return self._record(value, "")
        if cls in (list, tuple, array.array):
            items = [self.write(item) for item in value]
            # The blackboard's lists have no gaps.
            return Opaque(value) if None in items else items
        if isinstance(value, numbers.Real):
            return (INTEGER if isinstance(value, numbers.Integral) else REAL).write(value)
        # Such as numpy's flags and strings.
        if getattr(value, "shape", None) == () and hasattr(value, "tolist"):
            return self.write(value.tolist())
        return Opaque(value)

    def _record(self, fields: dict[str, Any], type_name: str) -> Record:
        return Record.of({name: self.write(value) for name, value in fields.items()}, type_name)


class Unresolved:
    """Stands for a name that is only imported for type checkers."""

    def __class_getitem__(cls, _: object) -> type:
        return cls


ANYTHING = Anything()
_BYTES = Items(BYTE, bytes)
_BYTES.name = "bytes"
_PLAIN = {bool: FLAG, int: INTEGER, float: REAL, str: TEXT, bytes: _BYTES}
_COLLECTIONS: dict[type, type] = {cls: cls for cls in (list, tuple, set, frozenset, deque)}
_COLLECTIONS |= dict.fromkeys(
    (abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable), list
)


def hints_of(annotated: Any) -> dict[str, Any]:
    stand_ins: dict[str, type] = {}
    while True:
        try:
            return typing.get_type_hints(annotated, None, stand_ins or None, include_extras=True)
        except NameError as error:
            if not error.name or error.name in stand_ins:
                raise
            stand_ins[error.name] = type(error.name, (Unresolved,), {})


def without_notes(annotation: Any) -> Any:
    is_annotated = typing.get_origin(annotation) is Annotated
    return typing.get_args(annotation)[0] if is_annotated else annotation


def description_in(annotation: Any) -> str:
    notes = getattr(annotation, "__metadata__", ())
    return " ".join(note for note in notes if isinstance(note, str))


def has_fields(cls: Any) -> bool:
    """Whether it is a dataclass or a `NamedTuple`."""
    is_named_tuple = inspect.isclass(cls) and tuple in cls.__mro__ and hasattr(cls, "_fields")
    return is_named_tuple or (inspect.isclass(cls) and dataclasses.is_dataclass(cls))


def fields_of(cls: Any) -> dict[str, Any]:
    """The annotation of each field."""
    names = getattr(cls, "_fields", None) or [field.name for field in dataclasses.fields(cls)]
    hints = hints_of(cls)
    return {name: hints.get(name, Any) for name in names}


def type_of(annotation: Any) -> Type:
    annotation = without_notes(annotation)
    origin, parts = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        options = [type_of(part) for part in parts if part is not types.NoneType]
        return Either(options, takes_none=len(options) < len(parts))
    if origin is typing.Literal:
        return Choice(" | ".join(map(Choice.spell, parts)), parts)
    if origin is tuple and parts and parts[-1] is not ...:
        return Tuple([type_of(part) for part in parts])
    if isinstance(origin, typing.NewType):
        return type_of(origin.__supertype__)
    if type(origin).__name__ == "TypeAliasType":
        return type_of(origin.__value__)
    if origin in (Any, object) or not inspect.isclass(origin):
        return ANYTHING
    if origin in _COLLECTIONS:
        return Items(type_of(parts[0]) if parts else ANYTHING, _COLLECTIONS[origin])
    if origin in (dict, abc.Mapping, abc.MutableMapping) and (not parts or parts[0] is str):
        return Table(type_of(parts[1]) if parts else ANYTHING)
    return _type_of_class(typing.cast(Any, origin))


@functools.cache
def _type_of_class(cls: type) -> Type:
    if cls in _PLAIN:
        return _PLAIN[cls]
    if is_message(cls):
        return message_type(cls)
    if has_fields(cls):
        return Fields(cls, lambda: {name: type_of(it) for name, it in fields_of(cls).items()})
    if typing.is_typeddict(cls):
        return Table(ANYTHING)
    if issubclass(cls, enum.Enum):
        return Choice(cls.__name__, cls)
    if issubclass(cls, pathlib.PurePath):
        return Spelled(cls)
    if issubclass(cls, Unresolved):
        return Anything(cls.__name__, prefers_attributes=True)
    return Object(cls)

"""Ports, and this process's copy of the keys that they lead to."""

import enum
import inspect
import json
import keyword
from dataclasses import dataclass
from typing import Any

from ._annotations import description_in, type_of
from ._types import Choice, Either, Mismatch, Type
from ._wire import SAME, Key, Raw, Record

ABSENT: Any = inspect.Parameter.empty


class Problem(Exception):
    """An error whose text says it all, so that it needs no traceback."""


@dataclass
class Port:
    """Without a docstring, Python 3.10 makes one from the signature, and trips over `ABSENT`."""

    name: str
    type: Type
    direction: str = "input"
    description: str = ""
    default: Any = ABSENT
    # The key that it leads to if the tree leaves it out.
    default_key: str = ""

    @classmethod
    def of(cls, name: str, annotation: Any, direction: str, default: Any = ABSENT) -> "Port":
        if annotation is ABSENT:
            annotation = type(default) if type(default) in (bool, int, float, str) else Any
        port_type = type_of(annotation)
        port = cls(name, port_type, direction, description_in(annotation), default)
        if default is None and not port.takes_none:
            port.type = Either([port_type], takes_none=True)
        if default is ABSENT and port.takes_none:
            port.default = None
        if keyword.iskeyword(name.removesuffix("_")):
            port.name = name.removesuffix("_")
        if name in ("name", "ID") or name.startswith("_"):
            raise Problem(f"`{name}` cannot be a port, as trees use it for the node; rename it")
        return port

    @property
    def takes_none(self) -> bool:
        return isinstance(self.type, Either) and self.type.takes_none

    def describe(self) -> Record:
        is_required = self.direction != "output" and self.default is ABSENT and not self.default_key
        fields = {
            "name": self.name,
            "direction": self.direction,
            "type_name": self.type.name,
            "scalar": self.type.scalar,
            "description": self.description,
            "default": f"{{{self.default_key}}}" if self.default_key else _spell(self.default),
            "required": is_required,
        }
        return Record.of(fields)


def _spell(default: Any) -> str | None:
    """A default as a tree would write it, for those that are simple enough to show."""
    if isinstance(default, bool):
        return json.dumps(default)
    if isinstance(default, int | float | str | enum.Enum):
        text = Choice.spell(default)
        # That would be a key.
        return None if text.startswith("{") else text
    if type(default) in (list, tuple) and all(type(it) in (int, float) for it in default):
        return ";".join(map(str, default))
    return None


class Entry:
    """The latest value of a key, or a literal. `raw` is None while there is none."""

    __slots__ = ("key", "raw")

    def __init__(self, key: Key | None, raw: Raw = None) -> None:
        self.key, self.raw = key, raw


class Blackboard:
    """One tree's keys, and the writes that the executor has yet to hear of."""

    def __init__(self) -> None:
        self._entries: dict[Key, Entry] = {}
        self.writes: list[tuple[Key, Raw]] = []

    def entry(self, key: Key) -> Entry:
        if key not in self._entries:
            self._entries[key] = Entry(key)
        return self._entries[key]

    def write(self, entry: Entry, raw: Raw) -> None:
        if entry.key is not None:
            is_same = isinstance(raw, list | Record | bytes) and raw == entry.raw
            self.writes.append((entry.key, SAME if is_same else raw))
            if not is_same:
                entry.raw = raw


class Binding:
    """A port of one node, with the key or literal that the tree gives it."""

    def __init__(self, port: Port, entry: Entry, blackboard: Blackboard) -> None:
        self.port, self.entry, self._blackboard = port, entry, blackboard
        self._source: Raw = ABSENT
        self._value: Any = None

    def with_port(self, port: Port) -> "Binding":
        """An `inout` port may be written as another type than it is read as."""
        return Binding(port, self.entry, self._blackboard)

    def read(self) -> Any:
        raw = self.entry.raw
        if type(raw) is self.port.type.plain:
            return raw
        if raw is None:
            if self.port.takes_none:
                return None
            raise Problem(f"{self._subject()} has no value")
        try:
            return self.port.type.read(raw)
        except Mismatch as mismatch:
            raise Problem(f"{self._subject()} does not fit: {mismatch}") from None

    def read_once(self) -> Any:
        """Gives the same object until the key changes."""
        if self.entry.raw is not self._source:
            self._value, self._source = self.read(), self.entry.raw
        return self._value

    def convert(self, value: Any) -> Raw:
        try:
            return self.port.type.write(value)
        except Mismatch as mismatch:
            raise Problem(f"the output `{self.port.name}` does not fit: {mismatch}") from None

    def write(self, raw: Raw) -> None:
        self._blackboard.write(self.entry, raw)

    def _subject(self) -> str:
        port = f"the port `{self.port.name}`"
        # What follows a `#` only tells the executor's entries of one name apart.
        key = self.entry.key and self.entry.key[1].partition("#")[0]
        return f"the key `{key}` on {port}" if key else port

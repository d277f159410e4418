"""The bytes of a frame, as docs/host-protocol.md has them.

A *raw* value is a bool, int, float, str, bytes, list, `Record` or `Opaque`, and is never changed.
"""

import itertools
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

Raw = Any
Key = tuple[int, str]

HEADER = struct.Struct("<IBBBIIQ")
COUNT = struct.Struct("<I")
MAX_BYTES = 256 << 20
MAX_DEPTH = 128
# Stands for the value of a key that was written again with the value that it had.
SAME = object()

_INT, _UINT, _REAL = struct.Struct("<q"), struct.Struct("<Q"), struct.Struct("<d")
_NUMBERS = {ord("i"): _INT, ord("u"): _UINT, ord("d"): _REAL}
_CONSTANTS = {ord("t"): True, ord("f"): False, ord("n"): None, ord("="): SAME}
_TEXT, _BYTES, _LIST, _RECORD = b"sblr"
# From this length on, a list of numbers is worth handling in one piece.
_LONG = 16


class Record(NamedTuple):
    """A ROS message, or any other named fields."""

    type_name: str
    names: tuple[str, ...]
    values: list[Raw]

    @classmethod
    def of(cls, fields: dict[str, Raw], type_name: str = "") -> "Record":
        present = {name: value for name, value in fields.items() if value is not None}
        return cls(type_name, tuple(present), list(present.values()))

    def fields(self) -> dict[str, Raw]:
        return dict(zip(self.names, self.values, strict=True))


class Opaque:
    """An object that stays in this process. The blackboard holds a number for it."""

    def __init__(self, content: object) -> None:
        self.content = content

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Opaque) and other.content is self.content


FOREIGN = Opaque(object())
# What the executor still refers to, by number.
objects: dict[int, Opaque] = {}
_numbers = itertools.count(1)


class Reader:
    """Reads what follows a frame's header."""

    def __init__(self, frame: bytes) -> None:
        self._frame = frame
        self._at = HEADER.size
        self._layouts: list[tuple[str, tuple[str, ...]]] = []

    def changes(self) -> Iterator[tuple[Key, Raw]]:
        while self._at < len(self._frame):
            yield (self._count(), self._sized().decode()), self.value()

    def value(self) -> Raw:
        at = self._at + 1
        tag = self._frame[at - 1]
        if tag in _NUMBERS:
            self._at = at + 8
            return _NUMBERS[tag].unpack_from(self._frame, at)[0]
        self._at = at
        if tag == _RECORD:
            type_name, names = self._layout()
            return Record(type_name, names, [self.value() for _ in names])
        if tag == _TEXT:
            return self._sized().decode()
        if tag == _LIST:
            return self._items(self._count())
        if tag == _BYTES:
            return self._sized()
        if tag in _CONSTANTS:
            return _CONSTANTS[tag]
        self._at += 8
        return objects.get(_UINT.unpack_from(self._frame, at)[0], FOREIGN)

    def _count(self) -> int:
        self._at += 4
        return int(COUNT.unpack_from(self._frame, self._at - 4)[0])

    def _sized(self) -> bytes:
        length = self._count()
        self._at += length
        return self._frame[self._at - length : self._at]

    def _items(self, count: int) -> list[Raw]:
        frame, at, end = self._frame, self._at, self._at + 9 * count
        if count < _LONG or frame[at] not in _NUMBERS or frame[at:end:9].count(frame[at]) < count:
            return [self.value() for _ in range(count)]
        self._at = end
        untagged = bytearray(frame[at:end])
        del untagged[::9]
        return list(struct.unpack(f"<{count}{_NUMBERS[frame[at]].format[1]}", untagged))

    def _layout(self) -> tuple[str, tuple[str, ...]]:
        index = self._count()
        if index == len(self._layouts):
            type_name = self._sized().decode()
            names = tuple(self._sized().decode() for _ in range(self._count()))
            self._layouts.append((type_name, names))
        return self._layouts[index]


class Writer:
    """Writes one frame."""

    def __init__(self, detail: Raw) -> None:
        self._frame = bytearray(HEADER.size)
        self._layouts: dict[tuple[str, tuple[str, ...]], int] = {}
        self._value(detail, 0)

    def change(self, key: Key, raw: Raw) -> None:
        self._frame += COUNT.pack(key[0])
        self._text(key[1])
        self._value(raw, 0)

    def finish(self, kind: int, status: int = 0, node: int = 0, time: int = 0) -> bytearray:
        length = len(self._frame) - COUNT.size
        if length > MAX_BYTES:
            raise ValueError(f"more than {MAX_BYTES >> 20} MiB cannot pass at once")
        HEADER.pack_into(self._frame, 0, length, kind, status, 0, 0, node, time)
        return self._frame

    def _text(self, text: str) -> None:
        encoded = text.encode(errors="replace")
        self._frame += COUNT.pack(len(encoded)) + encoded

    def _value(self, raw: Raw, depth: int) -> None:
        frame, kind = self._frame, type(raw)
        if depth > MAX_DEPTH:
            raise ValueError(f"a value is nested more than {MAX_DEPTH} deep")
        if kind is float:
            frame += b"d" + _REAL.pack(raw)
        elif kind is int:
            frame += b"i" + _INT.pack(raw) if raw < 1 << 63 else b"u" + _UINT.pack(raw)
        elif kind is str:
            frame += b"s"
            self._text(raw)
        elif kind is Record:
            self._layout(raw)
            for value in raw.values:
                self._value(value, depth + 1)
        elif kind is list:
            self._items(raw, depth + 1)
        elif kind is bool:
            frame += b"t" if raw else b"f"
        elif kind is bytes:
            frame += b"b" + COUNT.pack(len(raw))
            frame += raw
        elif kind is Opaque:
            # The executor releases a number for each time that it got one.
            objects[number := next(_numbers)] = raw
            frame += b"o" + _UINT.pack(number)
        elif depth:
            raise ValueError("a list on the blackboard cannot hold None")
        else:
            frame += b"=" if raw is SAME else b"n"

    def _items(self, items: list[Raw], depth: int) -> None:
        self._frame += b"l" + COUNT.pack(len(items))
        if len(items) >= _LONG and set(map(type, items)) == {float}:
            tagged = bytearray(b"d") * (9 * len(items))
            untagged = struct.pack(f"<{len(items)}d", *items)
            for byte in range(8):
                tagged[1 + byte :: 9] = untagged[byte::8]
            self._frame += tagged
        else:
            for item in items:
                self._value(item, depth)

    def _layout(self, record: Record) -> None:
        known = len(self._layouts)
        index = self._layouts.setdefault((record.type_name, record.names), known)
        self._frame += b"r" + COUNT.pack(index)
        if index == known:
            self._text(record.type_name)
            self._frame += COUNT.pack(len(record.names))
            for name in record.names:
                self._text(name)

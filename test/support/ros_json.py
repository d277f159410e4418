"""ROS messages as plain JSON values, and back."""

import importlib
import math
from typing import Any

from rosidl_parser import definition


def load_type(name: str) -> Any:
    """The class for a name such as `std_msgs/msg/String`."""
    package, kind, base = name.split("/")
    return getattr(importlib.import_module(f"{package}.{kind}"), base)


def to_json(value: Any) -> Any:
    if hasattr(value, "get_fields_and_field_types"):
        return {name: to_json(getattr(value, name)) for name in value.get_fields_and_field_types()}
    if hasattr(value, "tolist"):
        return to_json(value.tolist())
    if isinstance(value, list):
        return [to_json(item) for item in value]
    if isinstance(value, bytes):
        return value[0]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value


def from_json(message_type: Any, fields: dict[str, Any]) -> Any:
    """Fields that are left out keep their defaults."""
    names = message_type.get_fields_and_field_types()
    types = dict(zip(names, message_type.SLOT_TYPES, strict=True))
    return message_type(**{name: _field(types[name], value) for name, value in fields.items()})


def _field(kind: Any, value: Any) -> Any:
    if isinstance(kind, definition.AbstractNestedType):
        return [_field(kind.value_type, item) for item in value]
    if isinstance(kind, definition.NamespacedType):
        return from_json(load_type("/".join(kind.namespaced_name())), value)
    if isinstance(kind, definition.BasicType):
        if kind.typename in definition.FLOATING_POINT_TYPES:
            return float(value)
        if kind.typename == definition.OCTET_TYPE:
            return bytes([value])
    return value

"""Says what an rclpy node makes of each command line that it is sent. See `arguments.rs`."""

import json
import struct
import sys
from typing import Any

import rclpy
from fixture import emit
from rclpy.context import Context
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from ros_json import to_json


def exact(value: Any) -> Any:
    """A real becomes its bits, so that it equals no integer and NaN equals itself."""
    if isinstance(value, float):
        return {"real": struct.unpack("Q", struct.pack("d", value))[0]}
    return [exact(item) for item in value] if isinstance(value, list) else to_json(value)


def reading(arguments: list[str], parameters: list[str], names: list[str]) -> Any:
    context = Context()
    try:
        rclpy.init(args=arguments, context=context, signal_handler_options=SignalHandlerOptions.NO)
        node = Node(
            "bt_executor",
            context=context,
            start_parameter_services=False,
            enable_rosout=False,
            automatically_declare_parameters_from_overrides=True,
        )
    except Exception:
        context.try_shutdown()
        return "refused"
    seen = {
        "node": node.get_fully_qualified_name(),
        "values": [exact(node.get_parameter_or(name).value) for name in parameters],
        "topics": [node.resolve_topic_name(name) for name in names],
        "services": [node.resolve_service_name(name) for name in names],
    }
    node.destroy_node()
    context.shutdown()
    return seen


for line in sys.stdin:
    request = json.loads(line)
    emit(reply_to=request["id"], value=reading(**request["arguments"]))

"""What every kind of leaf has in common."""

import importlib
import inspect
import os
import re
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._api import Definition
from ._background import Background
from ._ports import Binding, Port, Problem
from ._wire import Record

RUNNING, SUCCESS, FAILURE = 1, 2, 3


@dataclass
class Plan:
    """What a node is made from."""

    name: str
    # By the port's name, for those that the tree connects.
    bindings: dict[str, Binding]
    background: Background
    # The `rclpy.node.Node`, if there is one.
    ros_node: Any


class Node:
    """One place of a leaf in a tree. Times are the tree's, in nanoseconds."""

    # Like a stateful action of BehaviorTree.CPP, it repeats its result until its parent resets it.
    keeps_its_result = False
    # Why its last tick gave FAILURE.
    reason = ""
    # When it wants its next tick at the latest, or 0.
    wake_at = 0

    def tick(self, is_running: bool, now: int) -> int:
        raise NotImplementedError

    def halt(self, now: int) -> None:
        pass

    def close(self) -> None:
        pass


class Leaf:
    """A type of node."""

    kind = "Action"
    is_asynchronous = False
    wants_ros_node = False

    def __init__(self, definition: Definition) -> None:
        self.id = id_of(definition)
        if not re.fullmatch(r"[^\W\d][\w.-]*", self.id):
            raise Problem('a tree cannot name it; give it a name with id="..."')
        self.needs_robot = definition.needs_robot
        self.description = inspect.cleandoc(_unwrapped(definition.code).__doc__ or "")
        self.ports: dict[str, Port] = {}

    def create(self, plan: Plan) -> Node:
        raise NotImplementedError

    def describe(self) -> Record:
        fields = {
            "id": self.id,
            "kind": self.kind,
            "description": self.description,
            "asynchronous": self.is_asynchronous,
            "needs_robot": self.needs_robot,
            "ports": [port.describe() for port in self.ports.values()],
        }
        return Record.of(fields)


def _unwrapped(code: Callable[..., Any]) -> Any:
    """The function within a `functools.partial` or a decorator."""
    return inspect.unwrap(getattr(code, "func", code))


def id_of(definition: Definition) -> str:
    return definition.id or getattr(_unwrapped(definition.code), "__name__", "")


def place_of(definition: Definition) -> str:
    code = _unwrapped(definition.code)
    if hasattr(code, "__code__"):
        return f"{code.__code__.co_filename}:{code.__code__.co_firstlineno}"
    return f"the module {code.__module__}"


def _users_part(error: BaseException) -> traceback.TracebackException:
    trace = traceback.TracebackException.from_exception(error)
    ours = ("(bt_executor", "<frozen importlib", importlib.__file__)
    trace.stack[:] = [frame for frame in trace.stack if not frame.filename.startswith(ours)]
    return trace


def traceback_of(error: BaseException) -> str:
    """A `Problem` has none of its own, only that of the exception that it was raised from."""
    raised = error.__cause__ if isinstance(error, Problem) else error
    return "" if raised is None else "".join(_users_part(raised).format()).rstrip()


def report(error: BaseException) -> str:
    """Prints the user's part of the traceback. Gives one line of what happened, and where."""
    if isinstance(error, Problem):
        return str(error)
    trace = _users_part(error)
    print(*trace.format(), sep="", end="", file=sys.stderr)
    frames = trace.stack if len(trace.stack) < 3 else [trace.stack[0], trace.stack[-1]]
    places = [f"{os.path.basename(it.filename)}:{it.lineno} in {it.name}" for it in frames]
    summary = f"{type(error).__name__}: {error}".removesuffix(": ")
    return f"{summary} (at {', from '.join(reversed(places))})" if places else summary

"""Answers the executor's requests."""

import contextlib
from collections.abc import Callable
from typing import Any

from . import _api, _console, _files
from ._background import Background, VirtualBackground
from ._functions import FunctionLeaf
from ._nodes import (
    FAILURE,
    RUNNING,
    SUCCESS,
    Leaf,
    Node,
    Plan,
    id_of,
    place_of,
    report,
    traceback_of,
)
from ._ports import Binding, Blackboard, Entry, Problem
from ._py_trees import BehaviourLeaf
from ._ros import Ros
from ._types import Mismatch
from ._wire import HEADER, SAME, Raw, Reader, Record, Writer, objects

PROTOCOL = 1
HELLO, LOAD, DESCRIBE, CHECK, OPEN, CREATE, TICK, HALT, REWIND, CLOSE = b"HLDVOCTXRQ"
DONE, ERROR = b"de"
_FOR_NO_TREE = (HELLO, LOAD, DESCRIBE, CHECK)
# The length of a request with no detail and no changes, and the answers to most of those.
_BARE = HEADER.size + 1
_BARE_ANSWERS = [bytes(Writer(None).finish(DONE, status)) for status in range(4)]


class Tree:
    def __init__(self, plans: list[Record]) -> None:
        self.blackboard = Blackboard()
        self.plans = {plan["number"]: plan for plan in map(Record.fields, plans)}
        self.nodes: dict[int, Node] = {}

    def bind(self, leaf: Leaf, ports: list[Record]) -> dict[str, Binding]:
        bindings = {}
        for given in map(Record.fields, ports):
            key, name = given.get("key"), given["name"]
            entry = self.blackboard.entry((key[0], key[1])) if key else Entry(None, given["value"])
            bindings[name] = Binding(leaf.ports[name], entry, self.blackboard)
        return bindings

    def close(self) -> None:
        """One node's exception does not keep the others from their clean-up."""
        errors = []
        for node in reversed(self.nodes.values()):
            try:
                node.close()
            except BaseException as error:
                errors.append(report(error))
        if errors:
            raise Problem(errors[0])


class Host:
    def __init__(self, arguments: list[str], wake: Callable[[], None]) -> None:
        self._arguments, self._wake = arguments, wake
        self._leaves: dict[str, Leaf] = {}
        self._places: dict[str, str] = {}
        self._trees: dict[int, Tree] = {}
        self._background = Background(wake)
        self._ros_settings: dict[str, Any] | None = None
        self._ros: Ros | None = None
        self._callback_error: Problem | None = None

    def answer(self, frame: bytes) -> bytes | bytearray:
        _, kind, _, state, tree_number, number, now = HEADER.unpack_from(frame)
        tree = None if kind in _FOR_NO_TREE else self._trees.get(tree_number)
        try:
            detail: Raw = None
            if len(frame) > _BARE:
                reader = Reader(frame)
                detail = reader.value()
                if kind == OPEN:
                    tree = self._trees[tree_number] = self._open(detail.fields())
                for key, raw in reader.changes():
                    if tree and raw is not SAME:
                        tree.blackboard.entry(key).raw = raw
            if tree is None:
                return Writer(self._answer_for_no_tree(kind, detail)).finish(DONE)
            if kind == TICK:
                return self._tick(tree, tree.nodes[number], state, now, detail)
            if kind == CREATE:
                tree.nodes[number] = self._create(tree, tree.plans[number])
            elif kind == HALT and number in tree.nodes:
                tree.nodes[number].halt(now)
            elif kind == CLOSE:
                self._trees.pop(tree_number).close()
                return _BARE_ANSWERS[0]
            return self._with_writes(tree, None).finish(DONE)
        except BaseException as error:
            if tree:
                tree.blackboard.writes.clear()
            why = Record.of({"reason": report(error), "trace": traceback_of(error)})
            return Writer(why).finish(ERROR, node=number)

    def close(self, seconds: float) -> None:
        """Halts all nodes, and waits at most that long for them to end."""
        for tree in self._trees.values():
            with contextlib.suppress(Problem):
                tree.close()
        self._background.finish(seconds)
        if self._ros:
            self._ros.close()

    def _tick(
        self, tree: Tree, node: Node, state: int, now: int, released: list[int] | None
    ) -> bytes | bytearray:
        for number in released or ():
            objects.pop(number, None)
        if self._callback_error:
            problem, self._callback_error = self._callback_error, None
            raise problem
        is_repeated = state in (SUCCESS, FAILURE) and node.keeps_its_result
        status = state if is_repeated else node.tick(state == RUNNING, now)
        reason = node.reason if status == FAILURE else ""
        wake_at = node.wake_at if status == RUNNING else 0
        if not (reason or wake_at or tree.blackboard.writes):
            return _BARE_ANSWERS[status]
        return self._with_writes(tree, reason or None).finish(DONE, status, 0, wake_at)

    @staticmethod
    def _with_writes(tree: Tree, detail: Raw) -> Writer:
        writer = Writer(detail)
        for key, raw in tree.blackboard.writes:
            writer.change(key, raw)
        tree.blackboard.writes.clear()
        return writer

    def _answer_for_no_tree(self, kind: int, detail: Record) -> Raw:
        if kind == HELLO:
            self._greet(detail.fields())
        elif kind == LOAD:
            self._load(detail.fields()["name"])
        elif kind == CHECK:
            self._check_literal(**{name: detail.fields()[name] for name in ("id", "port", "text")})
        elif kind == DESCRIBE:
            self._start_ros()
            nodes = [leaf.describe() for leaf in self._leaves.values()]
            return Record.of({"nodes": nodes, "checks_literals": True})
        return None

    def _greet(self, hello: dict[str, Any]) -> None:
        if hello["protocol"] != PROTOCOL:
            raise Problem(f"it speaks version {PROTOCOL} of the protocol, not {hello['protocol']}")
        if "ros" in hello:
            self._ros_settings = hello["ros"].fields()
            _console.stop_waiting()
        else:
            self._background = VirtualBackground()

    def _load(self, name: str) -> None:
        is_new = _files.load(name)
        if is_new and not _api.definitions:
            raise Problem(
                "it defines no leaf; mark one with @bt.condition, @bt.function or @bt.action"
            )
        while _api.definitions:
            self._add(_api.definitions.pop(0))

    def _start_ros(self) -> None:
        """After all files, since one of them may call `rclpy.init` itself."""
        wanted = any(leaf.wants_ros_node for leaf in self._leaves.values())
        if wanted and self._ros_settings:
            self._ros = Ros(
                f"{self._ros_settings['node_name']}_python_host",
                self._ros_settings["parameters"].fields(),
                self._arguments,
                self._note_callback_error,
            )

    def _add(self, definition: _api.Definition) -> None:
        id, place = id_of(definition), place_of(definition)
        if id in self._leaves:
            raise Problem(f"`{id}` is defined twice, at {self._places[id]} and at {place}")
        try:
            leaf_class = BehaviourLeaf if definition.role == "behaviour" else FunctionLeaf
            self._leaves[id], self._places[id] = leaf_class(definition), place
        except Exception as error:
            raise Problem(f"`{id}` ({place}): {report(error)}") from None

    def _check_literal(self, id: str, port: str, text: str) -> None:
        try:
            self._leaves[id].ports[port].type.read(text)
        except Mismatch as mismatch:
            raise Problem(str(mismatch)) from None

    def _open(self, detail: dict[str, Any]) -> Tree:
        self._callback_error = None
        self._background.open_tree()
        return Tree(detail["nodes"])

    def _create(self, tree: Tree, plan: dict[str, Any]) -> Node:
        leaf = self._leaves[plan["id"]]
        bindings = tree.bind(leaf, plan["ports"])
        return leaf.create(
            Plan(plan["name"], bindings, self._background, self._ros and self._ros.node)
        )

    def _note_callback_error(self, error: BaseException) -> None:
        if not self._callback_error:
            problem = Problem(f"a callback of the Python host's ROS node raised {report(error)}")
            problem.__cause__ = error
            self._callback_error = problem
            self._wake()

"""The leaves that py_trees behaviours are."""

import inspect
from dataclasses import dataclass
from typing import Any

from ._annotations import ANYTHING, type_of
from ._api import Definition
from ._functions import parameters_of
from ._nodes import FAILURE, RUNNING, SUCCESS, Leaf, Node, Plan
from ._ports import ABSENT, Binding, Port, Problem
from ._ros import entities_of
from ._wire import Raw

_STATUSES = {"RUNNING": RUNNING, "SUCCESS": SUCCESS, "FAILURE": FAILURE}


@dataclass
class _Mirrored:
    """A tree's value in a key of py_trees' blackboard."""

    # What py_trees had there from elsewhere, which comes back where the tree has no value.
    hidden: Any = None
    raw: Raw = None
    value: Any = None


_mirrored: dict[str, _Mirrored] = {}


def _clients(root: Any) -> list[Any]:
    return [client for behaviour in root.iterate() for client in behaviour.blackboards]


def _declared_ports(behaviour: Any) -> dict[str, Any]:
    """Those of a `BehaviourWithPorts`."""
    has_ports = hasattr(behaviour, "setup_ports")
    return behaviour.input_ports() | behaviour.output_ports() if has_ports else {}


class BehaviourLeaf(Leaf):
    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        import py_trees

        self.is_asynchronous = not definition.is_condition
        self.kind = "Condition" if definition.is_condition else "Action"
        self.py_trees, self._make = py_trees, definition.code
        self._base: Any = py_trees.behaviour.Behaviour
        self.storage = py_trees.blackboard.Blackboard.storage
        self._arguments = definition.arguments
        parameters = {parameter.name: parameter for parameter in parameters_of(self._make)[0]}
        self._takes_name = parameters.pop("name", None) is not None
        # The ports that are arguments of the constructor, and those that are keys of py_trees.
        self.settings: dict[str, Port] = {}
        self.keys: dict[str, Port] = {}
        for name, parameter in parameters.items():
            default = self._arguments.get(name, parameter.default)
            if default is ABSENT:
                raise Problem(f"its constructor needs `{name}`: add {name}=... to bt.behaviour()")
            if type(default) in (bool, int, float, str) and not name.startswith("_"):
                port = Port.of(name, parameter.annotation, "input", default)
                self.settings[name] = self.ports[port.name] = port
        self._inspect_a_sample()

    def create(self, plan: Plan) -> Node:
        return BehaviourNode(self, plan)

    def make(self, name: str, settings: dict[str, Any]) -> Any:
        named = {"name": name} if self._takes_name else {}
        behaviour = self._make(**named | self._arguments | settings)
        if not isinstance(behaviour, self._base):
            raise Problem(f"it gave {type(behaviour).__name__}, which is no py_trees Behaviour")
        if ports := _declared_ports(behaviour):
            behaviour.setup_ports({port: f"/{self.id}/{port}" for port in ports})
        return behaviour

    def _inspect_a_sample(self) -> None:
        """Only an instance knows its keys. It is not set up, and leaves no trace."""
        before = dict(self.storage)
        sample = self.make(self.id, {})
        classes = [cls for behaviour in sample.iterate() for cls in inspect.getmro(type(behaviour))]
        theirs = [cls for cls in classes if not cls.__module__.startswith("py_trees.")]
        self.wants_ros_node = any("setup" in vars(cls) for cls in theirs)
        self.needs_robot |= any(cls.__module__.startswith("py_trees_ros.") for cls in classes)
        written: dict[str, bool] = {}
        for client in _clients(sample):
            for key in client.read | client.write | client.exclusive:
                stored = client.remappings[key]
                written[stored] = written.get(stored, False) or key not in client.read
            client.unregister(clear=False)
        for key in sorted(written):
            self._add_key(key, written[key], sample)
        self.storage.clear()
        self.storage.update(before)

    def _add_key(self, key: str, is_written: bool, sample: Any) -> None:
        name = key.removeprefix(f"/{self.id}/")
        if declared := _declared_ports(sample).get(name):
            direction = "output" if name in sample.output_ports() else "input"
            port = Port(name, type_of(declared.data_type), direction, declared.description, None)
        else:
            name = key.strip("/").replace("/", "_")
            direction = "inout" if is_written else "input"
            # py_trees has one blackboard for the whole tree.
            port = Port(name, ANYTHING, direction, f"The py_trees key {key}", None, f"@{name}")
        while port.name in self.ports or port.name in ("name", "ID") or port.name[0] == "_":
            port.name = f"key_{port.name}"
        self.keys[key] = self.ports[port.name] = port


class BehaviourNode(Node):
    def __init__(self, leaf: BehaviourLeaf, plan: Plan) -> None:
        self._leaf, self._ros_node = leaf, plan.ros_node
        self.keeps_its_result, bindings = leaf.is_asynchronous, plan.bindings
        self._keys = [
            (key, bindings[it.name]) for key, it in leaf.keys.items() if it.name in bindings
        ]
        self._unbound = [key for key, port in leaf.keys.items() if port.name not in bindings]
        settings = {}
        for name, port in leaf.settings.items():
            if binding := bindings.get(port.name):
                if binding.entry.key:
                    raise Problem(f"`{port.name}` goes to the constructor, so it cannot be a key")
                settings[name] = binding.read()
        earlier = entities_of(self._ros_node)
        self._pull()
        before = dict(leaf.storage)
        self._root = leaf.make(plan.name, settings)
        for behaviour in self._root.iterate():
            behaviour.setup(**({"node": self._ros_node} if self._ros_node else {}))
        self._entities = entities_of(self._ros_node) - earlier
        self._push([it for it in self._keys if leaf.storage.get(it[0]) is not before.get(it[0])])

    def tick(self, is_running: bool, now: int) -> int:
        self._pull()
        self._root.tick_once()
        self._push(self._keys)
        self.reason = str(self._root.feedback_message)
        if self._root.status.name not in _STATUSES:
            raise Problem("its update() must return RUNNING, SUCCESS or FAILURE")
        if self._root.status.name == "RUNNING" and not self._leaf.is_asynchronous:
            raise Problem("it is RUNNING, which a condition cannot be; remove is_condition=True")
        return _STATUSES[self._root.status.name]

    def halt(self, now: int) -> None:
        self._pull()
        self._root.stop(self._leaf.py_trees.common.Status.INVALID)
        self._push(self._keys)

    def close(self) -> None:
        if self._root.status.name == "RUNNING":
            self.halt(0)
        for behaviour in self._root.iterate():
            behaviour.shutdown()
        for client in _clients(self._root):
            client.unregister(clear=False)
        # Behaviours count on their ROS node to end with their tree, and this one serves every run.
        for destroy, entity in self._entities & entities_of(self._ros_node):
            getattr(self._ros_node, destroy)(entity)

    def _pull(self) -> None:
        storage = self._leaf.storage
        for key in self._unbound:
            self._forget(key)
        for key, binding in self._keys:
            raw = binding.entry.raw
            if raw is None:
                self._forget(key)
                continue
            mirrored = _mirrored.setdefault(key, _Mirrored(hidden=storage.get(key)))
            if mirrored.raw is not raw:
                mirrored.raw, mirrored.value = raw, binding.read()
            storage[key] = mirrored.value

    def _forget(self, key: str) -> None:
        storage, mirrored = self._leaf.storage, _mirrored.pop(key, None)
        if mirrored and key in storage and storage[key] is mirrored.value:
            storage[key] = mirrored.hidden
            if mirrored.hidden is None:
                del storage[key]

    def _push(self, keys: list[tuple[str, Binding]]) -> None:
        for key, binding in keys:
            if binding.port.direction == "input":
                continue
            value, mirrored = self._leaf.storage.get(key), _mirrored.setdefault(key, _Mirrored())
            raw = None if value is None else binding.convert(value)
            # It may also have been changed in place.
            if value is not mirrored.value or raw != binding.entry.raw:
                binding.write(raw)
            mirrored.raw, mirrored.value = binding.entry.raw, value

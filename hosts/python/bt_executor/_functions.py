"""The leaves that decorated functions and classes are."""

import asyncio
import inspect
import sys
import threading
import types
import typing
from collections.abc import Callable
from typing import Any

from ._annotations import Unresolved, fields_of, has_fields, hints_of, without_notes
from ._api import Definition, Failure, Halt
from ._background import Future
from ._nodes import FAILURE, RUNNING, SUCCESS, Leaf, Node, Plan, report
from ._ports import ABSENT, Binding, Port, Problem
from ._wire import Raw

Outputs = list[tuple[Binding, Raw]]


def _is_ros_node(annotation: Any) -> bool:
    return getattr(annotation, "__name__", "") == "Node" and (
        annotation.__module__ == "rclpy.node" or issubclass(annotation, Unresolved)
    )


def parameters_of(code: Callable[..., Any]) -> tuple[list[inspect.Parameter], Any]:
    """Its named parameters and its return annotation, with all annotations evaluated."""
    inner = getattr(code, "func", code)
    hints = hints_of(inner.__init__ if inspect.isclass(inner) else inner)
    parameters = [
        parameter.replace(annotation=hints.get(parameter.name, ABSENT))
        for parameter in inspect.signature(code).parameters.values()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    return parameters, hints.get("return", ABSENT)


class FunctionLeaf(Leaf):
    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        self.code: Any = definition.code
        self.role = definition.role
        self.is_class = inspect.isclass(self.code)
        self.is_asynchronous = self.role == "action"
        self.kind = "Condition" if self.role == "condition" else "Action"
        # The port of each parameter, and of each field of the result. "" is the whole result.
        self.inputs: dict[str, Port] = {}
        self.outputs: dict[str, Port] = {}
        # The names of the parameters that are no ports.
        self.halts: list[str] = []
        self.ros_nodes: list[str] = []
        self.ros_nodes_of_class: list[str] = []

        call = self._read_class() if self.is_class else self.code
        self.is_coroutine = inspect.iscoroutinefunction(call) or inspect.iscoroutinefunction(
            inspect.unwrap(call)
        )
        if self.is_coroutine and not self.is_asynchronous:
            raise Problem(f"a {self.role} ends within its tick; make an `async def` a @bt.action")
        if inspect.isgeneratorfunction(call) or inspect.isasyncgenfunction(call):
            raise Problem("a leaf cannot yield; to take time, make it an `async def` that awaits")
        parameters, result = parameters_of(call)
        for parameter in parameters:
            self._add_parameter(parameter)
        if self.role != "condition":
            self._add_result(result)
        self.wants_ros_node = bool(self.ros_nodes or self.ros_nodes_of_class)

    def create(self, plan: Plan) -> Node:
        if self.is_asynchronous:
            return (Coroutine if self.is_coroutine else Threaded)(self, plan)
        return (Condition if self.role == "condition" else Function)(self, plan)

    def _read_class(self) -> Callable[..., Any]:
        if not any("__call__" in vars(cls) for cls in inspect.getmro(self.code)):
            raise Problem("a class needs a `__call__` method, which is the leaf")
        for parameter in parameters_of(self.code)[0]:
            if self._takes_ros_node(parameter):
                self.ros_nodes_of_class.append(parameter.name)
            elif parameter.default is ABSENT:
                raise Problem(f"ports are parameters of `__call__`; move `{parameter.name}` there")
        return types.MethodType(self.code.__call__, self.code)

    def _takes_ros_node(self, parameter: inspect.Parameter) -> bool:
        """One that may be None does not keep the leaf from running in a simulation."""
        annotation = without_notes(parameter.annotation)
        options = typing.get_args(annotation)
        is_optional = types.NoneType in options and any(map(_is_ros_node, options))
        is_needed = _is_ros_node(annotation)
        self.needs_robot |= is_needed and parameter.default is not None
        return is_needed or is_optional

    def _add_parameter(self, parameter: inspect.Parameter) -> None:
        name, annotation = parameter.name, parameter.annotation
        if parameter.kind == parameter.POSITIONAL_ONLY:
            raise Problem(f"ports are passed by name, so `{name}` cannot stand before a `/`")
        if self._takes_ros_node(parameter):
            self.ros_nodes.append(name)
        elif annotation is Halt or Halt in typing.get_args(annotation):
            if not self.is_asynchronous:
                raise Problem(f"only a @bt.action can be halted; remove `{name}`")
            self.halts.append(name)
        else:
            port = Port.of(name, annotation, "input", parameter.default)
            self.inputs[name] = self.ports[port.name] = port

    def _add_result(self, annotation: Any) -> None:
        result = without_notes(annotation)
        if result in (types.NoneType, typing.NoReturn):
            return
        self.result_class = result
        for field, hint in (fields_of(result) if has_fields(result) else {"": annotation}).items():
            port = self.outputs[field] = Port.of(field or "result", hint, "output")
            self.ports.setdefault(port.name, port)
            if self.ports[port.name] is not port:
                self.ports[port.name].direction = "inout"


class Function(Node):
    def __init__(self, leaf: FunctionLeaf, plan: Plan) -> None:
        self._leaf, self._background = leaf, plan.background
        self._fixed = dict.fromkeys(leaf.ros_nodes, plan.ros_node)
        self._readers = []
        for name, port in leaf.inputs.items():
            if binding := plan.bindings.get(port.name):
                # A leaf may change what it is given, and that must not reach its next call.
                is_kept = port.type.is_immutable or leaf.role == "condition"
                self._readers.append((name, binding.read_once if is_kept else binding.read))
            else:
                self._fixed[name] = port.default
        self._outputs = [
            (field, plan.bindings[port.name].with_port(port))
            for field, port in leaf.outputs.items()
            if port.name in plan.bindings
        ]
        self._call = leaf.code
        if leaf.is_class:
            self._call = leaf.code(**dict.fromkeys(leaf.ros_nodes_of_class, plan.ros_node))

    def tick(self, is_running: bool, now: int) -> int:
        try:
            return self._conclude(self._call(**self._arguments()))
        except Failure as failure:
            self.reason = str(failure)
            return FAILURE

    def close(self) -> None:
        if self._leaf.is_class and hasattr(self._call, "close"):
            self._call.close()

    def _arguments(self) -> dict[str, Any]:
        arguments = self._fixed.copy()
        for name, read in self._readers:
            arguments[name] = read()
        return arguments

    def _conclude(self, result: Any) -> int:
        return self._succeed(self._convert(result))

    def _convert(self, result: Any) -> Outputs:
        outputs = []
        for field, binding in self._outputs:
            if field and not isinstance(result, expected := self._leaf.result_class):
                raise Problem(f"it returned {type(result).__name__}, not {expected.__name__}")
            outputs.append((binding, binding.convert(getattr(result, field) if field else result)))
        return outputs

    def _succeed(self, outputs: Outputs) -> int:
        for binding, raw in outputs:
            binding.write(raw)
        return SUCCESS


class Condition(Function):
    def _conclude(self, result: Any) -> int:
        if result is None:
            raise Problem("it returned None, and a condition must return true or false")
        self.reason = ""
        return SUCCESS if result else FAILURE


class Action(Function):
    """Each start makes a *run*, whose future gets its outputs or its exception."""

    keeps_its_result = True

    def __init__(self, leaf: FunctionLeaf, plan: Plan) -> None:
        super().__init__(leaf, plan)
        self._name = plan.name
        self._run: Future | None = None
        self._halted_run: Future | None = None
        self._halt = Halt()

    def tick(self, is_running: bool, now: int) -> int:
        if not is_running:
            self.halt(now)
        if self._halted_run:
            # Two runs of one node never overlap, so a clean-up cannot undo the next start.
            self._wait(self._halted_run, now)
            if not self._halted_run.done():
                return RUNNING
            self._halted_run = None
        if self._run:
            self._wait(self._run, now)
        else:
            self._halt = Halt()
            arguments = self._arguments() | dict.fromkeys(self._leaf.halts, self._halt)
            self._run = self._background.begin(now)
            self._start(self._run, arguments, now)
            # How soon a thread ends is chance, which must not decide what the tree does.
            if not (self._leaf.is_coroutine and self._run.done()):
                self._run.add_done_callback(lambda _: self._background.wake())
                return RUNNING
        if not self._run.done():
            return RUNNING
        run, self._run = self._run, None
        if isinstance(error := run.exception(), Failure):
            self.reason = str(error)
            return FAILURE
        if error is not None:
            raise error
        return self._succeed(run.result())

    def halt(self, now: int) -> None:
        if self._run:
            self._halted_run, self._run = self._run, None
            self._halted_run.add_done_callback(self._note_late_error)
            self._halt.set()
            self._cancel(now)

    def close(self) -> None:
        self.halt(0)
        if self._halted_run:
            self._halted_run.add_done_callback(lambda _: Function.close(self))
        else:
            super().close()

    def _note_late_error(self, halted_run: Future) -> None:
        """Nobody waits for a halted run, so its exception can be no fault."""
        error = halted_run.exception()
        if error and not isinstance(error, Failure):
            print(f"{self._name} raised this after its halt: {report(error)}", file=sys.stderr)

    def _end(self, run: Future, halt: Halt, result: Any) -> None:
        run.set_result([] if halt.is_set() else self._convert(result))

    def _start(self, run: Future, arguments: dict[str, Any], now: int) -> None:
        raise NotImplementedError

    def _wait(self, run: Future, now: int) -> None:
        raise NotImplementedError

    def _cancel(self, now: int) -> None:
        pass


class Threaded(Action):
    def _start(self, run: Future, arguments: dict[str, Any], now: int) -> None:
        def work(halt: Halt) -> None:
            try:
                self._end(run, halt, self._call(**arguments))
            except BaseException as error:
                run.set_exception(error)
            self._background.end(run)

        threading.Thread(target=work, args=[self._halt], name=self._name, daemon=True).start()

    def _wait(self, run: Future, now: int) -> None:
        self._background.keep_pace(run, now)


class Coroutine(Action):
    def _start(self, run: Future, arguments: dict[str, Any], now: int) -> None:
        async def work(halt: Halt) -> None:
            try:
                self._end(run, halt, await self._call(**arguments))
            except BaseException as error:
                if isinstance(error, asyncio.CancelledError) and halt.is_set():
                    run.set_result([])
                elif not isinstance(error, GeneratorExit):
                    run.set_exception(error)
            self._background.end(run)

        def start() -> None:
            self._task = asyncio.create_task(work(self._halt), name=self._name)

        self._background.call(start, now)
        self._wait(run, now)

    def _wait(self, run: Future, now: int) -> None:
        self.wake_at = self._background.advance(now)

    def _cancel(self, now: int) -> None:
        self._background.call(self._task.cancel, now)

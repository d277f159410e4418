"""What a leaf file uses. It only notes the leaves; a host makes nodes of them."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, overload

Code = TypeVar("Code", bound=Callable[..., Any])
Role = Literal["condition", "function", "action", "behaviour"]


class Failure(Exception):
    """Ends the leaf with FAILURE. Its text is the reason that logs and the viewer show."""


class Halt(threading.Event):
    """An action's parameter of this type is no port: it is set when the leaf is halted."""


@dataclass
class Definition:
    role: Role
    code: Callable[..., Any]
    id: str | None
    needs_robot: bool
    is_condition: bool = False
    arguments: dict[str, Any] = field(default_factory=dict)


definitions: list[Definition] = []


class Decorator:
    """Used bare, or with `id` (by default the function's name) and `needs_robot`.

    `btx sim` does not run a leaf that needs the robot, but plays it as it does a ROS leaf.
    """

    def __init__(self, role: Role) -> None:
        self._role = role

    @overload
    def __call__(self, code: Code, /, *, id: str = ..., needs_robot: bool = ...) -> Code: ...

    @overload
    def __call__(self, /, *, id: str = ..., needs_robot: bool = ...) -> Callable[[Code], Code]: ...

    def __call__(
        self, code: Any = None, /, *, id: str | None = None, needs_robot: bool = False
    ) -> Any:
        def define(code: Code) -> Code:
            if not callable(code):
                raise TypeError(f'bt.{self._role} takes a function; to name it, write id="..."')
            definitions.append(Definition(self._role, code, id, needs_robot))
            return code

        return define if code is None else define(code)


condition = Decorator("condition")
"""A leaf that is SUCCESS if the function returns true, and FAILURE if it returns false."""

function = Decorator("function")
"""A leaf that ends within its tick. What it returns goes to its output ports."""

action = Decorator("action")
"""A leaf that is RUNNING until it returns: an `async def`, or a plain `def` on a thread."""


def behaviour(
    make: Code,
    /,
    *,
    id: str | None = None,
    needs_robot: bool = False,
    is_condition: bool = False,
    **arguments: Any,
) -> Code:
    """Makes a leaf of a py_trees `Behaviour` class, or of a function that returns a behaviour.

    Each node of a tree calls `make` with `arguments`, and with its `name` if `make` takes one.
    With `is_condition` it is never RUNNING, and every parent asks it anew on each tick.
    """
    if not callable(make):
        raise TypeError("each node needs a behaviour of its own: pass its class and arguments")
    definitions.append(Definition("behaviour", make, id, needs_robot, is_condition, arguments))
    return make

"""The host's rclpy node. Only a leaf that asks for it makes the host import rclpy."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Generator
from typing import Any

_ENTITIES = ("publisher", "subscription", "client", "service", "timer")


def entities_of(node: Any) -> set[tuple[str, Any]]:
    """What has been created on a node, each with the name of the method that destroys it."""
    kinds = _ENTITIES if node else ()
    return {(f"destroy_{kind}", entity) for kind in kinds for entity in getattr(node, f"{kind}s")}


class Ros:
    """A node that spins on a thread of its own."""

    def __init__(
        self,
        name: str,
        parameters: dict[str, Any],
        arguments: list[str],
        on_error: Callable[[BaseException], None],
    ) -> None:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.signals import SignalHandlerOptions

        # Its own context would hide it from tf2 and other libraries, which use the default one.
        if not rclpy.ok():
            rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
        self._rclpy, self._on_error = rclpy, on_error
        self.node = rclpy.create_node(name, cli_args=arguments)
        for parameter, value in parameters.items():
            if not self.node.has_parameter(parameter):
                self.node.declare_parameter(parameter, value, ignore_override=True)
        _let_asyncio_await(rclpy.task.Future)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._is_closing = False
        self._thread = threading.Thread(target=self._spin, name="rclpy", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._is_closing = True
        self._executor.wake()
        self._thread.join()
        self.node.destroy_node()
        self._rclpy.try_shutdown()

    def _spin(self) -> None:
        from rclpy.exceptions import InvalidHandle

        while not self._is_closing and self._rclpy.ok():
            try:
                # Another thread may destroy an entity just as the executor takes it up.
                with contextlib.suppress(InvalidHandle):
                    self._executor.spin_once()
            except BaseException as error:
                self._on_error(error)


def _let_asyncio_await(future_class: Any) -> None:
    """As rclpy has it, awaiting one of its futures in asyncio is a busy loop or an error."""
    original = future_class.__await__

    def wait(future: Any) -> Generator[Any, None, Any]:
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            loop = None
        if loop and not future.done():
            is_done = asyncio.Event()
            future.add_done_callback(lambda _: loop.call_soon_threadsafe(is_done.set))
            yield from is_done.wait().__await__()
            return future.result()
        return (yield from original(future))

    future_class.__await__ = wait

"""Runs an rclpy node that a Rust test drives with `Process::request`, all on one thread."""

import inspect
import json
import os
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.task import Future

POLL_PERIOD = 0.01
REMINDER_PERIOD = 0.5


def emit(**event: Any) -> None:
    """Prints one line for `Process::events` and `Process::wait_for_event`."""
    sys.stdout.write(json.dumps(event) + "\n")
    sys.stdout.flush()


class Fixture(Node):
    """A node whose methods, plain or `async`, are the operations that a test can request."""

    def __init__(self, name: str) -> None:
        super().__init__(name, start_parameter_services=False, enable_rosout=False)
        self._waiting: list[tuple[Callable[[], bool], Future]] = []
        self._poll = self.create_timer(POLL_PERIOD, self._wake_waiting)
        self._poll.cancel()
        self._lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._lines_arrived = self.create_guard_condition(self._start_requests)

    async def until(self, condition: Callable[[], bool]) -> None:
        """Awaits a condition while the node goes on working."""
        if not condition():
            future = Future(executor=self.executor)
            self._waiting.append((condition, future))
            if self._poll.is_canceled():
                self._poll.reset()
            await self.finished(future)

    async def sleep(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        await self.until(lambda: time.monotonic() >= deadline)

    async def finished(self, future: Future) -> Any:
        """Awaits a future. Some rclpy versions resume a task only when the executor is woken."""
        future.add_done_callback(lambda _: self.executor.wake())
        return await future

    def serve(self) -> None:
        """Answers requests until standard input closes, which it does if the test dies."""
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        threading.Thread(target=self._read_lines, daemon=True).start()
        threading.Thread(target=self._remind, daemon=True).start()
        executor.spin()

    def _wake_waiting(self) -> None:
        for entry in list(self._waiting):
            condition, future = entry
            if condition():
                self._waiting.remove(entry)
                future.set_result(None)
        if not self._waiting:
            self._poll.cancel()

    def _read_lines(self) -> None:
        for line in sys.stdin:
            self._lines.put(line)
            self._lines_arrived.trigger()
        os._exit(0)

    def _remind(self) -> None:
        """A trigger that comes just as a busy wait set wakes can be lost."""
        while True:
            time.sleep(REMINDER_PERIOD)
            if not self._lines.empty():
                self._lines_arrived.trigger()

    def _start_requests(self) -> None:
        while not self._lines.empty():
            self.executor.create_task(self._answer, json.loads(self._lines.get()))

    async def _answer(self, request: dict[str, Any]) -> None:
        try:
            value = getattr(self, request["op"])(**request["arguments"])
            emit(reply_to=request["id"], value=await value if inspect.isawaitable(value) else value)
        except Exception:
            emit(reply_to=request["id"], error=traceback.format_exc())

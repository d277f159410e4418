"""Servers of any type that report each request and answer only as their test says."""

from collections import defaultdict, deque
from typing import Any

import rclpy
from fixture import emit
from probe import Json, Probe
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from ros_json import from_json, load_type, to_json


class Servers(Probe):
    def __init__(self) -> None:
        super().__init__()
        self._types: dict[str, Any] = {}
        self._group = ReentrantCallbackGroup()
        # Oldest first: the goal handle, if it is a goal, and the future of its answer.
        self._open: defaultdict[str, deque[tuple[Any, Future]]] = defaultdict(deque)

    def offer_action(self, name: str, type_name: str) -> None:
        self._types[name] = load_type(type_name)

        async def execute(handle: Any) -> Any:
            return await self._hold(name, handle.request, handle)

        def agree_to_cancel(_: Any) -> CancelResponse:
            emit(cancel=name)
            return CancelResponse.ACCEPT

        ActionServer(
            self,
            self._types[name],
            name,
            execute,
            cancel_callback=agree_to_cancel,
            callback_group=self._group,
        )

    def offer_service(self, name: str, type_name: str) -> None:
        self._types[name] = load_type(type_name)

        async def answer(request: Any, _: Any) -> Any:
            return await self._hold(name, request, None)

        self.create_service(self._types[name], name, answer, callback_group=self._group)

    async def end(self, name: str, how: str, result: Json) -> None:
        """Ends the oldest goal. `how` is succeed, abort or canceled."""
        handle, answer = self._open[name].popleft()
        await self.until(lambda: how != "canceled" or handle.is_cancel_requested)
        getattr(handle, how)()
        answer.set_result(from_json(self._types[name].Result, result))

    def feed_back(self, name: str, feedback: Json) -> None:
        handle, _ = self._open[name][-1]
        handle.publish_feedback(from_json(self._types[name].Feedback, feedback))

    def respond(self, name: str, response: Json) -> None:
        _, answer = self._open[name].popleft()
        answer.set_result(from_json(self._types[name].Response, response))

    async def _hold(self, name: str, request: Any, handle: Any) -> Any:
        answer = Future(executor=self.executor)
        self._open[name].append((handle, answer))
        emit(server=name, request=to_json(request))
        return await self.finished(answer)


if __name__ == "__main__":
    rclpy.init()
    Servers().serve()

"""An action server that preempts as Nav2's do, reports what it sees, and fails when told to."""

import random
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any

from fixture import Fixture, emit
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future

# Does one step of a goal's work at each `next`, and returns the result.
Work = Generator[None, None, Any]

# Nav2's servers can overlook a goal that comes just as the one before it ends.
HANDOVER = 0.4  # s
FEEDBACK_PERIOD = 0.05  # s


@dataclass
class Faults:
    """Each names the servers that it applies to."""

    # The error codes with which the next goals are aborted, one each.
    aborts: dict[str, list[int]] = field(default_factory=dict)
    # Goals here make no progress, though they can be preempted, cancelled and aborted.
    held: list[str] = field(default_factory=list)
    # A cancel here is accepted, but the goal does not end.
    slow_to_stop: list[str] = field(default_factory=list)
    # Goals sent here are acknowledged only once the server is taken off this list.
    unanswered: list[str] = field(default_factory=list)
    # Every acknowledgement comes a random time late, up to this many seconds.
    ack_delay: float = 0.0
    # The next goal that follows another closely is accepted, but neither run nor ended by a cancel.
    overlooks: list[str] = field(default_factory=list)
    # Whether the controller and the behaviors send feedback, as Nav2's do.
    has_feedback: bool = True


@dataclass
class Job:
    handle: Any
    work: Work
    result: Future
    is_overlooked: bool
    last_feedback: float = 0.0


class Server:
    """It has one goal. A newer one aborts it and takes over, with no stop in between."""

    def __init__(
        self,
        node: Fixture,
        faults: Faults,
        name: str,
        action: Any,
        work: Callable[[Any], Work],
        describe: Callable[[Any], str],
    ) -> None:
        self.name = name
        self.job: Job | None = None
        self._node, self._faults = node, faults
        self._action, self._work, self._describe = action, work, describe
        self._results: dict[bytes, Future] = {}
        self._random = random.Random(name)
        self._last_end = 0.0
        ActionServer(
            node,
            action,
            name,
            self._await_result,
            goal_callback=self._acknowledge,
            handle_accepted_callback=self._begin,
            cancel_callback=self._agree_to_cancel,
            callback_group=ReentrantCallbackGroup(),
        )

    def step(self) -> None:
        if self.job is None or self.job.is_overlooked:
            return
        self._send_feedback(self.job)
        if self.job.handle.is_cancel_requested:
            if self.name not in self._faults.slow_to_stop:
                self._end("canceled", self._action.Result())
        elif codes := self._faults.aborts.get(self.name):
            why = f"{self.name} gave up"
            self._end("aborted", self._action.Result(error_code=codes.pop(0), error_msg=why))
        elif self.name not in self._faults.held:
            try:
                next(self.job.work)
            except StopIteration as done:
                self._end("succeeded", done.value)

    def _send_feedback(self, job: Job) -> None:
        is_due = time.monotonic() - job.last_feedback >= FEEDBACK_PERIOD
        # The planner's feedback has no fields, and is never sent.
        has_any = bool(self._action.Feedback.get_fields_and_field_types())
        if is_due and has_any and self._faults.has_feedback:
            job.last_feedback = time.monotonic()
            job.handle.publish_feedback(self._action.Feedback())

    async def _acknowledge(self, _: Any) -> GoalResponse:
        await self._node.sleep(self._random.uniform(0, self._faults.ack_delay))
        await self._node.until(lambda: self.name not in self._faults.unanswered)
        return GoalResponse.ACCEPT

    def _agree_to_cancel(self, _: Any) -> CancelResponse:
        emit(request=f"cancel {self.name}")
        return CancelResponse.ACCEPT

    def _begin(self, handle: Any) -> None:
        if self.job:
            self._end("preempted", self._action.Result())
        emit(request=f"{self.name} {self._describe(handle.request)}")
        is_close = time.monotonic() - self._last_end < HANDOVER
        is_overlooked = is_close and self.name in self._faults.overlooks
        if is_overlooked:
            self._faults.overlooks.remove(self.name)
        result = Future(executor=self._node.executor)
        self.job = Job(handle, self._work(handle.request), result, is_overlooked)
        self._results[bytes(handle.goal_id.uuid)] = self.job.result
        handle.execute()

    async def _await_result(self, handle: Any) -> Any:
        return await self._node.finished(self._results.pop(bytes(handle.goal_id.uuid)))

    def _end(self, how: str, result: Any) -> None:
        assert self.job
        job, self.job, self._last_end = self.job, None, time.monotonic()
        endings = {"succeeded": job.handle.succeed, "canceled": job.handle.canceled}
        endings.get(how, job.handle.abort)()
        job.result.set_result(result)

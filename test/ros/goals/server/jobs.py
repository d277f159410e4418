"""What a mock server does with its goals, whichever way it talks to its clients."""

import heapq
import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from rclpy.node import Node
from ros_json import from_json

# Seconds, or the name of a gate that the test opens.
When = float | str


@dataclass(frozen=True)
class Plan:
    """How one goal is treated."""

    # From the request to the decision.
    admit: When = 0
    reject: bool = False
    # From the start to the end.
    work: When = 0
    outcome: str = "succeeded"
    # Messages a second, and their fields. The default suits Fibonacci: the order, then a count.
    feedback_rate: float = 0
    feedback: dict[str, Any] | None = None
    result: dict[str, Any] | None = None
    # "accept", "refuse", or for an unruly server "ignore".
    cancel: str = "accept"
    # From the cancel to the end.
    stop: When = 0
    # When the older goals are aborted, counted from the start.
    preempt: When | None = None

    # The rest is for an unruly server.
    # From the start to the acknowledgement.
    acknowledge: When = 0
    # From the end to the result.
    deliver: When = 0
    # "prompt", "late" (only after the result) or "never".
    status: str = "prompt"
    # Whether the result is forgotten as the goal ends.
    expire: bool = False
    # Whether feedback goes on after the end.
    haunt: bool = False


@dataclass(eq=False)
class Job:
    action: str
    action_type: Any
    id: str
    order: int
    plan: Plan
    publish: Callable[[Any], None]
    on_end: Callable[["Job"], None]
    canceling: bool = False
    outcome: str | None = None
    started: float = field(default_factory=time.monotonic)
    feedback_sent: int = 0

    def result(self) -> Any:
        fields = {"sequence": [self.order]} if self.plan.result is None else self.plan.result
        return from_json(self.action_type.Result, fields)

    def send_feedback(self) -> None:
        due = int((time.monotonic() - self.started) * self.plan.feedback_rate) + 1
        # A server that was frozen does not make up for all that it missed.
        for count in range(max(self.feedback_sent, due - 20), due):
            fields = self.plan.feedback or {"sequence": [self.order, count]}
            self.publish(from_json(self.action_type.Feedback, fields))
        self.feedback_sent = due


class Shop:
    """Runs jobs by their plans, and reports each step to `note`."""

    def __init__(self, node: Node, note: Callable[..., None]) -> None:
        self.note = note
        # Seconds for which a stock server lists an ended goal in every status message.
        self.result_timeout = 900
        self.active: list[Job] = []
        self._talking: list[Job] = []
        self._agenda: list[tuple[float, int, Callable[[], None]]] = []
        self._numbers = itertools.count()
        self._gates: dict[str, list[Callable[[], None]]] = {}
        self._open: set[str] = set()
        self._timer = node.create_timer(0.002, self._step)

    def later(self, when: When, action: Callable[[], None]) -> None:
        if when == 0 or when in self._open:
            action()
        elif isinstance(when, str):
            if when != "never":
                self._gates.setdefault(when, []).append(action)
        else:
            heapq.heappush(self._agenda, (time.monotonic() + when, next(self._numbers), action))
            self._wake()

    def open(self, gate: str) -> None:
        self._open.add(gate)
        for action in self._gates.pop(gate, []):
            action()

    def start(self, job: Job) -> None:
        older = [other for other in self.active if other.action == job.action]
        self._note("started", job, beside=len(self.active))
        self.active.append(job)
        if job.plan.preempt is not None:
            self.later(job.plan.preempt, lambda: self._abort(older))
        if job.plan.feedback_rate:
            self._talking.append(job)
            self._wake()
        self.later(job.plan.work, lambda: self._finish(job))

    def cancel(self, job: Job) -> bool:
        """Whether the job is now being cancelled."""
        self._note("cancel", job)
        if job.outcome is None and not job.canceling and job.plan.cancel == "accept":
            job.canceling = True
            self.later(job.plan.stop, lambda: self._end(job, "canceled"))
        return job.canceling

    def _abort(self, jobs: list[Job]) -> None:
        for job in jobs:
            self._end(job, "aborted")

    def _finish(self, job: Job) -> None:
        if not job.canceling:
            self._end(job, job.plan.outcome)

    def _end(self, job: Job, outcome: str) -> None:
        if job.outcome is None:
            job.outcome = outcome
            self.active.remove(job)
            self._note(outcome, job, feedback_sent=job.feedback_sent)
            job.on_end(job)

    def _note(self, event: str, job: Job, **more: Any) -> None:
        self.note(event=event, order=job.order, id=job.id, action=job.action, **more)

    def _wake(self) -> None:
        if self._timer.is_canceled():
            self._timer.reset()

    def _step(self) -> None:
        while self._agenda and self._agenda[0][0] <= time.monotonic():
            heapq.heappop(self._agenda)[2]()
        self._talking = [job for job in self._talking if job.outcome is None or job.plan.haunt]
        for job in self._talking:
            job.send_feedback()
        if not self._agenda and not self._talking:
            self._timer.cancel()

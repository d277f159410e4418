"""An action server made of its three services and two topics, so that it can break the rules."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from action_msgs.msg import GoalInfo, GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from jobs import Job, Plan, Shop
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import qos_profile_action_status_default

Reply = Callable[..., None]

CODES = {
    "succeeded": GoalStatus.STATUS_SUCCEEDED,
    "aborted": GoalStatus.STATUS_ABORTED,
    "canceled": GoalStatus.STATUS_CANCELED,
}
# How many ended goals stay in the status message, and how many keep their result.
LISTED, REMEMBERED = 4, 2000


@dataclass(eq=False)
class Entry:
    job: Job
    status: GoalStatus
    is_delivered: bool = False
    askers: list[Reply] = field(default_factory=list)


class Unruly:
    def __init__(
        self, node: Node, shop: Shop, name: str, action_type: Any, plan: Callable[[Any], Plan]
    ) -> None:
        self.node, self.shop, self.name = node, shop, name
        self.action_type, self.plan = action_type, plan
        self.entries: dict[str, Entry] = {}
        self.ended: deque[Entry] = deque(maxlen=LISTED)
        parts = action_type.Impl
        self.serve(parts.SendGoalService, "send_goal", self.on_goal)
        self.serve(parts.GetResultService, "get_result", self.on_result_request)
        self.serve(CancelGoal, "cancel_goal", self.on_cancel)
        self.feedback = node.create_publisher(parts.FeedbackMessage, f"{name}/_action/feedback", 10)
        self.statuses = node.create_publisher(
            GoalStatusArray, f"{name}/_action/status", qos_profile_action_status_default
        )

    def serve(self, kind: Any, part: str, handle: Callable[[Any, Reply], None]) -> None:
        """Hands each request to `handle`, which may reply at any time or never."""
        name = f"{self.name}/_action/{part}"
        service = self.node.create_service(kind, name, lambda request, _: request)
        send = service.send_response

        def reply(header: Any, **fields: Any) -> None:
            # As rclpy's action server does, for a client that is out of reach.
            with suppress(rclpy_implementation.RCLError):
                send(kind.Response(**fields), header)

        service.send_response = lambda request, header: handle(
            request, lambda **fields: reply(header, **fields)
        )

    def on_goal(self, request: Any, reply: Reply) -> None:
        plan = self.plan(request.goal)
        self.shop.later(plan.admit, lambda: self.decide(request, plan, reply))

    def decide(self, request: Any, plan: Plan, reply: Reply) -> None:
        if plan.reject:
            return reply(accepted=False)

        def publish(feedback: Any) -> None:
            message = self.action_type.Impl.FeedbackMessage
            self.feedback.publish(message(goal_id=request.goal_id, feedback=feedback))

        key, order = hex_id(request), getattr(request.goal, "order", 0)
        job = Job(self.name, self.action_type, key, order, plan, publish, self.on_end)
        info = GoalInfo(goal_id=request.goal_id)
        entry = Entry(job, GoalStatus(goal_info=info, status=GoalStatus.STATUS_EXECUTING))
        self.entries[key] = entry
        if len(self.entries) > REMEMBERED:
            del self.entries[next(key for key, old in self.entries.items() if old.job.outcome)]
        self.shop.later(plan.acknowledge, lambda: reply(accepted=True))
        self.shop.start(job)
        if job.outcome is None:
            self.announce(entry, "prompt")

    def on_cancel(self, request: Any, reply: Reply) -> None:
        entry = self.entries.get(hex_id(request.goal_info))
        if entry is None:
            reply(return_code=CancelGoal.Response.ERROR_UNKNOWN_GOAL_ID)
        elif entry.job.outcome:
            reply(return_code=CancelGoal.Response.ERROR_GOAL_TERMINATED)
        elif self.shop.cancel(entry.job):
            reply(goals_canceling=[entry.status.goal_info])
            if entry.job.outcome is None:
                entry.status.status = GoalStatus.STATUS_CANCELING
                self.announce(entry, "prompt")
        elif entry.job.plan.cancel == "refuse":
            reply(return_code=CancelGoal.Response.ERROR_REJECTED)

    def on_result_request(self, request: Any, reply: Reply) -> None:
        entry = self.entries.get(hex_id(request))
        if entry is None:
            return reply(status=GoalStatus.STATUS_UNKNOWN)
        self.shop.note(event="asked", order=entry.job.order, id=entry.job.id)
        entry.askers.append(reply)
        if entry.is_delivered:
            self.deliver(entry)

    def on_end(self, job: Job) -> None:
        entry = self.entries[job.id]
        entry.status.status = CODES[str(job.outcome)]
        if job.plan.status == "prompt":
            self.ended.append(entry)
        self.announce(entry, "prompt")
        self.shop.later(job.plan.deliver, lambda: self.deliver(entry))
        if job.plan.expire:
            del self.entries[job.id]

    def deliver(self, entry: Entry) -> None:
        entry.is_delivered = True
        while entry.askers:
            entry.askers.pop()(status=entry.status.status, result=entry.job.result())
            if entry.job.plan.status == "late":
                self.ended.append(entry)
            self.announce(entry, "late")

    def announce(self, cause: Entry, timing: str) -> None:
        if cause.job.plan.status == timing:
            active = [self.entries[job.id] for job in self.shop.active if job.id in self.entries]
            listed = [entry for entry in active if entry.job.plan.status == "prompt"]
            statuses = [entry.status for entry in (*self.ended, *listed)]
            self.statuses.publish(GoalStatusArray(status_list=statuses))


def hex_id(message: Any) -> str:
    return bytes(message.goal_id.uuid).hex()

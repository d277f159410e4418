"""rclpy's own action server, working to plan."""

from collections.abc import Callable
from typing import Any

from fixture import Fixture
from jobs import Job, Plan, Shop
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future


class Stock:
    def __init__(
        self, node: Fixture, shop: Shop, name: str, action_type: Any, plan: Callable[[Any], Plan]
    ) -> None:
        self.node, self.shop, self.name = node, shop, name
        self.action_type, self.plan = action_type, plan
        # By the identity of the goal message, since rclpy hides the goal's id until it is accepted.
        self.admitted: dict[int, Plan] = {}
        self.jobs: dict[bytes, tuple[Job, Future]] = {}
        self.server = ActionServer(
            node,
            action_type,
            name,
            self.execute,
            goal_callback=self.admit,
            handle_accepted_callback=self.start,
            cancel_callback=self.cancel,
            callback_group=ReentrantCallbackGroup(),
            result_timeout=shop.result_timeout,
        )

    async def admit(self, goal: Any) -> GoalResponse:
        plan, decided = self.plan(goal), Future(executor=self.node.executor)
        self.shop.later(plan.admit, lambda: decided.set_result(None))
        if not decided.done():
            await self.node.finished(decided)
        if plan.reject:
            return GoalResponse.REJECT
        self.admitted[id(goal)] = plan
        return GoalResponse.ACCEPT

    def start(self, handle: Any) -> None:
        key, ended = bytes(handle.goal_id.uuid), Future(executor=self.node.executor)
        job = Job(
            self.name,
            self.action_type,
            key.hex(),
            getattr(handle.request, "order", 0),
            self.admitted.pop(id(handle.request)),
            handle.publish_feedback,
            ended.set_result,
        )
        self.jobs[key] = job, ended
        handle.execute()
        self.shop.start(job)

    def cancel(self, handle: Any) -> CancelResponse:
        job, _ = self.jobs[bytes(handle.goal_id.uuid)]
        return CancelResponse.ACCEPT if self.shop.cancel(job) else CancelResponse.REJECT

    async def execute(self, handle: Any) -> Any:
        key = bytes(handle.goal_id.uuid)
        job, ended = self.jobs[key]
        if not ended.done():
            await self.node.finished(ended)
        del self.jobs[key]
        ends = {"succeeded": handle.succeed, "aborted": handle.abort, "canceled": handle.canceled}
        ends[str(job.outcome)]()
        return job.result()

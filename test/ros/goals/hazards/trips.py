"""A server whose goals run until they are cancelled, and the guard that trips on each.

Its plain services tell when a request was sent. `bad_day.rs` is the other end.
"""

import random
import time

import rclpy
from action_msgs.msg import GoalInfo, GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from fixture import Fixture
from rclpy.qos import qos_profile_action_status_default
from rclpy.task import Future
from std_msgs.msg import Bool
from test_msgs.action import Fibonacci

PATIENCE = 30


class Trips(Fixture):
    def __init__(self):
        super().__init__("trips")
        self.goals = {}
        self.asked = set()
        self.cancel_sent = None
        self.dice = random.Random(0)
        parts, prefix = Fibonacci.Impl, "work/_action/"
        self.create_service(parts.SendGoalService, prefix + "send_goal", self.accept)
        self.create_service(
            parts.GetResultService,
            prefix + "get_result",
            self.give_result,
            callback_group=rclpy.callback_groups.ReentrantCallbackGroup(),
        )
        cancels = self.create_service(CancelGoal, prefix + "cancel_goal", self.cancel)
        self.create_publisher(parts.FeedbackMessage, prefix + "feedback", 10)
        self.create_publisher(GoalStatusArray, prefix + "status", qos_profile_action_status_default)
        self.stop = self.create_publisher(Bool, "stop", 10)
        send_response = cancels.send_response

        def note_time(response, header):
            if response.goals_canceling:
                self.cancel_sent = header.source_timestamp
            send_response(response, header)

        cancels.send_response = note_time

    def accept(self, request, response):
        self.goals[bytes(request.goal_id.uuid)] = Future(executor=self.executor)
        response.accepted = True
        return response

    async def give_result(self, request, response):
        key = bytes(request.goal_id.uuid)
        if key in self.goals:
            self.asked.add(key)
            await self.finished(self.goals[key])
        response.status = GoalStatus.STATUS_CANCELED
        return response

    def cancel(self, request, response):
        key = bytes(request.goal_info.goal_id.uuid)
        if key in self.goals:
            self.asked.discard(key)
            self.goals.pop(key).set_result(None)
            response.goals_canceling = [GoalInfo(goal_id=request.goal_info.goal_id)]
        else:
            response.return_code = CancelGoal.Response.ERROR_GOAL_TERMINATED
        return response

    def active(self):
        return len(self.goals)

    async def cancel_or_timeout(self):
        deadline = time.monotonic() + PATIENCE
        await self.until(lambda: bool(self.cancel_sent) or time.monotonic() > deadline)

    async def trip(self, count):
        """Milliseconds from each pulse to the sending of its cancel, or None if it was missed."""
        delays: list[float | None] = []
        for _ in range(count):
            await self.until(lambda: bool(self.asked and self.stop.get_subscription_count()))
            time.sleep(self.dice.uniform(0, 0.01))
            self.cancel_sent, tripped = None, time.time_ns()
            self.stop.publish(Bool(data=True))
            self.stop.publish(Bool(data=False))
            await self.cancel_or_timeout()
            delays.append(self.cancel_sent and (self.cancel_sent - tripped) / 1e6)
        return delays


if __name__ == "__main__":
    rclpy.init()
    Trips().serve()

"""A simulated robot for trees/patrol.xml: the actions `drive` and `dock`, and a `battery` topic.

It knows nothing about behavior trees. All that it prints is what an action server sees.
"""

import math
import time
from contextlib import suppress

import rclpy
from patrol_msgs.action import Dock, Drive
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.task import Future
from sensor_msgs.msg import BatteryState

DOCK = (0.0, 0.0)
STEP = 0.05  # s
SPEED = 2.0  # m/s
DRAIN = 0.04  # of the capacity, per metre
CHARGING = 0.4  # of the capacity, per second
STEPS_PER_REPORT = 10


class Robot(Node):
    def __init__(self) -> None:
        super().__init__("robot")
        self.position = DOCK
        self.charge = 0.62
        self.steps = 0
        self.started = time.monotonic()
        self.next_step = Future()
        self.battery = self.create_publisher(BatteryState, "battery", 10)
        self.create_timer(STEP, self.step)
        for action, name, execute in ((Drive, "drive", self.drive), (Dock, "dock", self.dock)):
            ActionServer(
                self,
                action,
                name,
                execute,
                cancel_callback=lambda _: CancelResponse.ACCEPT,
                callback_group=ReentrantCallbackGroup(),
            )

    def step(self) -> None:
        self.steps += 1
        self.battery.publish(BatteryState(percentage=self.charge))
        due, self.next_step = self.next_step, Future(executor=self.executor)
        due.set_result(None)

    async def drive(self, goal: ServerGoalHandle) -> Drive.Result:
        place, target = goal.request.place, (goal.request.x, goal.request.y)
        start = self.position
        self.say(f"goal accepted: drive to the {place}")
        while self.position != target and not goal.is_cancel_requested:
            self.move_towards(target)
            remaining = math.dist(self.position, target)
            goal.publish_feedback(Drive.Feedback(distance_remaining=remaining))
            await self.work(f"{remaining:.1f} m to go")
        self.finish(goal, f"reached the {place}", f"stopped on the way to the {place}")
        return Drive.Result(distance_driven=math.dist(start, self.position))

    async def dock(self, goal: ServerGoalHandle) -> Dock.Result:
        wanted = min(goal.request.percentage, 1.0)
        self.say("goal accepted: dock")
        while self.position != DOCK and not goal.is_cancel_requested:
            self.move_towards(DOCK)
            await self.work("heading for the dock")
        while self.charge < wanted and not goal.is_cancel_requested:
            self.charge = min(wanted, self.charge + CHARGING * STEP)
            goal.publish_feedback(Dock.Feedback(percentage=self.charge))
            await self.work("charging")
        self.finish(goal, "charged", "stopped docking")
        return Dock.Result(percentage=self.charge)

    def move_towards(self, target: tuple[float, float]) -> None:
        remaining = math.dist(self.position, target)
        stride = min(remaining, SPEED * STEP)
        self.charge = max(0.0, self.charge - DRAIN * stride)
        if stride == remaining:
            self.position = target
        else:
            (x, y), share = self.position, stride / remaining
            self.position = (x + (target[0] - x) * share, y + (target[1] - y) * share)

    async def work(self, progress: str) -> None:
        if self.steps % STEPS_PER_REPORT == 0:
            self.say(f"  {progress}")
        await self.next_step

    def finish(self, goal: ServerGoalHandle, done: str, cancelled: str) -> None:
        if goal.is_cancel_requested:
            self.say(f"goal CANCELED: {cancelled}")
            goal.canceled()
        else:
            self.say(f"goal succeeded: {done}")
            goal.succeed()

    def say(self, text: str) -> None:
        seconds, (x, y) = time.monotonic() - self.started, self.position
        gauge = ("#" * round(10 * self.charge)).ljust(10, ".")
        state = f"{seconds:4.1f} s  ({x:3.1f}, {y:3.1f})  [{gauge}] {self.charge:4.0%}"
        print(f"robot {state}  {text}", flush=True)


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Robot())

"""The warehouse's robot, faster, and with faults at random. The argument is the seed."""

import random
import sys
from contextlib import suppress
from pathlib import Path

import rclpy
from patrol_msgs.action import Drive
from rclpy.action.server import ServerGoalHandle
from rclpy.executors import ExternalShutdownException
from std_msgs.msg import Empty
from warehouse_msgs.action import Pick

EXAMPLES = Path(__file__).parents[3] / "examples"
sys.path += [str(EXAMPLES / "patrol"), str(EXAMPLES / "warehouse")]

from picker import Picker  # noqa: E402
from robot import Robot  # noqa: E402

STRIDES_PER_STEP = 6


class UnreliablePicker(Picker):
    charge: float

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.random = random.Random(seed)
        self.has_tf = True

    def happens(self, chance: float) -> bool:
        return self.random.random() < chance

    def step(self) -> None:
        self.is_stopped ^= self.happens(0.2 if self.is_stopped else 0.03)
        self.has_tf ^= self.happens(0.01 if self.has_tf else 0.1)
        self.charge = 0.2 if self.happens(0.01) else min(1.0, self.charge + 0.03)
        if self.happens(0.2):
            self.button.publish(Empty())
        self.publish_position()
        Robot.step(self)

    def publish_position(self) -> None:
        if self.has_tf:
            super().publish_position()

    def move_towards(self, target: tuple[float, float]) -> None:
        for _ in range(STRIDES_PER_STEP):
            super().move_towards(target)

    async def work(self, progress: str) -> None:
        """It may be slow to notice a cancel."""
        for _ in range(6 if self.happens(0.1) else 1):
            await self.next_step

    async def drive(self, goal: ServerGoalHandle) -> Drive.Result:
        if self.happens(0.05):
            goal.abort()
            return Drive.Result()
        return await super().drive(goal)

    async def pick(self, goal: ServerGoalHandle) -> Pick.Result:
        if self.happens(0.3):
            goal.abort()
            return Pick.Result()
        return await super().pick(goal)


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(UnreliablePicker(int(sys.argv[1])))

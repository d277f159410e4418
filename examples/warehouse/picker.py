"""The patrol's simulated robot with an arm, a safety controller and TF, and the people around it.

Someone presses the e-stop once, the shelf of the glue is empty, and the packer has a button.
"""

from contextlib import suppress

import rclpy
from geometry_msgs.msg import TransformStamped
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import ExternalShutdownException
from robot import STEP, Robot
from std_msgs.msg import Empty
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from warehouse_msgs.action import Pick

EMPTY_SHELF = "glue"
PACKER = (0.0, 1.0)
E_STOP_AT_X = 1.0
STEPS_PER_PICK = round(0.3 / STEP)
STEPS_PER_SECOND = round(1 / STEP)


class Picker(Robot):
    def __init__(self) -> None:
        super().__init__()
        self.is_stopped = False
        self.release_at: int | None = None
        self.tf = self.create_publisher(TFMessage, "/tf", 10)
        self.button = self.create_publisher(Empty, "confirm", 10)
        self.create_service(Trigger, "may_move", self.may_move)
        ActionServer(
            self,
            Pick,
            "pick",
            self.pick,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )

    def step(self) -> None:
        self.publish_position()
        if self.release_at is None and not self.is_stopped and self.position[0] >= E_STOP_AT_X:
            self.is_stopped = True
            self.say("E-STOP pressed")
        if self.steps == self.release_at:
            self.is_stopped = False
            self.say("e-stop released")
        if self.position == PACKER and self.steps % STEPS_PER_SECOND == 0:
            self.say("the packer presses the button")
            self.button.publish(Empty())
        super().step()

    def publish_position(self) -> None:
        base = TransformStamped(child_frame_id="base_link")
        base.header.frame_id, base.header.stamp = "map", self.get_clock().now().to_msg()
        base.transform.translation.x, base.transform.translation.y = self.position
        self.tf.publish(TFMessage(transforms=[base]))

    def may_move(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success = not self.is_stopped
        return response

    def move_towards(self, target: tuple[float, float]) -> None:
        if not self.is_stopped:
            super().move_towards(target)

    def finish(self, goal: ServerGoalHandle, done: str, cancelled: str) -> None:
        if self.is_stopped:
            self.release_at = self.steps + STEPS_PER_SECOND
        self.publish_position()
        super().finish(goal, done, cancelled)

    async def pick(self, goal: ServerGoalHandle) -> Pick.Result:
        sku, until = goal.request.sku, self.steps + STEPS_PER_PICK
        self.say(f"goal accepted: pick the {sku}")
        while self.steps < until and not goal.is_cancel_requested:
            await self.next_step
        if sku == EMPTY_SHELF and not goal.is_cancel_requested:
            self.say(f"goal ABORTED: there is no {sku}")
            goal.abort()
        else:
            self.finish(goal, f"picked the {sku}", f"left the {sku}")
        return Pick.Result()


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Picker())

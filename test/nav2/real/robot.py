"""A robot for Nav2's own servers to drive, and a client that times the navigator.

It follows `cmd_vel` exactly, and publishes its map, odometry and TF. `real.rs` is the other end.
"""

import math
import time
from typing import Any

import rclpy
from action_msgs.msg import GoalStatus
from fixture import Fixture
from geometry_msgs.msg import PoseStamped, Quaternion, TransformStamped, Twist
from nav2_msgs.action import NavigateThroughPoses, NavigateToPose
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.action import ActionClient
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

STEP = 0.02  # s
# One transform each step and the map's in every fifth make 60 messages a second.
LOCALIZE_EVERY = 5
LEAST_TF_RATE = 60
# A base stops when its commands do.
COMMAND_LIFE = 0.5  # s

# The floor spans x from -3 to 27 and y from -3 to 3. A wall across it at x = -2 shuts off its end.
CORNER, LENGTH, WIDTH, WALL_X, CELL = -3.0, 30.0, 6.0, -2.0, 0.05

ENDINGS = {
    GoalStatus.STATUS_SUCCEEDED: "succeeded",
    GoalStatus.STATUS_CANCELED: "canceled",
    GoalStatus.STATUS_ABORTED: "aborted",
}


def floor() -> OccupancyGrid:
    grid = OccupancyGrid()
    grid.header.frame_id = "map"
    grid.info.resolution = CELL
    grid.info.width, grid.info.height = round(LENGTH / CELL), round(WIDTH / CELL)
    grid.info.origin.position.x = grid.info.origin.position.y = CORNER
    row = [0] * grid.info.width
    row[round((WALL_X - CORNER) / CELL)] = 100
    grid.data = row * grid.info.height
    return grid


def pose(x: float, y: float) -> PoseStamped:
    message = PoseStamped()
    message.header.frame_id = "map"
    message.pose.position.x, message.pose.position.y = float(x), float(y)
    return message


class Robot(Fixture):
    def __init__(self) -> None:
        super().__init__("robot")
        self.x = self.y = self.yaw = 0.0
        self._command = Twist()
        self._commanded = self._stepped = time.monotonic()
        self._steps = 0
        self._joints_per_step = self._joints_due = 0.0
        self._sent = 0.0
        self._reaction: float | None = None
        self._goal: Any = None
        self._ending: dict[str, Any] | None = None
        self._recoveries = 0
        self._tf = self.create_publisher(TFMessage, "tf", 100)
        self._odom = self.create_publisher(Odometry, "odom", 10)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._map = self.create_publisher(OccupancyGrid, "map", latched)
        self._map.publish(floor())
        self._to_pose = ActionClient(self, NavigateToPose, "navigate_to_pose")
        self._through = ActionClient(self, NavigateThroughPoses, "navigate_through_poses")
        self.create_subscription(Twist, "cmd_vel", self._obey, 10)
        self.create_timer(STEP, self._step)

    def set_tf_rate(self, rate: float) -> None:
        """Adds the transforms of joints, up to this many messages a second."""
        self._joints_per_step = (rate - LEAST_TF_RATE) * STEP

    async def go(self, places: list[list[float]], tree: str) -> bool:
        """One place is a goal for `navigate_to_pose`. Tells whether it was accepted."""
        poses = [pose(*place) for place in places]
        if len(poses) == 1:
            client, goal = self._to_pose, NavigateToPose.Goal(pose=poses[0], behavior_tree=tree)
        else:
            client, goal = self._through, NavigateThroughPoses.Goal(poses=poses, behavior_tree=tree)
        await self.until(client.server_is_ready)
        self._sent, self._reaction, self._ending = time.monotonic(), None, None
        self._goal, self._recoveries = None, 0
        self._goal = handle = await self.finished(client.send_goal_async(goal, self._hear))
        if handle.accepted:
            handle.get_result_async().add_done_callback(lambda done: self._end(handle, done))
        return handle.accepted

    def cancel(self) -> None:
        self._goal.cancel_goal_async()

    async def reaction(self) -> float | None:
        """Seconds from the newest goal to the first command to move, unless the goal ends first."""
        await self.until(lambda: self._reaction is not None or self._ending is not None)
        return self._reaction

    async def ending(self, limit: float) -> dict[str, Any] | None:
        """How the newest goal ends, if it does within `limit` seconds."""
        deadline = time.monotonic() + limit
        await self.until(lambda: self._ending is not None or time.monotonic() > deadline)
        return self._ending

    def report(self) -> dict[str, Any]:
        return {"position": [self.x, self.y], "is_moving": self._command != Twist()}

    def _hear(self, message: Any) -> None:
        self._recoveries = message.feedback.number_of_recoveries

    def _end(self, handle: Any, done: Any) -> None:
        if handle is self._goal:
            self._ending = {
                "status": ENDINGS.get(done.result().status, "unknown"),
                "error_code": done.result().result.error_code,
                "recoveries": self._recoveries,
            }

    def _obey(self, command: Twist) -> None:
        self._command, self._commanded = command, time.monotonic()
        if self._reaction is None and command != Twist():
            self._reaction = self._commanded - self._sent

    def _step(self) -> None:
        now = time.monotonic()
        seconds, self._stepped = min(now - self._stepped, COMMAND_LIFE), now
        if now - self._commanded > COMMAND_LIFE:
            self._command = Twist()
        self.x += self._command.linear.x * math.cos(self.yaw) * seconds
        self.y += self._command.linear.x * math.sin(self.yaw) * seconds
        self.yaw += self._command.angular.z * seconds
        self._publish()

    def _publish(self) -> None:
        stamp = self.get_clock().now().to_msg()
        base = TransformStamped(child_frame_id="base_link")
        base.header.stamp, base.header.frame_id = stamp, "odom"
        base.transform.translation.x, base.transform.translation.y = self.x, self.y
        base.transform.rotation = Quaternion(z=math.sin(self.yaw / 2), w=math.cos(self.yaw / 2))
        self._tf.publish(TFMessage(transforms=[base]))
        odometry = Odometry(header=base.header, child_frame_id="base_link")
        odometry.twist.twist = self._command
        self._odom.publish(odometry)

        if self._steps % LOCALIZE_EVERY == 0:
            origin = TransformStamped(child_frame_id="odom")
            origin.header.frame_id = "map"
            # Dated ahead, as a localizer's is, so that it holds until the next one.
            origin.header.stamp.sec, origin.header.stamp.nanosec = stamp.sec + 1, stamp.nanosec
            self._tf.publish(TFMessage(transforms=[origin]))
        self._steps += 1
        count, self._joints_due = divmod(self._joints_due + self._joints_per_step, 1)
        for number in range(int(count)):
            joint = TransformStamped(child_frame_id=f"joint_{number}")
            joint.header.stamp, joint.header.frame_id = stamp, "base_link"
            self._tf.publish(TFMessage(transforms=[joint]))


if __name__ == "__main__":
    rclpy.init()
    Robot().serve()

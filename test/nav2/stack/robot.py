"""The simulated robot: its clock, its pose, and the TF and odometry that tell of them."""

import math

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, Quaternion, TransformStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

Point = tuple[float, float]

# Where the odom frame lies in the map, so that a goal in that frame has to be transformed.
ODOM_ORIGIN = (10.0, 0.0)


def rotation(yaw: float) -> Quaternion:
    return Quaternion(z=math.sin(yaw / 2), w=math.cos(yaw / 2))


def point_of(pose: PoseStamped) -> Point:
    return (pose.pose.position.x, pose.pose.position.y)


class Robot:
    def __init__(self, node: Node, sim_time: bool) -> None:
        self.position: Point = (0.0, 0.0)
        self.yaw = 0.0
        self.time = 1000.0 if sim_time else node.get_clock().now().nanoseconds / 1e9
        self.localized = True
        self._reported = self.position
        self._wall_clock = None if sim_time else node.get_clock()
        self._clock = node.create_publisher(Clock, "/clock", 10) if sim_time else None
        self._tf = node.create_publisher(TFMessage, "tf", 100)
        self._odom = node.create_publisher(Odometry, "odom", 10)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._tf_static = node.create_publisher(TFMessage, "tf_static", latched)
        self._tf_static.publish(self._transform("map", "odom", ODOM_ORIGIN, 0.0))

    def stamp(self) -> Time:
        return Time(sec=int(self.time), nanosec=int(self.time % 1 * 1e9))

    def is_heard(self) -> bool:
        publishers = (self._tf, self._tf_static, self._clock)
        return all(each.get_subscription_count() > 0 for each in publishers if each)

    def move_towards(self, target: Point, reach: float) -> float:
        """Moves at most `reach` metres, and returns how much of it is left."""
        distance = math.dist(self.position, target)
        if distance <= reach:
            self.position = target
            return reach - distance
        self.yaw = math.atan2(target[1] - self.position[1], target[0] - self.position[0])
        self.move_ahead(reach)
        return 0.0

    def move_ahead(self, distance: float) -> None:
        x, y = self.position
        self.position = (x + distance * math.cos(self.yaw), y + distance * math.sin(self.yaw))

    def advance(self, seconds: float) -> None:
        """Lets time pass, and publishes the state."""
        now = self._wall_clock.now().nanoseconds / 1e9 if self._wall_clock else self.time + seconds
        self.time = now
        if self.localized:
            in_odom = (self.position[0] - ODOM_ORIGIN[0], self.position[1] - ODOM_ORIGIN[1])
            self._tf.publish(self._transform("odom", "base_link", in_odom, self.yaw))
        odometry = Odometry(child_frame_id="base_link")
        odometry.header.stamp, odometry.header.frame_id = self.stamp(), "odom"
        if seconds > 0:
            odometry.twist.twist.linear.x = math.dist(self._reported, self.position) / seconds
        self._reported = self.position
        self._odom.publish(odometry)
        if self._clock:
            self._clock.publish(Clock(clock=self.stamp()))

    def _transform(self, parent: str, child: str, offset: Point, yaw: float) -> TFMessage:
        message = TransformStamped(child_frame_id=child)
        message.header.stamp, message.header.frame_id = self.stamp(), parent
        message.transform.translation.x, message.transform.translation.y = offset
        message.transform.rotation = rotation(yaw)
        return TFMessage(transforms=[message])

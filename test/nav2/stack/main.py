"""A simulated Nav2 stack on the real nav2_msgs: everything around bt_navigator.

    main.py [sim_time] [--ros-args ...]

With `sim_time` it owns /clock, which advances step by step, so a loaded machine slows the whole
world alike. `stack.rs` is the other end.
"""

import math
import sys
from functools import partial
from itertools import pairwise
from typing import Any

import rclpy
from action_server import Faults, Server, Work
from fixture import Fixture, emit
from geometry_msgs.msg import PoseStamped
from manager import Manager
from nav2_msgs import action, srv
from nav_msgs.msg import Path
from robot import Point, Robot, point_of

STEP = 0.02  # s
PATH_SPACING = 0.25  # m
# Behaviors move the robot as asked, but do not take the time that it would.
BEHAVIOR_STEPS = 3


def place(pose: PoseStamped) -> str:
    x, y = (round(value, 2) + 0.0 for value in point_of(pose))
    return f"({x:g}, {y:g})" + ("" if pose.header.frame_id == "map" else " outside the map")


def poses_of(goal: Any) -> list[PoseStamped]:
    """From Kilted on, several poses come in a message of their own."""
    if not hasattr(goal, "goals"):
        return [goal.goal]
    return list(getattr(goal.goals, "goals", goal.goals))


def describe_plan(goal: Any) -> str:
    return " ".join([*map(place, poses_of(goal)), goal.planner_id])


def describe_path(goal: Any) -> str:
    return " ".join([*map(place, goal.path.poses[-1:]), goal.controller_id])


def describe_turn(goal: Any) -> str:
    return f"{goal.target_yaw:.2f}"


def describe_wait(goal: Any) -> str:
    return str(goal.time.sec)


def describe_move(goal: Any) -> str:
    return f"{goal.target.x:.2f} at {goal.speed:.2f}"


class Stack(Fixture):
    def __init__(self, sim_time: bool) -> None:
        super().__init__("nav2_stack")
        self.speed = 0.0
        self.time_scale = 1.0
        self.path_is_valid = True
        # Points that every new path passes first.
        self.detour: list[Point] = []
        self.steps = 0
        self.faults = Faults()
        self.robot = Robot(self, sim_time)
        self.manager = Manager(self)
        serve = partial(Server, self, self.faults)
        to_pose, through_poses = action.ComputePathToPose, action.ComputePathThroughPoses
        self.servers = [
            serve("compute_path_to_pose", to_pose, self._plan_to_pose, describe_plan),
            serve("compute_path_through_poses", through_poses, self._plan_through, describe_plan),
            serve("follow_path", action.FollowPath, self._follow, describe_path),
            serve("spin", action.Spin, self._spin, describe_turn),
            serve("wait", action.Wait, self._wait, describe_wait),
            serve("backup", action.BackUp, self._back_up, describe_move),
            serve("drive_on_heading", action.DriveOnHeading, self._drive_on_heading, describe_move),
        ]
        for scope in ("local", "global"):
            name = f"{scope}_costmap/clear_entirely_{scope}_costmap"
            self.create_service(srv.ClearEntireCostmap, name, partial(self._clear, scope))
        self.create_service(srv.IsPathValid, "is_path_valid", self._judge_path)
        self.create_timer(STEP, self._step)

    def set(self, **settings: Any) -> None:
        for name, value in settings.items():
            owner = next(each for each in (self.faults, self.robot, self) if hasattr(each, name))
            setattr(owner, name, value)

    def report(self) -> dict[str, Any]:
        return {
            "position": self.robot.position,
            "busy": [server.name for server in self.servers if server.job],
            "heartbeats": self.manager.heartbeats,
        }

    async def state(self) -> str:
        return await self.manager.state()

    async def transition(self, name: str) -> bool:
        return await self.manager.transition(name)

    def break_bond(self) -> None:
        self.manager.break_bond()

    async def until_heard(self) -> None:
        await self.until(self.robot.is_heard)
        await self.pass_steps(3)

    async def pass_steps(self, count: int) -> None:
        last = self.steps + count
        await self.until(lambda: self.steps >= last)

    async def skip_time(self, seconds: float) -> None:
        """Lets the navigator take in what has happened, and then puts the clock forward."""
        await self.pass_steps(5)
        self.robot.advance(seconds)

    def _step(self) -> None:
        self.steps += 1
        for server in self.servers:
            server.step()
        self.robot.advance(STEP * self.time_scale)

    def _clear(self, scope: str, _: Any, response: Any) -> Any:
        emit(request=f"clear {scope}")
        return response

    def _judge_path(self, request: Any, response: Any) -> Any:
        emit(request="is_path_valid")
        response.is_valid = self.path_is_valid and bool(request.path.poses)
        return response

    def _plan_to_pose(self, goal: Any) -> Work:
        return self._plan([goal.goal], action.ComputePathToPose.Result)

    def _plan_through(self, goal: Any) -> Work:
        return self._plan(poses_of(goal), action.ComputePathThroughPoses.Result)

    def _plan(self, goals: list[PoseStamped], result: Any) -> Work:
        corners = [self.robot.position, *self.detour, *map(point_of, goals)]
        path = Path()
        path.header.stamp, path.header.frame_id = self.robot.stamp(), "map"
        for start, end in pairwise(corners):
            pieces = max(1, math.ceil(math.dist(start, end) / PATH_SPACING))
            for share in (piece / pieces for piece in range(pieces)):
                pose = PoseStamped(header=path.header)
                pose.pose.position.x = start[0] + (end[0] - start[0]) * share
                pose.pose.position.y = start[1] + (end[1] - start[1]) * share
                path.poses.append(pose)
        path.poses += [PoseStamped(header=path.header, pose=last.pose) for last in goals[-1:]]
        yield
        return result(path=path)

    def _follow(self, goal: Any) -> Work:
        ahead = [point_of(pose) for pose in goal.path.poses]
        # The robot has moved on since the path was planned.
        while len(ahead) > 1 and math.dist(self.robot.position, ahead[1]) <= math.dist(*ahead[:2]):
            del ahead[0]
        while ahead:
            reach = self.speed * STEP * self.time_scale
            while ahead and reach > 0:
                reach = self.robot.move_towards(ahead[0], reach)
                if self.robot.position == ahead[0]:
                    del ahead[0]
            yield
        return action.FollowPath.Result()

    def _spin(self, goal: Any) -> Work:
        for _ in range(BEHAVIOR_STEPS):
            self.robot.yaw += goal.target_yaw / BEHAVIOR_STEPS
            yield
        return action.Spin.Result()

    def _wait(self, _: Any) -> Work:
        return self._creep(0.0, action.Wait.Result())

    def _back_up(self, goal: Any) -> Work:
        return self._creep(-abs(goal.target.x), action.BackUp.Result())

    def _drive_on_heading(self, goal: Any) -> Work:
        return self._creep(goal.target.x, action.DriveOnHeading.Result())

    def _creep(self, distance: float, result: Any) -> Work:
        for _ in range(BEHAVIOR_STEPS):
            self.robot.move_ahead(distance / BEHAVIOR_STEPS)
            yield
        return result


if __name__ == "__main__":
    rclpy.init()
    Stack(sim_time="sim_time" in sys.argv).serve()

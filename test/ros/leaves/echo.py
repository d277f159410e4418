"""Servers of any type that answer with what they were sent."""

from typing import Any

import rclpy
from fixture import Fixture, emit
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from ros_json import load_type, to_json
from test_msgs.message_fixtures import get_test_msg


def copied(source: Any, target: Any) -> Any:
    """`target`, with the fields that `source` has too. A Fibonacci order becomes a sequence."""
    offered = source.get_fields_and_field_types()
    for name, kind in target.get_fields_and_field_types().items():
        if offered.get(name) == kind:
            setattr(target, name, getattr(source, name))
        elif name == "sequence" and "order" in offered:
            target.sequence = [source.order] * 3
    return target


class Echo(Fixture):
    def __init__(self) -> None:
        super().__init__("echo")
        self.group = ReentrantCallbackGroup()
        self.servers: list[Any] = []
        self.count = 0
        self.verdicts: dict[int, str] = {}

    def samples(self, name: str) -> list[Any]:
        """The messages of this type that ROS tests its own middleware with."""
        return [to_json(message) for message in get_test_msg(name)]

    def client_count(self, name: str) -> int:
        return self.count_clients(name)

    def release(self, number: int, verdict: str = "succeed") -> None:
        """Lets a held request or goal end. They are numbered together, from 1."""
        self.verdicts[number] = verdict

    def service(self, name: str, type_name: str, hold: bool = False) -> None:
        async def answer(request: Any, response: Any) -> Any:
            number = self._note(name, request)
            await self.until(lambda: not hold or number in self.verdicts)
            emit(ended=number)
            return copied(request, response)

        self.create_service(load_type(type_name), name, answer, callback_group=self.group)

    def action(self, name: str, type_name: str, hold: bool = False, reject: bool = False) -> None:
        """A held goal gives feedback again and again."""
        action_type = load_type(type_name)

        async def execute(goal: Any) -> Any:
            number = self._note(name, goal.request)
            while hold and number not in self.verdicts and not goal.is_cancel_requested:
                goal.publish_feedback(copied(goal.request, action_type.Feedback()))
                await self.sleep(0.1)
            usual = "canceled" if goal.is_cancel_requested else "succeed"
            verdict = self.verdicts.get(number, usual)
            getattr(goal, verdict)()
            emit(ended=number, verdict=verdict)
            return copied(goal.request, action_type.Result())

        server = ActionServer(
            self,
            action_type,
            name,
            execute,
            callback_group=self.group,
            goal_callback=lambda _: GoalResponse.REJECT if reject else GoalResponse.ACCEPT,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        self.servers.append(server)

    def _note(self, name: str, message: Any) -> int:
        self.count += 1
        emit(number=self.count, name=name, got=to_json(message))
        return self.count


if __name__ == "__main__":
    rclpy.init()
    Echo().serve()

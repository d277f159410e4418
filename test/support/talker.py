"""Publishes bursts, and messages of many megabytes. `talker.rs` is the other end."""

from array import array
from typing import Any

import rclpy
from fixture import Fixture
from ros_json import from_json, load_type

Json = dict[str, Any]
DEPTH = 1000


class Talker(Fixture):
    async def connect(self, topic: str, type_name: str) -> None:
        self.publisher = self.create_publisher(load_type(type_name), topic, DEPTH)
        await self.until(lambda: self.publisher.get_subscription_count() > 0)

    def burst(self, messages: list[Json]) -> None:
        for message in [from_json(self.publisher.msg_type, fields) for fields in messages]:
            self.publisher.publish(message)

    def picture(self, message: Json, cells: int) -> None:
        built = from_json(self.publisher.msg_type, message)
        built.data = (array(built.data.typecode, range(100)) * (cells // 100 + 1))[:cells]
        self.publisher.publish(built)


if __name__ == "__main__":
    rclpy.init()
    Talker("talker").serve()

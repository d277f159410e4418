"""What a robot's bad day does to a node. `hazards.rs` is the other end."""

import array

import rclpy
from fixture import Fixture
from nav_msgs.msg import OccupancyGrid
from rclpy.qos import QoSProfile
from std_srvs.srv import Trigger


class Hazards(Fixture):
    def __init__(self):
        super().__init__("hazards")
        self.counts = {"departed": 0, "reloaded": 0, "maps": 0}

    def count(self):
        return self.counts

    async def call_and_leave(self, service, calls, linger):
        """Sends requests, and destroys the client before it can have the replies."""
        client = self.create_client(Trigger, service, qos_profile=QoSProfile(depth=calls))
        await self.until(client.service_is_ready)
        for _ in range(calls):
            client.call_async(Trigger.Request())
        if linger:
            await self.sleep(linger)
        self.destroy_client(client)
        self.counts["departed"] += 1

    async def call_at_once(self, service, calls):
        qos = QoSProfile(depth=calls)
        client = self.create_client(Trigger, service, qos_profile=qos)
        await self.until(client.service_is_ready)
        futures = [client.call_async(Trigger.Request()) for _ in range(calls)]
        await self.until(lambda: all(future.done() for future in futures))
        self.destroy_client(client)
        return [future.result().success for future in futures]

    def keep_leaving(self, service, period):
        async def again():
            while True:
                await self.call_and_leave(service, 5, 0)
                await self.sleep(period)

        self.executor.create_task(again)

    def keep_reloading(self, service, period):
        async def again():
            while True:
                self.counts["reloaded"] += sum(await self.call_at_once(service, 10))
                await self.sleep(period)

        self.executor.create_task(again)

    def keep_mapping(self, topic, side, period):
        grid = OccupancyGrid()
        grid.info.width = grid.info.height = side
        grid.data = array.array("b", bytes(side * side))
        publisher = self.create_publisher(OccupancyGrid, topic, 1)

        def publish():
            publisher.publish(grid)
            self.counts["maps"] += 1

        self.create_timer(period, publish)


if __name__ == "__main__":
    rclpy.init()
    Hazards().serve()

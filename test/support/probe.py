"""A node that does to the graph whatever its test asks. `probe.rs` is the other end."""

from typing import Any

import rclpy
from action_msgs.msg import GoalStatus
from fixture import Fixture, emit
from rclpy.action import ActionClient
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from ros_json import from_json, load_type, to_json

Json = dict[str, Any]

STATUS_NAMES = {
    GoalStatus.STATUS_SUCCEEDED: "Succeeded",
    GoalStatus.STATUS_CANCELED: "Canceled",
    GoalStatus.STATUS_ABORTED: "Aborted",
}


def profile(
    best_effort: bool = False, transient_local: bool = False, depth: int = 1000
) -> QoSProfile:
    qos = QoSProfile(depth=depth)
    if best_effort:
        qos.reliability = ReliabilityPolicy.BEST_EFFORT
    if transient_local:
        qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
    return qos


def hex_id(goal_id: Any) -> str:
    return bytes(goal_id.uuid).hex()


class Probe(Fixture):
    def __init__(self) -> None:
        super().__init__("probe")
        self.service_clients: dict[str, Any] = {}
        self.action_clients: dict[str, Any] = {}
        self.topic_publishers: dict[str, Any] = {}
        self.repeaters: dict[str, Any] = {}
        self.goals: dict[str, Any] = {}

    async def call(self, service: str, type_name: str, request: Json) -> Json:
        return to_json(await self._call(service, type_name, request))

    async def set_remote_parameter(self, node: str, name: str, value: Any) -> Json:
        if isinstance(value, dict):
            value = float(value["real"])
        request = {"parameters": [to_json(Parameter(name, value=value).to_parameter_msg())]}
        type_name = "rcl_interfaces/srv/SetParameters"
        return (await self.call(f"{node}/set_parameters", type_name, request))["results"][0]

    async def get_remote_parameter(self, node: str, name: str) -> Any:
        type_name = "rcl_interfaces/srv/GetParameters"
        response = await self._call(f"{node}/get_parameters", type_name, {"names": [name]})
        return to_json(parameter_value_to_python(response.values[0])) if response.values else None

    def subscribe(self, topic: str, type_name: str, qos: Json) -> None:
        def report(message: Any) -> None:
            emit(topic=topic, message=to_json(message))

        self.create_subscription(load_type(type_name), topic, report, profile(**qos))

    async def wait_for_publisher(self, topic: str) -> None:
        await self.until(lambda: self.count_publishers(topic) > 0)

    async def wait_for_subscriber(self, topic: str, type_name: str, qos: Json) -> None:
        publisher = self._publisher(topic, type_name, qos)
        await self.until(lambda: publisher.get_subscription_count() > 0)

    def publish(self, topic: str, type_name: str, qos: Json, message: Json, period: float) -> None:
        publisher = self._publisher(topic, type_name, qos)
        built = from_json(load_type(type_name), message)
        if topic in self.repeaters:
            self.destroy_timer(self.repeaters.pop(topic))
        publisher.publish(built)
        if period > 0:
            self.repeaters[topic] = self.create_timer(period, lambda: publisher.publish(built))

    async def send_goal(self, action: str, type_name: str, goal: Json) -> Json:
        action_type = load_type(type_name)
        if action not in self.action_clients:
            self.action_clients[action] = ActionClient(self, action_type, action)
        client = self.action_clients[action]
        await self.until(client.server_is_ready)

        def report_feedback(message: Any) -> None:
            emit(goal=hex_id(message.goal_id), feedback=to_json(message.feedback))

        sent = client.send_goal_async(from_json(action_type.Goal, goal), report_feedback)
        handle = await self.finished(sent)
        goal_id = hex_id(handle.goal_id)

        def report_result(future: Any) -> None:
            status = STATUS_NAMES.get(future.result().status, "Unknown")
            emit(goal=goal_id, status=status, result=to_json(future.result().result))

        if handle.accepted:
            self.goals[goal_id] = handle
            handle.get_result_async().add_done_callback(report_result)
        return {"id": goal_id, "accepted": handle.accepted}

    async def cancel(self, goal_id: str) -> bool:
        response = await self.finished(self.goals[goal_id].cancel_goal_async())
        return bool(response.goals_canceling)

    def nodes(self) -> list[str]:
        names = self.get_node_names_and_namespaces()
        return sorted(f"{namespace.rstrip('/')}/{name}" for name, namespace in names)

    def endpoints(self, node: str) -> Json:
        namespace, _, name = node.rpartition("/")
        owner = (name, namespace or "/")

        def names(listing: Any) -> list[str]:
            return sorted(name for name, _ in listing(*owner))

        def each_endpoint(listing: Any, details: Any) -> list[str]:
            return [
                topic
                for topic in names(listing)
                for endpoint in details(topic)
                if (endpoint.node_name, endpoint.node_namespace) == owner
            ]

        return {
            "publishers": each_endpoint(
                self.get_publisher_names_and_types_by_node, self.get_publishers_info_by_topic
            ),
            "subscriptions": each_endpoint(
                self.get_subscriber_names_and_types_by_node, self.get_subscriptions_info_by_topic
            ),
            "services": names(self.get_service_names_and_types_by_node),
            "clients": names(self.get_client_names_and_types_by_node),
        }

    async def _call(self, service: str, type_name: str, request: Json) -> Any:
        service_type = load_type(type_name)
        if service not in self.service_clients:
            self.service_clients[service] = self.create_client(service_type, service)
        client = self.service_clients[service]
        await self.until(client.service_is_ready)
        return await self.finished(client.call_async(from_json(service_type.Request, request)))

    def _publisher(self, topic: str, type_name: str, qos: Json) -> Any:
        if topic not in self.topic_publishers:
            publisher = self.create_publisher(load_type(type_name), topic, profile(**qos))
            self.topic_publishers[topic] = publisher
        return self.topic_publishers[topic]


if __name__ == "__main__":
    rclpy.init()
    Probe().serve()

"""Places one order, as any client of an action would, and prints what comes of it."""

import sys
from contextlib import suppress

import rclpy
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.executors import ExternalShutdownException
from warehouse_msgs.action import PickOrder
from warehouse_msgs.msg import Item

SHELVES = {"gears": (0.0, 4.0), "glue": (4.0, 0.0), "bolts": (4.0, 4.0), "tape": (2.0, 0.0)}


def main() -> None:
    node = rclpy.create_node("customer")
    client = ActionClient(node, PickOrder, "pick_order")
    if not client.wait_for_server(timeout_sec=60):
        sys.exit("order nobody offers pick_order")
    items = [Item(sku=sku, x=x, y=y) for sku, (x, y) in SHELVES.items()]
    print(f"order placed: {', '.join(SHELVES)}", flush=True)
    sent = client.send_goal_async(PickOrder.Goal(items=items))
    rclpy.spin_until_future_complete(node, sent)
    ended = sent.result().get_result_async()
    rclpy.spin_until_future_complete(node, ended)
    outcome = ended.result()
    print(f"order picked: {outcome.result.picked}, missed: {outcome.result.missed}")
    sys.exit(outcome.status != GoalStatus.STATUS_SUCCEEDED)


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        main()

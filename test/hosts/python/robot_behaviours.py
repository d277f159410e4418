"""A behaviour in the manner of py_trees_ros."""

import bt_executor as bt
from py_trees.behaviour import Behaviour
from py_trees.common import Access, Status
from std_msgs.msg import String


class Listen(Behaviour):
    def __init__(self, name):
        super().__init__(name)
        self.blackboard = self.attach_blackboard_client()
        self.blackboard.register_key("heard", access=Access.WRITE)
        self.messages = []

    def setup(self, **kwargs):
        node = kwargs["node"]
        node.create_subscription(String, "words", self.messages.append, 1)
        print(f"subscriptions: {sum(it.topic_name.endswith('words') for it in node.subscriptions)}")

    def update(self):
        if not self.messages:
            return Status.RUNNING
        self.blackboard.heard = self.messages[-1].data
        return Status.SUCCESS


bt.behaviour(Listen)

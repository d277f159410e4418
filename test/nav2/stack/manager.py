"""A lifecycle manager for bt_navigator, with its end of the bond."""

import time
import uuid

from bond.msg import Status
from fixture import Fixture, emit
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState

MANAGED = "bt_navigator"
HEARTBEAT_PERIOD = 0.1
HEARTBEAT_TIMEOUT = 4.0


class Manager:
    def __init__(self, node: Fixture) -> None:
        self.heartbeats = 0
        self._node = node
        self._instance = ""
        self._sister = ""
        self._last_heard = 0.0
        self._change_state = node.create_client(ChangeState, f"{MANAGED}/change_state")
        self._get_state = node.create_client(GetState, f"{MANAGED}/get_state")
        self._bond = node.create_publisher(Status, "bond", 10)
        node.create_subscription(Status, "bond", self._hear, 100)
        node.create_timer(HEARTBEAT_PERIOD, self._beat)

    async def state(self) -> str:
        await self._node.until(self._get_state.service_is_ready)
        response = await self._node.finished(self._get_state.call_async(GetState.Request()))
        return response.current_state.label

    async def transition(self, name: str) -> bool:
        """As Nav2's manager does, it asks by id, and expects a bond of an active node."""
        await self._node.until(self._change_state.service_is_ready)
        transition = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
        call = self._change_state.call_async(ChangeState.Request(transition=transition))
        success = (await self._node.finished(call)).success
        if success and name == "activate":
            self._instance = str(uuid.uuid4())
            await self._node.until(lambda: bool(self._sister))
        if success and name == "deactivate":
            await self._node.until(lambda: not self._sister)
        return success

    def break_bond(self) -> None:
        self._publish(active=False)
        self._instance = ""

    def _hear(self, status: Status) -> None:
        if status.id != MANAGED or status.header.frame_id == "manager":
            return
        if status.active and self._instance:
            if not self._sister:
                emit(bond="formed", instance=status.instance_id, timeout=status.heartbeat_timeout)
            self._sister, self._last_heard = status.instance_id, time.monotonic()
            self.heartbeats += 1
        elif not status.active and status.instance_id == self._sister:
            self._end("broken")

    def _beat(self) -> None:
        if self._sister and time.monotonic() - self._last_heard > HEARTBEAT_TIMEOUT:
            self._end("timed out")
        if self._instance:
            self._publish(active=True)

    def _end(self, how: str) -> None:
        emit(bond=how)
        self._instance = self._sister = ""

    def _publish(self, active: bool) -> None:
        status = Status(id=MANAGED, instance_id=self._instance, active=active)
        # Marks our own messages, which can come back after their bond has ended.
        status.header.frame_id = "manager"
        status.heartbeat_timeout, status.heartbeat_period = HEARTBEAT_TIMEOUT, HEARTBEAT_PERIOD
        self._bond.publish(status)

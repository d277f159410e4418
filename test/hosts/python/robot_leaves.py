"""The leaves of the tests that run the executor."""

import asyncio
import ctypes
import os
import sys
import time

import bt_executor as bt
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from rclpy.action import ActionClient
from rclpy.node import Node
from test_msgs.action import Fibonacci


@bt.condition
def Misbehave(how: str) -> bool:
    if how == "crash":
        ctypes.string_at(0)
    if how == "throw":
        raise LookupError("no such shelf")
    if how == "hang":
        print(f"started in {os.getpid()}\n" * (not has_started) + "hanging")
        # This keeps the interpreter's lock, so no other thread can help.
        while True:
            ctypes.PyDLL(None).pause()
    return True


has_started = False


@bt.action
async def Linger() -> None:
    global has_started
    has_started = True
    try:
        print(f"started in {os.getpid()}")
        await asyncio.gather(asyncio.wait_for(asyncio.Event().wait(), 1e6))
    finally:
        print("halted odd")


@bt.action
def WaitForHalt(halt: bt.Halt) -> None:
    halt.wait()
    print("the thread saw its halt")


@bt.action
async def NapInTask() -> None:
    await asyncio.sleep(0.05)


@bt.action
def NapOnThread() -> None:
    time.sleep(0.05)


@bt.action
async def RaiseInTask() -> None:
    await asyncio.sleep(0.01)
    raise LookupError("no such shelf")


@bt.action
def RaiseOnThread() -> None:
    raise LookupError("no such shelf")


@bt.action
async def RaiseInCallback(node: Node) -> None:
    node.create_timer(0.01, RaiseOnThread)
    await asyncio.Event().wait()


@bt.action
class SendGoal:
    def __init__(self, node: Node) -> None:
        self.client = ActionClient(node, Fibonacci, "work")

    async def __call__(self, order: int) -> int:
        await asyncio.to_thread(self.client.wait_for_server)
        goal = await self.client.send_goal_async(Fibonacci.Goal(order=order))
        return (await asyncio.wait_for(goal.get_result_async(), 100)).status

    def close(self) -> None:
        self.client.destroy()


@bt.function
def NodeName(node: Node) -> str:
    return node.get_name()


@bt.function
def Halfway(goal: PoseStamped) -> Path:
    goal.pose.position.x /= 2
    return Path(header=goal.header, poses=[goal])


@bt.function
def Chatter() -> None:
    for _ in range(300):
        print("chatter " * 1000, file=sys.stderr)
    print("last words", file=sys.stderr)

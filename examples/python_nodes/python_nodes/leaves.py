"""Picks the nearest shelf, and lifts what is on it."""

import asyncio
import math

import bt_executor as bt
from geometry_msgs.msg import Point


@bt.function
def Nearest(points: list[Point], me: Point) -> Point:
    """The point that is nearest to `me`."""
    if not points:
        raise bt.Failure("there are no points")
    return min(points, key=lambda point: math.hypot(point.x - me.x, point.y - me.y))


@bt.condition
def IsHeavy(kg: float, limit: float = 5.0) -> bool:
    """Whether it is too much for the arm."""
    return kg > limit


@bt.action
async def Lift(seconds: float = 1.0) -> float:
    """Lifts the item, and gives its weight."""
    try:
        await asyncio.sleep(seconds)
    finally:
        print("the arm has stopped")
    return 2.5

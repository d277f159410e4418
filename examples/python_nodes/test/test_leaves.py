"""A leaf is a plain function. These need `pip install hosts/python`, and no executor."""

import asyncio

import bt_executor as bt
import pytest
from geometry_msgs.msg import Point
from python_nodes.leaves import IsHeavy, Lift, Nearest


def test_the_nearest_point_wins():
    assert Nearest([Point(x=4.0), Point(y=1.0)], me=Point()) == Point(y=1.0)


def test_no_points_is_a_failure():
    with pytest.raises(bt.Failure, match="no points"):
        Nearest([], me=Point())


def test_what_is_lifted_is_light():
    assert not IsHeavy(asyncio.run(Lift(seconds=0)))

"""The Python leaves of the `hosts` section."""

import bt_executor as bt
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path


@bt.function
def CopyInt(in_: int) -> int:
    return in_


@bt.function
def Plan(steps: int) -> Path:
    return Path(poses=[PoseStamped()] * steps)


@bt.condition
def HasPoses(path: Path) -> bool:
    return len(path.poses) > 0

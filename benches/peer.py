"""Measures BehaviorTree.CPP, from the behaviortreepy wheel, on one tree. Prints JSON.

peer.py TREE.xml          time, load time and heap
peer.py TREE.xml TICKS    only ticks that often, for a count of instructions
"""

import ctypes
import json
import sys
import time
from collections.abc import Callable

import behaviortreepy

LOADS = 5
BATCH_NS = 5_000_000
BATCHES = 10


class HeapInfo(ctypes.Structure):
    """glibc's mallinfo2."""

    _fields_ = [("counts", ctypes.c_size_t * 10)]


def heap_in_use() -> int:
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = HeapInfo
    counts = mallinfo().counts
    mapped, allocated = counts[4], counts[7]
    return int(mapped + allocated)


def nanoseconds(action: Callable[[], object], times: int) -> float:
    start = time.perf_counter_ns()
    for _ in range(times):
        action()
    return (time.perf_counter_ns() - start) / times


def load_time(path: str) -> float:
    factory = behaviortreepy.BehaviorTreeFactory()
    trees = []
    return nanoseconds(lambda: trees.append(factory.create_tree_from_file(path)), 1)


def main(path: str, ticks: str | None = None) -> None:
    factory = behaviortreepy.BehaviorTreeFactory()
    before = heap_in_use()
    tree = factory.create_tree_from_file(path)
    heap = heap_in_use() - before
    tick = tree.tick_exactly_once
    if ticks:
        nanoseconds(tick, int(ticks))
        return
    batch = max(12, int(BATCH_NS / nanoseconds(tick, 24)))
    figures = {
        "ns_per_tick": min(nanoseconds(tick, batch) for _ in range(BATCHES)),
        "load_ns": min(load_time(path) for _ in range(LOADS)),
        "bytes": heap,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])

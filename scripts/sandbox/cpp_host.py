"""Builds the C++ host and the tests' plugins, and prints their folder and BehaviorTree.CPP's.

    cpp_host.py [BUILD_TYPE]

Without a type such as Release they are built without optimization, which is quickest.
"""

import fcntl
import os
import sys
from pathlib import Path

import btcpp
from cache import run

PROJECT = Path(__file__).resolve().parents[2]


def main() -> None:
    build_type = sys.argv[1] if len(sys.argv) > 1 else "None"
    prefix = btcpp.installed()
    folder = PROJECT / "target" / f"cpp-{build_type.lower()}-{prefix.name}"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "Makefile").exists():
            options = [f"-DCMAKE_BUILD_TYPE={build_type}", f"-DCMAKE_PREFIX_PATH={prefix}"]
            run("cmake", "-S", PROJECT / "test/hosts/cpp", "-B", folder, *options)
        run("cmake", "--build", folder, "--parallel", len(os.sched_getaffinity(0)))
    print(folder, prefix, sep="\n")


if __name__ == "__main__":
    main()

"""Builds folders of interface definitions (msg/, srv/, action/) for C, C++ and Python.

    interfaces.py FOLDER...

A folder's name is its package's name, and a package comes after those that it uses. Prints the
prefix that holds them: the sandbox itself, or an overlay in the cache. A sourced ROS 2 is never
written to, and the packages that it has already are not built.
"""

import hashlib
import os
import re
import shutil
import sys
import sysconfig
import tempfile
from functools import partial
from pathlib import Path

from cache import folder_for, once, require, run

PACKAGE_XML = """\
<package format="3"><name>{name}</name><version>0.0.0</version><description>{name}</description>
<maintainer email="none@example.com">none</maintainer><license>see source</license>
<member_of_group>rosidl_interface_packages</member_of_group></package>
"""
CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.20)
project({name})
foreach(package ament_cmake rosidl_default_generators {dependencies})
  find_package(${{package}} REQUIRED)
endforeach()
rosidl_generate_interfaces({name} {files} DEPENDENCIES {dependencies})
ament_package()
"""


def definitions(folder: Path) -> list[Path]:
    kinds = ("msg", "srv", "action")
    return sorted(file for kind in kinds for file in folder.glob(f"{kind}/*.{kind}"))


def dependencies(folder: Path) -> list[str]:
    text = "\n".join(file.read_text("utf-8") for file in definitions(folder))
    used = set(re.findall(r"(?m)^\s*(\w+)/\w+", text))
    return sorted((used | {"action_msgs"}) - {folder.name})


def build(folder: Path, prefix: Path) -> None:
    require("cmake", "make", "c++")
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        sys.exit("bt_executor: Python's headers are needed (the package python3-dev)")
    with tempfile.TemporaryDirectory() as scratch:
        source, objects = Path(scratch, "source"), Path(scratch, "objects")
        files = [file.relative_to(folder) for file in definitions(folder)]
        for file in files:
            (source / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / file, source / file)
        (source / "package.xml").write_text(PACKAGE_XML.format(name=folder.name))
        (source / "CMakeLists.txt").write_text(
            CMAKE_LISTS.format(
                name=folder.name,
                files=" ".join(map(str, files)),
                dependencies=" ".join(dependencies(folder)),
            )
        )
        settings = {
            "BUILD_TESTING": "OFF",
            "CMAKE_INSTALL_PREFIX": prefix,
            "CMAKE_PREFIX_PATH": prefix,
            "Python3_EXECUTABLE": sys.executable,
            # The name that Humble knows.
            "PYTHON_EXECUTABLE": sys.executable,
            "PYTHON_INSTALL_DIR": f"lib/python{sysconfig.get_python_version()}/site-packages",
        }
        options = [f"-D{name}={value}" for name, value in settings.items()]
        run("cmake", "-S", source, "-B", objects, *options)
        jobs = len(os.sched_getaffinity(0))
        run("cmake", "--build", objects, "--parallel", jobs, "--target", "install")


def main() -> None:
    sourced = [Path(prefix) for prefix in os.environ["AMENT_PREFIX_PATH"].split(os.pathsep)]
    sandbox = Path(os.environ.get("BT_SANDBOX", ""))
    prefix = sandbox if sandbox in sourced else folder_for("overlay", sourced)
    for folder in map(Path, sys.argv[1:]):
        marker = f"share/ament_index/resource_index/packages/{folder.name}"
        if any((other / marker).exists() for other in sourced if other != prefix):
            continue
        content = repr([(file.name, file.read_bytes()) for file in definitions(folder)])
        once(
            prefix / f"{folder.name}.built",
            f"building {folder.name}",
            partial(build, folder, prefix),
            version=hashlib.sha256(content.encode()).hexdigest(),
        )
    print(prefix)


if __name__ == "__main__":
    main()

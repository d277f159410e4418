"""Starts bt_navigator as Nav2's bringup starts its own, for a lifecycle manager to take over."""

from typing import Any

import yaml
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterFile, ParameterValue

NAME = "bt_navigator"
ARGUMENTS = {
    "params_file": "Nav2's parameter file",
    "namespace": "The node's namespace",
    "use_sim_time": "Whether to follow /clock; overrides the file if given",
    "autostart_node": "Whether to activate with no lifecycle manager; overrides the file if given",
}
CLIENT_NODES = ("navigate_through_poses", "navigate_to_pose")
OVERRIDES = ("use_sim_time", "autostart_node")


def may_apply(section: str, namespace: str) -> bool:
    return not namespace.strip("/") or not section.isidentifier() or section in namespace.split("/")


def from_file(context: LaunchContext, path: str, namespace: str) -> list[Any]:
    file = ParameterFile(path, allow_substs=True)
    sections = yaml.safe_load(file.evaluate(context).read_bytes()) or {}
    # Nav2's files say `bt_navigator:` and mean it in any namespace, which ROS itself does not.
    own = sections.get(NAME, {}).get("ros__parameters", {})
    for client in CLIENT_NODES:
        theirs = sections.get(f"{NAME}_{client}_rclcpp_node", {}).get("ros__parameters", {})
        own |= {name: value for name, value in theirs.items() if name != "use_sim_time"}
    copied = {name: value for name, value in own.items() if value != []}
    # The node would warn of a file of which nothing is for it.
    is_wanted = not own or any(may_apply(str(section), namespace) for section in sections)
    return [file, copied] if is_wanted else [copied]


def navigator(context: LaunchContext) -> list[Node]:
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}
    namespace = f"{context.launch_configurations.get('ros_namespace', '')}/{given['namespace']}"
    parameters = from_file(context, given["params_file"], namespace) if given["params_file"] else []
    for name in OVERRIDES:
        if given[name]:
            parameters.append({name: ParameterValue(LaunchConfiguration(name), value_type=bool)})
    node = Node(
        package="bt_executor",
        executable=NAME,
        name=NAME,
        namespace=given["namespace"],
        parameters=parameters,
        remappings=[("/tf", "tf"), ("/tf_static", "tf_static")],
        output="screen",
        # Shutdown waits for goals to end. Launch's own 5 s would cut it short.
        sigterm_timeout="30",
    )
    return [node]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=navigator)])

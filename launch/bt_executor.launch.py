"""Starts bt_executor. An argument overrides the parameter file only if it is given."""

import json
from tempfile import NamedTemporaryFile
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterFile, ParameterValue

ARGUMENTS = {
    "tree": "The tree to run: a path or package://PKG/PATH",
    "tick_rate": "Ticks per second",
    "use_sim_time": "Whether to follow /clock",
    "viewer_port": "The port of the web viewer",
    "params_file": "A YAML file of parameters, such as config/bt_executor.yaml",
    "namespace": "The node's namespace",
}
# Argument: its parameter and type. A number is left untyped, for the node to judge.
OVERRIDES = {
    "tree": ("tree_file", str),
    "tick_rate": ("tick_rate", None),
    "use_sim_time": ("use_sim_time", bool),
    "viewer_port": ("viewer_port", None),
}


def executor(context: LaunchContext) -> list[Node]:
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}
    parameters: list[Any] = []
    if given["params_file"]:
        parameters.append(ParameterFile(given["params_file"], allow_substs=True))
    values = {
        parameter: ParameterValue(LaunchConfiguration(argument), value_type=kind).evaluate(context)
        for argument, (parameter, kind) in OVERRIDES.items()
        if given[argument]
    }
    # ROS merges sections of one name, and then an integer outlasts a later real. So these get a
    # section that comes last, under a pattern that fits any node and that no other file has.
    with NamedTemporaryFile("w", encoding="utf-8", suffix=".yaml", delete=False) as file:
        json.dump({"/**/**": {"ros__parameters": values}}, file, ensure_ascii=False)
    parameters.append(file.name)
    node = Node(
        package="bt_executor",
        executable="bt_executor",
        name="bt_executor",
        namespace=given["namespace"],
        parameters=parameters,
        remappings=[("/tf", "tf"), ("/tf_static", "tf_static")],
        output="screen",
        # Shutdown waits up to cancel_timeout for goals to end. Launch's own 5 s would cut it short.
        sigterm_timeout="30",
    )
    return [node]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=executor)])

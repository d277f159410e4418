<?xml version="1.0"?>
<package format="3">
  <name>bt_cpp_host</name>
  <version>0.1.0</version>
  <description>Runs BehaviorTree.CPP plugins for bt_executor, in a process of their own</description>
  <maintainer email="maintainers@example.com">The bt_executor maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>cmake</buildtool_depend>

  <!-- All are optional. CMake uses those that it finds; colcon builds those in the workspace first. -->
  <depend>behaviortree_cpp</depend>
  <depend>rclcpp</depend>
  <depend>rosidl_typesupport_introspection_cpp</depend>
  <depend>tf2_ros</depend>

  <export>
    <build_type>cmake</build_type>
  </export>
</package>

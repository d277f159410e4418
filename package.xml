<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>bt_executor</name>
  <version>0.1.0</version>
  <description>A ROS 2 behavior-tree executor that runs BehaviorTree.CPP XML and never loses a goal</description>
  <maintainer email="maintainers@example.com">The bt_executor maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- Rust itself comes from rustup, since the distributions' own is too old. -->
  <build_depend version_gte="0.4.12">rosidl_generator_rs</build_depend>

  <!-- Every other interface package is found at run time, when a tree names it. -->
  <depend>action_msgs</depend>
  <depend>builtin_interfaces</depend>
  <depend>rcl</depend>
  <depend>rcl_action</depend>
  <depend>rcl_interfaces</depend>
  <depend>rcl_yaml_param_parser</depend>
  <depend>rcutils</depend>
  <depend>rmw</depend>
  <depend>rmw_implementation</depend>
  <depend>rosgraph_msgs</depend>
  <depend>rosidl_runtime_c</depend>
  <depend>unique_identifier_msgs</depend>

  <exec_depend>bond</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>nav2_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <!-- `ExecuteTree` also needs btcpp_ros2_interfaces, which has no release to depend on. -->

  <test_depend>rmw_fastrtps_cpp</test_depend>
  <test_depend>test_msgs</test_depend>

  <export>
    <build_type>ament_cargo</build_type>
  </export>
</package>

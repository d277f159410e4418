<?xml version="1.0"?>
<package format="3">
  <name>cpp_nodes</name>
  <version>0.1.0</version>
  <description>An ordinary BehaviorTree.CPP plugin, and a tree that runs it in bt_executor</description>
  <maintainer email="maintainers@example.com">The bt_executor maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <depend>behaviortree_cpp</depend>
  <depend>nav_msgs</depend>
  <exec_depend>bt_cpp_host</exec_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>

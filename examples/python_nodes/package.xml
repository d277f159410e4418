<?xml version="1.0"?>
<package format="3">
  <name>python_nodes</name>
  <version>0.1.0</version>
  <description>Python leaves, and a tree that runs them in bt_executor</description>
  <maintainer email="maintainers@example.com">The bt_executor maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>bt_executor</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>

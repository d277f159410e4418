<?xml version="1.0"?>
<package format="3">
  <name>custom_nodes</name>
  <version>0.1.0</version>
  <description>bt_executor with leaves of its own, written in Rust</description>
  <maintainer email="maintainers@example.com">The bt_executor maintainers</maintainer>
  <license>Apache-2.0</license>

  <depend>bt_executor</depend>

  <export>
    <build_type>ament_cargo</build_type>
  </export>
</package>

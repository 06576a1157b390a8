<?xml version="1.0"?>
<package format="3">
  <name>route_planner</name>
  <version>0.1.0</version>
  <description>Measures routes on a grid.</description>
  <maintainer email="maintainers@gtest-explorer.example">gtest_explorer maintainers</maintainer>
  <license>Apache-2.0</license>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>

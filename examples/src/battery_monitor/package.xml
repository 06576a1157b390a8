<?xml version="1.0"?>
<package format="3">
  <name>battery_monitor</name>
  <version>0.1.0</version>
  <description>Warns before the battery runs flat.</description>
  <maintainer email="maintainers@gtest-explorer.example">gtest_explorer maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <test_depend>ament_cmake_gmock</test_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>

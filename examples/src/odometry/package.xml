<?xml version="1.0"?>
<package format="3">
  <name>odometry</name>
  <version>0.1.0</version>
  <description>Turns wheel ticks into distance, with a test of each kind but Google Test.</description>
  <maintainer email="maintainers@gtest-explorer.example">gtest_explorer maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <test_depend>ament_cmake_pytest</test_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>

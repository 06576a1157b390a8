<?xml version="1.0"?>
<package format="3">
  <name>legacy_planner</name>
  <version>0.1.0</version>
  <description>Retired, and kept out of the build by COLCON_IGNORE.</description>
  <maintainer email="maintainers@gtest-explorer.example">gtest_explorer maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>

<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>gtest_explorer</name>
  <version>0.1.0</version>
  <description>
    Finds, runs and debugs the tests of a built colcon or CMake workspace,
    as a colcon verb, a ROS node, RQt panels and a server for editors.
  </description>
  <maintainer email="maintainers@gtest-explorer.example">gtest_explorer maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>ament_cmake_python</buildtool_depend>
  <buildtool_depend>python3-setuptools</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>cmake</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>python3-argcomplete</exec_depend>
  <exec_depend>python3-catkin-pkg-modules</exec_depend>
  <exec_depend>python3-colcon-common-extensions</exec_depend>
  <exec_depend>python3-json5</exec_depend>
  <exec_depend>python3-jsonschema</exec_depend>
  <exec_depend>python3-lxml</exec_depend>
  <exec_depend>python3-pytest</exec_depend>
  <exec_depend>python3-regex</exec_depend>
  <exec_depend>python3-rich</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosidl_default_runtime</exec_depend>

  <!-- The panels. -->
  <exec_depend condition="$GTEST_EXPLORER_HEADLESS != 1">python3-pygments</exec_depend>
  <exec_depend condition="$GTEST_EXPLORER_HEADLESS != 1">python_qt_binding</exec_depend>
  <exec_depend condition="$GTEST_EXPLORER_HEADLESS != 1">rqt_gui</exec_depend>
  <exec_depend condition="$GTEST_EXPLORER_HEADLESS != 1">rqt_gui_py</exec_depend>

  <test_depend>ament_cmake_pytest</test_depend>
  <test_depend>gtest</test_depend>
  <test_depend>launch_testing</test_depend>
  <test_depend>launch_testing_ament_cmake</test_depend>
  <!-- rosdep has no rule for this on RHEL. -->
  <test_depend condition="$GTEST_EXPLORER_TESTS == 1">python3-hypothesis</test_depend>
  <test_depend>python3-pytest-timeout</test_depend>

  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
    <rqt_gui plugin="${prefix}/plugin.xml"/>
  </export>
</package>

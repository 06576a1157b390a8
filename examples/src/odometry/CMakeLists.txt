cmake_minimum_required(VERSION 3.22)
project(odometry CXX)

find_package(ament_cmake REQUIRED)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(calibration test/test_calibration.py)

  add_test(NAME has_wheel_radius COMMAND grep -q radius ${PROJECT_SOURCE_DIR}/wheels.txt)

  # Each of the others is added if its tool is installed.
  find_package(Catch2 QUIET)
  if(TARGET Catch2::Catch2WithMain)
    add_executable(test_distance test/test_distance.cpp)
    target_link_libraries(test_distance Catch2::Catch2WithMain)
    add_test(NAME test_distance COMMAND test_distance)
  endif()

  find_package(doctest QUIET)
  if(doctest_FOUND)
    add_executable(test_reverse test/test_reverse.cpp)
    target_link_libraries(test_reverse doctest::doctest)
    add_test(NAME test_reverse COMMAND test_reverse)
  endif()

  find_package(ament_cmake_lint_cmake QUIET)
  if(ament_cmake_lint_cmake_FOUND)
    ament_lint_cmake()
  endif()

  find_package(launch_testing_ament_cmake QUIET)
  if(launch_testing_ament_cmake_FOUND)
    add_launch_test(test/start_launch.py)
  endif()
endif()

ament_package()

cmake_minimum_required(VERSION 3.22)
project(battery_monitor CXX)

find_package(ament_cmake REQUIRED)

install(DIRECTORY include/ DESTINATION include)

if(BUILD_TESTING)
  find_package(ament_cmake_gmock REQUIRED)
  ament_add_gmock(test_monitor test/test_monitor.cpp
    ENV BATTERY_CELLS=4
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/test/data"
    TIMEOUT 10)
  target_include_directories(test_monitor PRIVATE include)
  target_compile_options(test_monitor PRIVATE -g)
endif()

ament_package()

cmake_minimum_required(VERSION 3.22)
project(arm_kinematics CXX)

find_package(ament_cmake REQUIRED)

add_library(arm_kinematics SHARED src/arm.cpp)
target_compile_features(arm_kinematics PUBLIC cxx_std_17)
target_include_directories(arm_kinematics PUBLIC include)
install(TARGETS arm_kinematics DESTINATION lib)

if(BUILD_TESTING)
  find_package(ament_cmake_gtest REQUIRED)
  foreach(test IN ITEMS test_arm test_joint_limits)
    ament_add_gtest(${test} test/${test}.cpp)
    target_link_libraries(${test} arm_kinematics)
    target_compile_options(${test} PRIVATE -g)
  endforeach()
endif()

ament_package()

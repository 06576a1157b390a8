cmake_minimum_required(VERSION 3.22)
project(gripper)

message(FATAL_ERROR "gripper lies under a COLCON_IGNORE and must never be built")

cmake_minimum_required(VERSION 3.22)
project(legacy_planner)

message(FATAL_ERROR "legacy_planner lies under a COLCON_IGNORE and must never be built")

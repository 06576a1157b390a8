cmake_minimum_required(VERSION 3.22)
project(gtest_explorer)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)

file(GLOB interfaces RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces})

# The generator has already claimed the Python package, so the sources go in beside its output.
set(python_package "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}")
file(GLOB_RECURSE sources RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/${PROJECT_NAME}" CONFIGURE_DEPENDS
  "${PROJECT_NAME}/*.py" "${PROJECT_NAME}/py.typed" "${PROJECT_NAME}/reporting/page/page.*")
list(REMOVE_ITEM sources __init__.py)
foreach(source IN LISTS sources)
  get_filename_component(folder "${source}" DIRECTORY)
  install(FILES "${PROJECT_NAME}/${source}" DESTINATION "${python_package}/${folder}")
endforeach()
install(FILES resource/gtest_explorer.schema.json
  DESTINATION "${python_package}/settings" RENAME schema.json)

find_package(Threads REQUIRED)
add_library(fork_shim MODULE shim/fork_shim.c shim/fork_probe.c)
set_target_properties(fork_shim PROPERTIES PREFIX "")
target_link_options(fork_shim PRIVATE LINKER:-z,initfirst)
add_library(observer MODULE shim/observer.c)
foreach(library fork_shim observer)
  # They go into other programs, so they take no sanitizer or coverage from the workspace.
  target_compile_options(${library} PRIVATE -O2 -fno-sanitize=all -fno-profile-arcs)
  target_link_options(${library} PRIVATE -fno-sanitize=all)
  target_link_libraries(${library} PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
  install(TARGETS ${library} DESTINATION "${python_package}/system")
endforeach()

# colcon finds the verb through entry points, which the generator's egg-info lacks.
set(entry_points "${CMAKE_CURRENT_BINARY_DIR}/${PROJECT_NAME}.egg-info/entry_points.txt")
add_custom_command(
  OUTPUT "${entry_points}"
  COMMAND Python3::Interpreter setup.py --quiet egg_info --egg-base "${CMAKE_CURRENT_BINARY_DIR}"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  DEPENDS setup.cfg
  VERBATIM)
add_custom_target(entry_points ALL DEPENDS "${entry_points}")
set(python_tag "py${Python3_VERSION_MAJOR}.${Python3_VERSION_MINOR}")
install(FILES "${entry_points}" DESTINATION
  "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}-${${PROJECT_NAME}_VERSION}-${python_tag}.egg-info")

install(PROGRAMS scripts/gtest-explore DESTINATION bin)
install(PROGRAMS scripts/gui scripts/server DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
install(FILES plugin.xml resource/gtest_explorer.schema.json DESTINATION share/${PROJECT_NAME})

# Imports are a large part of a short run, and the install folder may be read-only later.
install(CODE "execute_process(COMMAND \"${Python3_EXECUTABLE}\" -m compileall -q
  \"${CMAKE_INSTALL_PREFIX}/${python_package}\")")

if(BUILD_TESTING)
  # Not required: most people build this package only to use it.
  find_package(ament_cmake_pytest QUIET)
  find_package(launch_testing_ament_cmake QUIET)
  if(ament_cmake_pytest_FOUND)
    # Away from the source folder, which would hide the generated interfaces.
    foreach(tier unit smoke gui)
      ament_add_pytest_test(${tier} test/${tier}
        TIMEOUT 900 WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    endforeach()
  endif()
  if(launch_testing_ament_cmake_FOUND)
    add_launch_test(test/launching/server_launch.py TIMEOUT 180)
  endif()
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()

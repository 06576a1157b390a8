cmake_minimum_required(VERSION 3.22)
project(gtest_explorer)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)

file(GLOB interfaces RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces})

# Most of the build would go into parsing the same headers for each interface.
foreach(support cpp introspection_cpp fastrtps_c fastrtps_cpp)
  set(generated ${PROJECT_NAME}__rosidl_typesupport_${support})
  if(TARGET ${generated})
    set(headers <algorithm> <array> <limits> <memory> <sstream> <stdexcept> <string> <vector>)
    if(support MATCHES fastrtps)
      list(APPEND headers <fastcdr/Cdr.h>)
    endif()
    target_precompile_headers(${generated} PRIVATE ${headers})
  endif()
endforeach()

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

add_subdirectory(shim)

# colcon finds the verb through entry points, which the generator's egg-info lacks.
set(entry_points "${CMAKE_CURRENT_BINARY_DIR}/${PROJECT_NAME}.egg-info/entry_points.txt")
add_custom_command(
  OUTPUT "${entry_points}"
  COMMAND Python3::Interpreter setup.py --quiet egg_info --egg-base "${CMAKE_CURRENT_BINARY_DIR}"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  DEPENDS setup.cfg package.xml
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
  -d \"\${CMAKE_INSTALL_PREFIX}/${python_package}\"
  \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${python_package}\")")

if(BUILD_TESTING)
  # Not required: most people build this package only to use it.
  find_package(ament_cmake_pytest QUIET)
  find_package(launch_testing_ament_cmake QUIET)
  execute_process(COMMAND "${Python3_EXECUTABLE}" -c "import hypothesis, pytest_timeout"
    RESULT_VARIABLE lacks_test_libraries ERROR_QUIET)
  if(ament_cmake_pytest_FOUND AND NOT lacks_test_libraries)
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

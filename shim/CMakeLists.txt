# These go into other programs, so they take no sanitizer, profiling or coverage from the workspace.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
foreach(flags C_FLAGS C_FLAGS_${build_type} MODULE_LINKER_FLAGS)
  string(REGEX REPLACE "(^| )(--?coverage|-f(sanitize|profile|test-coverage|coverage)[^ ]*)" " "
    CMAKE_${flags} "${CMAKE_${flags}}")
endforeach()

find_package(Threads REQUIRED)
add_library(fork_shim MODULE fork_shim.c fork_probe.c)
set_target_properties(fork_shim PROPERTIES PREFIX "")
target_link_options(fork_shim PRIVATE LINKER:-z,initfirst)
add_library(observer MODULE observer.c)
foreach(library fork_shim observer)
  target_compile_options(${library} PRIVATE -O2)
  target_link_libraries(${library} PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
  install(TARGETS ${library} DESTINATION "${python_package}/system")
endforeach()

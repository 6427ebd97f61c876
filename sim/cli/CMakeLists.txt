find_package(CLI11 REQUIRED)

add_executable(mrcsim baseline.cpp commands.cpp exec.cpp mrcsim.cpp trace_options.cpp)
target_link_libraries(mrcsim PRIVATE
  mrc_console mrc_live mrc_pci mrc_plan mrc_ranks mrc_serve mrc_sweep
  CLI11::CLI11 fmt::fmt mrc_warnings)
add_dependencies(mrcsim mrc_api mrc_sysfs)  # `mrcsim exec` preloads them.
# CLI11 is slow to optimise and runs once.
set_source_files_properties(mrcsim.cpp PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS MRC_VERSION="${PROJECT_VERSION}")
include(GNUInstallDirs)
file(RELATIVE_PATH libraries_from_programs ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(exec.cpp PROPERTIES
  COMPILE_DEFINITIONS MRC_INSTALLED_LIBRARIES="${libraries_from_programs}")

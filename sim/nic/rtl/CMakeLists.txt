# The models of a NIC's buses. They need no RTL.
add_library(mrc_harness STATIC
  axi_slave.cpp ethernet_port.cpp nic_harness.cpp pcie_bridge.cpp register_master.cpp)
target_link_libraries(mrc_harness
  PUBLIC mrc_host_memory mrc_driver PRIVATE fmt::fmt mrc_warnings)

add_library(mrc_rtl_nic STATIC build_tree.cpp model_loader.cpp model_memory.cpp trace.cpp)
target_link_libraries(mrc_rtl_nic
  PUBLIC mrc_harness PRIVATE mrc_console fmt::fmt ${CMAKE_DL_LIBS} mrc_warnings)

include(GNUInstallDirs)
set(MRC_MODEL_FOLDER ${PROJECT_BINARY_DIR}/lib/mrc-models)
file(RELATIVE_PATH libraries_from_programs
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(places MRC_CMAKE="${CMAKE_COMMAND}" MRC_BUILD_TREE="${CMAKE_BINARY_DIR}"
  MRC_MODEL_FOLDER="${MRC_MODEL_FOLDER}" MRC_INSTALLED_LIBRARIES="${libraries_from_programs}")
set_source_files_properties(model_loader.cpp PROPERTIES COMPILE_DEFINITIONS "${places}")

add_subdirectory(module)

mrc_add_test(driver_test
  SOURCES control_test.cpp controller_test.cpp names_test.cpp paths_test.cpp
    profile_rules_test.cpp refusals_test.cpp rings_test.cpp serial_port_test.cpp
    socket_device_test.cpp
  LIBRARIES mrc_driver mrc_fake_hardware)
set_source_files_properties(names_test.cpp PROPERTIES
  COMPILE_DEFINITIONS MRC_REGISTERS_PAGE="${PROJECT_SOURCE_DIR}/docs/registers.md")

mrc_add_test(systemc_test SOURCES module_test.cpp LIBRARIES mrc_systemc mrc_part_settings)
add_dependencies(systemc_test systemc_write)

add_test(NAME SystemcExampleChecksItsWrite COMMAND systemc_write)
set_tests_properties(SystemcExampleChecksItsWrite PROPERTIES
  PASS_REGULAR_EXPRESSION "Wrote and checked 65536 bytes" FAIL_REGULAR_EXPRESSION "Warning|Error")

if(TARGET mrc_pins_2x1g)
  add_executable(systemc_pins_test pins_test.cpp)
  target_link_libraries(systemc_pins_test PRIVATE mrc_pins_2x1g mrc_layout mrc_warnings)
  set_target_properties(systemc_pins_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME SystemcPinsGiveTheIdentity COMMAND systemc_pins_test)
endif()

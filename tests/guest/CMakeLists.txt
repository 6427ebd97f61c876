# It runs only in the guest.
add_executable(in_guest_test device_test.cpp)
target_compile_options(in_guest_test PRIVATE -Og)
target_include_directories(in_guest_test PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(in_guest_test PRIVATE
  mrc_api mrc_driver mrc_warnings GTest::gmock GTest::gtest_main)
set_target_properties(in_guest_test PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(in_guest_test mrcctl mrcsim write_sweep)

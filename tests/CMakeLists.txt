find_package(GTest REQUIRED)
include(GoogleTest)

# mrc_add_test(<name> SOURCES <file>... LIBRARIES <target>... [PREFIX <of test names>])
function(mrc_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PREFIX" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  # Test bodies are slow to optimise and quick to run.
  target_compile_options(${name} PRIVATE -Og)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE
    ${arg_LIBRARIES} mrc_warnings fmt::fmt GTest::gmock GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    TEST_PREFIX "${arg_PREFIX}")
endfunction()

add_subdirectory(firmware)
add_subdirectory(driver)
add_subdirectory(api)
if(MRC_SIMULATOR)
  foreach(layer support wire lane_rx lane_tx nscc scenario fabric host conformance system workloads)
    add_subdirectory(${layer})
  endforeach()
  add_subdirectory(serve)
endif()

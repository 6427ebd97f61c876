find_package(GTest REQUIRED)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
include(GoogleTest)

# mrc_add_test(<name> SOURCES <file>... LIBRARIES <target>... [PREFIX <of test names>]
#              [ONE_PROCESS])
function(mrc_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ONE_PROCESS" "PREFIX" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  # Test bodies are slow to optimise and quick to run.
  target_compile_options(${name} PRIVATE -Og)
  # Headers cost more than tests, to compile and to lint, so a program's files share one unit.
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE
    ${arg_LIBRARIES} mrc_warnings fmt::fmt GTest::gmock GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  if(arg_ONE_PROCESS)
    add_test(NAME ${name} COMMAND ${name})
  else()
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
      TEST_PREFIX "${arg_PREFIX}")
  endif()
endfunction()

add_subdirectory(docs)
add_subdirectory(scripts)
add_subdirectory(firmware)
add_subdirectory(driver)
if(MRC_SIMULATOR)
  foreach(part bench cmake support rtl sim fuzz guest)
    add_subdirectory(${part})
  endforeach()
endif()
add_subdirectory(system)

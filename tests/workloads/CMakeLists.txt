find_package(nlohmann_json REQUIRED)

mrc_add_test(workloads_test
  SOURCES mrcsim_test.cpp parts_test.cpp patterns_test.cpp
  LIBRARIES mrc_run nlohmann_json::nlohmann_json)
add_dependencies(workloads_test mrcsim write_with_immediate)
target_compile_definitions(workloads_test PRIVATE
  MRC_MRCSIM="$<TARGET_FILE:mrcsim>"
  MRC_EXAMPLE_PROGRAM="$<TARGET_FILE:write_with_immediate>"
  MRC_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")

find_package(nlohmann_json REQUIRED)

mrc_add_test(mrcsim_test
  SOURCES mrcsim_test.cpp
  LIBRARIES mrc_run nlohmann_json::nlohmann_json)
add_dependencies(mrcsim_test mrcsim write_with_immediate)
target_compile_definitions(mrcsim_test PRIVATE
  MRC_MRCSIM="$<TARGET_FILE:mrcsim>"
  MRC_EXAMPLE_PROGRAM="$<TARGET_FILE:write_with_immediate>"
  MRC_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")

foreach(part commands interrupts jobs outputs pages traces)
  add_test(NAME Mrcsim.${part}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${part}.py)
  set_tests_properties(Mrcsim.${part} PROPERTIES ENVIRONMENT MRC_MRCSIM=$<TARGET_FILE:mrcsim>)
endforeach()

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

add_test(NAME ApiHeadersMatchThePublishedAbi
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_abi.py
          ${CMAKE_C_COMPILER} ${CMAKE_CXX_COMPILER} ${PROJECT_SOURCE_DIR}/driver/include)
set_tests_properties(ApiHeadersMatchThePublishedAbi PROPERTIES SKIP_RETURN_CODE 77)

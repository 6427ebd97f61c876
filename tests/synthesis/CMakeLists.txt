find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
add_test(NAME SynthesisReports
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_reports.py)
set_tests_properties(SynthesisReports PROPERTIES
  ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/scripts)

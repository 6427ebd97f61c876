# The proofs need Yosys, so scripts/prove runs them and ctest does not.
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
add_test(NAME ConformanceTableNamesRealTests
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_conformance_table.py)

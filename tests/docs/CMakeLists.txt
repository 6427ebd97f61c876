add_test(NAME ConformanceTableNamesRealTests
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_conformance_table.py)
add_test(NAME SourceTreeKeepsItsLayout
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_layout.py)

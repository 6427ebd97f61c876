add_test(NAME ConformanceTableNamesRealTests
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_conformance_table.py)
add_test(NAME SourceTreeKeepsItsLayout
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_layout.py)
add_test(NAME ManualsReferencesResolve
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_references.py)

if(MRC_SIMULATOR)
  foreach(case simulate first_program bitstream a_wrong_output_or_status_is_noticed)
    add_test(NAME Tutorial.${case} COMMAND Python3::Interpreter -B
      ${CMAKE_CURRENT_SOURCE_DIR}/test_tutorials.py Tutorial.test_${case})
    set_tests_properties(Tutorial.${case} PROPERTIES ENVIRONMENT MRC_BUILD=${PROJECT_BINARY_DIR})
  endforeach()
endif()

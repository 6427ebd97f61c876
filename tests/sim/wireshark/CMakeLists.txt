foreach(case Vectors Captures)
  add_test(NAME Wireshark.${case}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_dissector.py ${case})
  set_tests_properties(Wireshark.${case} PROPERTIES
    ENVIRONMENT MRC_MRCSIM=$<TARGET_FILE:mrcsim> SKIP_REGULAR_EXPRESSION "skipped=")
endforeach()

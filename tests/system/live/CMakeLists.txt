# Each runs in network namespaces of its own, and is skipped where it cannot make them.
set(parts served)
if(TARGET mrcboards)
  list(APPEND parts board)
endif()
foreach(part ${parts})
  add_test(NAME Live.${part}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${part}_on_tap.py)
  set_tests_properties(Live.${part} PROPERTIES
    ENVIRONMENT MRC_PROGRAMS=$<TARGET_FILE_DIR:mrcsim> SKIP_RETURN_CODE 77 TIMEOUT 900)
endforeach()

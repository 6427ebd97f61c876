include(GNUInstallDirs)

list(JOIN MRC_PUBLIC_TARGETS " " targets)
set(environment
  MRC_SOURCE=${PROJECT_SOURCE_DIR} MRC_BUILD=${PROJECT_BINARY_DIR} "MRC_TARGETS=${targets}"
  MRC_LIBDIR=${CMAKE_INSTALL_LIBDIR} MRC_CMAKE=${CMAKE_COMMAND} MRC_CPACK=${CMAKE_CPACK_COMMAND}
  MRC_VERILATOR=${MRC_VERILATOR} CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER}
  CMAKE_GENERATOR=${CMAKE_GENERATOR})

set(cases Subproject)
if(MRC_INSTALL)
  list(APPEND cases MovedPrefix)
  if(PROJECT_IS_TOP_LEVEL)
    list(APPEND cases DebianPackage)
  endif()
endif()
foreach(case IN LISTS cases)
  add_test(NAME Install.${case}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_install.py ${case})
  set_tests_properties(Install.${case} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
endforeach()

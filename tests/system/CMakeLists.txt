# Tests of whole NICs, and of the product as it is installed.
if(MRC_SIMULATOR)
  foreach(part testbed board card cluster conformance directed hostile live liveness peer
      random)
    add_subdirectory(${part})
  endforeach()
  if(PROJECT_IS_TOP_LEVEL)
    add_subdirectory(netlist)
  endif()
endif()
add_subdirectory(install)

mrc_add_test(scale_test
  SOURCES large_fabric_test.cpp mpirun_test.cpp other_parts_test.cpp parts_test.cpp spread_test.cpp
  LIBRARIES mrc_run mrc_mpirun)
add_dependencies(scale_test mrcsim)
target_compile_definitions(scale_test PRIVATE MRC_MRCSIM="$<TARGET_FILE:mrcsim>")

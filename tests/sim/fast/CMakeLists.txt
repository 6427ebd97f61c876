mrc_add_test(fast_model_test SOURCES agenda_test.cpp fast_model_test.cpp LIBRARIES mrc_run)

foreach(policy marked_share_window recycled_paths)
  add_test(NAME PolicyExamples.${policy}
    COMMAND ${policy} ${PROJECT_SOURCE_DIR}/examples/incast.toml)
endforeach()
add_test(NAME PolicyExamples.ShowWarnings COMMAND recycled_paths traffic.size=1 nic.model=rtl)
set_tests_properties(PolicyExamples.ShowWarnings PROPERTIES
  PASS_REGULAR_EXPRESSION "warning: .*policy is not used")

# As a project of their own, they must at least configure.
add_test(NAME PolicyExamples.OutsideTheTree
  COMMAND ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR}/examples/policies
          -B ${CMAKE_CURRENT_BINARY_DIR}/outside -G ${CMAKE_GENERATOR}
          -DMRC_SOURCE=${PROJECT_SOURCE_DIR})

mrc_add_test(fast_model_test SOURCES agenda_test.cpp fast_model_test.cpp LIBRARIES mrc_run)

foreach(policy marked_share_window recycled_paths)
  add_test(NAME PolicyExamples.${policy}
    COMMAND ${policy} ${PROJECT_SOURCE_DIR}/examples/incast.toml)
endforeach()

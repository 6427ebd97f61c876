mrc_add_test(conformance_test
  SOURCES access_test.cpp ack_request_test.cpp bench.cpp completion_test.cpp conformance.cpp
          drop_test.cpp duplex_test.cpp endpoint_test.cpp failure_test.cpp group_test.cpp
          headers_test.cpp health_test.cpp nack_test.cpp numbering_test.cpp overload_test.cpp
          placement_test.cpp refusal_test.cpp resend_test.cpp return_path_test.cpp sack_test.cpp
          sending_test.cpp spray_test.cpp stall_test.cpp trim_test.cpp window_test.cpp
  LIBRARIES mrc_check mrc_driver mrc_part_settings)

# The same tests of the fast model, but for the rules that docs/guides/fast-model.md says it lacks.
set(rtl_only APlaneIsLeftOnlyWhenAll ProbesGoOnOftenEnough)
list(JOIN rtl_only "*:*." rtl_only)
add_test(NAME conformance_of_the_fast_model
         COMMAND conformance_test "--gtest_filter=-*.${rtl_only}*")
set_tests_properties(conformance_of_the_fast_model PROPERTIES ENVIRONMENT MRC_TEST_FAST_MODEL=1)

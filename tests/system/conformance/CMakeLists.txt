mrc_add_test(conformance_test
  SOURCES access_test.cpp ack_request_test.cpp bench.cpp completion_test.cpp conformance.cpp
          drop_test.cpp duplex_test.cpp endpoint_test.cpp failure_test.cpp group_test.cpp
          headers_test.cpp health_test.cpp nack_test.cpp numbering_test.cpp overload_test.cpp
          placement_test.cpp refusal_test.cpp resend_test.cpp return_path_test.cpp sack_test.cpp
          sending_test.cpp spray_test.cpp stall_test.cpp trim_test.cpp window_test.cpp
  LIBRARIES mrc_check mrc_driver mrc_part_settings)

mrc_add_test(conformance_test
  SOURCES bench.cpp conformance.cpp drop_test.cpp health_test.cpp nack_test.cpp placement_test.cpp
          refusal_test.cpp resend_test.cpp sack_test.cpp sending_test.cpp spray_test.cpp
  LIBRARIES mrc_driver mrc_host mrc_scenario mrc_wire)

mrc_add_test(wire_test
  SOURCES codec_test.cpp format_rules_test.cpp requester_rules_test.cpp responder_rules_test.cpp
          vectors_test.cpp wire_checker_test.cpp
  LIBRARIES mrc_wire mrc_test_support)

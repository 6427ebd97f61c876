mrc_add_test(check_test
  SOURCES format_rules_test.cpp requester_rules_test.cpp responder_rules_test.cpp
    wire_checker_test.cpp
  LIBRARIES mrc_check mrc_test_support)

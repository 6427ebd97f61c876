mrc_add_test(directed_test
  SOURCES boundaries_test.cpp in_flight_test.cpp one_qp_test.cpp power_up_test.cpp wraps_test.cpp
  LIBRARIES mrc_victim)

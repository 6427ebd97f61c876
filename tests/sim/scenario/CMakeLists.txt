mrc_add_test(scenario_test
  SOURCES defaults_test.cpp input_test.cpp matrix_test.cpp shape_test.cpp
  LIBRARIES mrc_scenario)

mrc_add_test(liveness_test
  SOURCES overload_test.cpp outage_test.cpp seeds_test.cpp waiting_test.cpp
  LIBRARIES mrc_fabric_trial)

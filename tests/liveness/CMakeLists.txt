mrc_add_test(liveness_test SOURCES seeds_test.cpp LIBRARIES mrc_fabric_trial)

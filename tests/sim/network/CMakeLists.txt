mrc_add_test(fabric_test
  SOURCES fault_test.cpp forwarding_test.cpp queue_test.cpp tiers_test.cpp
  LIBRARIES mrc_fabric mrc_part_settings mrc_wire)

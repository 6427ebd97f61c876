mrc_add_test(pci_test
  SOURCES isolation_test.cpp protocol_test.cpp traffic_test.cpp LIBRARIES mrc_served_fabric)

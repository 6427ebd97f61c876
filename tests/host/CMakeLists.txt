mrc_add_test(host_test
  SOURCES axi_slave_test.cpp ethernet_port_test.cpp host_memory_test.cpp nic_harness_test.cpp
          output_files_test.cpp register_master_test.cpp traffic_test.cpp
  LIBRARIES mrc_console mrc_harness mrc_traffic)

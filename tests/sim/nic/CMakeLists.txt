mrc_add_test(harness_test
  SOURCES axi_slave_test.cpp build_tree_test.cpp ethernet_port_test.cpp host_memory_test.cpp
          nic_harness_test.cpp pcie_link_test.cpp register_master_test.cpp wide_values_test.cpp
  LIBRARIES mrc_rtl_nic)
target_compile_definitions(harness_test PRIVATE MRC_CMAKE="${CMAKE_COMMAND}")

# The models of a NIC's buses. They need no RTL.
add_library(mrc_harness STATIC axi_slave.cpp ethernet_port.cpp nic_harness.cpp register_master.cpp)
target_link_libraries(mrc_harness
  PUBLIC mrc_host_memory mrc_scenario mrc_driver PRIVATE fmt::fmt mrc_warnings)

add_library(mrc_rtl_nic STATIC
  model_memory.cpp nic_model.cpp nic_1x100g.cpp nic_2x1g.cpp nic_8x100g.cpp trace.cpp)
target_link_libraries(mrc_rtl_nic
  PUBLIC mrc_harness
  PRIVATE mrc_console mrc_nic_1x100g mrc_nic_2x1g mrc_nic_8x100g fmt::fmt mrc_warnings)

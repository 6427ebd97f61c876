# What surrounds a NIC. It needs no RTL.
add_library(mrc_harness STATIC
  access_log.cpp axi_slave.cpp ethernet_port.cpp fiber.cpp host_memory.cpp nic_harness.cpp
  register_master.cpp zero_pages.cpp)
target_link_libraries(mrc_harness
  PUBLIC mrc_scenario mrc_output mrc_driver PRIVATE fmt::fmt mrc_warnings)

add_library(mrc_host STATIC
  firmware_core.cpp host.cpp model_memory.cpp nic_model.cpp nic_1x100g.cpp nic_2x1g.cpp
  nic_8x100g.cpp trace.cpp)
target_link_libraries(mrc_host
  PUBLIC mrc_harness
  PRIVATE mrc_firmware mrc_nic_1x100g mrc_nic_2x1g mrc_nic_8x100g fmt::fmt mrc_warnings)

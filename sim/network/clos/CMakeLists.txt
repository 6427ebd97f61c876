add_library(mrc_fabric STATIC
  fabric.cpp frame_seeds.cpp ip_frame.cpp link.cpp output_port.cpp router.cpp statistics.cpp
  switch.cpp)
target_link_libraries(mrc_fabric PUBLIC mrc_abi mrc_kernel PRIVATE fmt::fmt mrc_warnings)

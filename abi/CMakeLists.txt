# What the RTL, the firmware and the driver agree on.
add_library(mrc_abi INTERFACE)
target_include_directories(mrc_abi INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

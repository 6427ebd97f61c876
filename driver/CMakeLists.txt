# The generated register, ring and command layouts, shared with the firmware.
add_library(mrc_layout INTERFACE)
target_include_directories(mrc_layout INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include)

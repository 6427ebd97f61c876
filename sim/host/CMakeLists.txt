add_library(mrc_host STATIC
  access_log.cpp firmware_core.cpp host.cpp register_name.cpp slow_path.cpp)
target_link_libraries(mrc_host
  PUBLIC mrc_driver mrc_host_memory mrc_output PRIVATE mrc_firmware fmt::fmt mrc_warnings)

if(TARGET mrc_systemc)
  add_executable(systemc_write systemc_write.cpp)
  target_link_libraries(systemc_write PRIVATE mrc_systemc mrc_warnings)
endif()

add_executable(write_with_immediate write_with_immediate.cpp)
target_link_libraries(write_with_immediate PRIVATE mrc_run mrc_warnings)

# A project that began as a copy of that folder has its targets already.
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(policies)
endif()

add_executable(write_sweep write_sweep.c)
target_link_libraries(write_sweep PRIVATE mrc_api mrc_warnings)

add_executable(srv6_controller srv6_controller.c)
target_link_libraries(srv6_controller PRIVATE mrc_api mrc_warnings)

add_executable(stream_peer stream_peer.cpp)
target_link_libraries(stream_peer PRIVATE mrc_driver mrc_warnings)

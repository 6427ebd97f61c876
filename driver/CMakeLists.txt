# The generated register, ring and command layouts, shared with the firmware.
add_library(mrc_layout INTERFACE)
target_include_directories(mrc_layout INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

add_library(mrc_driver STATIC
  src/commands.cpp src/completion_queue.cpp src/congestion.cpp src/connection.cpp
  src/controller.cpp src/ev_values.cpp src/memory.cpp src/named_profiles.cpp
  src/network.cpp src/nic.cpp src/paths.cpp src/queue_pair.cpp)
target_sources(mrc_driver PRIVATE src/serve_protocol.cpp src/socket_device.cpp src/unix_socket.cpp)
target_sources(mrc_driver PRIVATE src/board_link.cpp src/serial_port.cpp src/uart_device.cpp)
target_compile_features(mrc_driver INTERFACE cxx_std_20)
target_link_libraries(mrc_driver
  PUBLIC mrc_layout PRIVATE $<BUILD_INTERFACE:mrc_warnings> fmt::fmt)

if(MRC_SIMULATOR)
  add_subdirectory(ctl)
endif()
add_subdirectory(lib)

# Only the headers. include/mrc/layout is a link into abi/, so one include folder is enough.
add_library(mrc_layout INTERFACE)
target_include_directories(mrc_layout INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

add_library(mrc_driver STATIC
  core/address_plan.cpp
  core/commands.cpp core/completion_queue.cpp core/congestion.cpp core/connection.cpp
  core/controller.cpp core/defaults.cpp core/dma.cpp core/ev_lists.cpp core/ev_values.cpp
  core/event_rings.cpp core/memory.cpp core/named_profiles.cpp core/network.cpp core/nic.cpp
  core/paths.cpp core/queue_pair.cpp core/settings.cpp
  devices/board_link.cpp devices/open_device.cpp devices/serial_port.cpp devices/serve_protocol.cpp
  devices/socket_device.cpp devices/uart_device.cpp devices/unix_socket.cpp)
target_sources(mrc_driver PRIVATE
  core/port_config.cpp core/word_lines.cpp devices/vfio/address_pool.cpp devices/vfio/function.cpp
  devices/vfio/settings_file.cpp devices/vfio/vfio_device.cpp)
set_target_properties(mrc_driver PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(mrc_driver PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_features(mrc_driver INTERFACE cxx_std_20)
target_link_libraries(mrc_driver
  PUBLIC mrc_layout PRIVATE $<BUILD_INTERFACE:mrc_warnings> fmt::fmt)

if(MRC_SIMULATOR)
  add_subdirectory(console)
  add_subdirectory(ctl)
endif()
add_subdirectory(api)

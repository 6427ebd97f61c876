find_package(Threads REQUIRED)
find_path(MRC_VERBS_INCLUDE infiniband/verbs.h REQUIRED)
find_library(MRC_VERBS_LIBRARY ibverbs REQUIRED)

# The OCP API, and libibverbs' calls for the device mrc0, on any Device.
add_library(mrc_api_objects OBJECT
  adapter.cpp context.cpp cq.cpp event_queue.cpp guard.cpp mrc_calls.cpp qp.cpp qp_attributes.cpp
  qp_posting.cpp rate_meter.cpp verbs_calls.cpp verbs_device.cpp verbs_unsupported.cpp)
target_sources(mrc_api_objects PRIVATE ctl/device_calls.cpp ctl/ev_events.cpp ctl/profile_calls.cpp)
target_include_directories(mrc_api_objects SYSTEM PUBLIC ${MRC_VERBS_INCLUDE})
target_include_directories(mrc_api_objects PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(mrc_api_objects PRIVATE MRC_VERSION="${PROJECT_VERSION}")
target_link_libraries(mrc_api_objects
  PUBLIC mrc_driver fmt::fmt Threads::Threads PRIVATE mrc_warnings)
set_target_properties(mrc_api_objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# lib_mrc.so.
add_library(mrc_api SHARED $<TARGET_OBJECTS:mrc_api_objects>)
target_include_directories(mrc_api SYSTEM PUBLIC ${MRC_VERBS_INCLUDE})
# A program needs libibverbs only for names and rates, and must find this library's calls first.
target_link_libraries(mrc_api
  PUBLIC mrc_layout
  INTERFACE ${MRC_VERBS_LIBRARY}
  PRIVATE mrc_driver fmt::fmt Threads::Threads)
target_link_options(mrc_api PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined)
set_target_properties(mrc_api PROPERTIES
  OUTPUT_NAME _mrc LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_custom_command(TARGET mrc_api POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink
          $<TARGET_FILE_NAME:mrc_api> $<TARGET_FILE_DIR:mrc_api>/libmrc.so
  VERBATIM)

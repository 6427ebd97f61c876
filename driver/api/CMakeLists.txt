find_package(Threads REQUIRED)
find_path(MRC_VERBS_INCLUDE infiniband/verbs.h REQUIRED)
find_library(MRC_VERBS_LIBRARY ibverbs REQUIRED)

# The OCP API, and libibverbs' calls for the device mrc0, on any Device.
add_library(mrc_api_objects OBJECT
  adapter.cpp context.cpp cq.cpp event_queue.cpp guard.cpp kernel_rules.cpp mrc_calls.cpp qp.cpp
  qp_attributes.cpp qp_posting.cpp rate_meter.cpp shared_adapters.cpp)
target_sources(mrc_api_objects PRIVATE
  verbs/device_calls.cpp verbs/extended_cq.cpp verbs/extended_qp.cpp verbs/object_calls.cpp
  verbs/plain_calls.cpp verbs/unsupported.cpp)
target_sources(mrc_api_objects PRIVATE ctl/device_calls.cpp ctl/ev_events.cpp ctl/profile_calls.cpp)
target_include_directories(mrc_api_objects SYSTEM PUBLIC ${MRC_VERBS_INCLUDE})
target_include_directories(mrc_api_objects PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(mrc_api_objects PRIVATE MRC_VERSION="${PROJECT_VERSION}")
target_link_libraries(mrc_api_objects
  PUBLIC mrc_driver fmt::fmt Threads::Threads PRIVATE mrc_warnings)
set_target_properties(mrc_api_objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

include(verbs/Providers.cmake)

# lib_mrc.so. It is also libibverbs.so.1, by a link, so that the loader makes one object of the two.
add_library(mrc_api SHARED $<TARGET_OBJECTS:mrc_api_objects> verbs/providers.cpp)
target_include_directories(mrc_api SYSTEM PUBLIC ${MRC_VERBS_INCLUDE})
target_include_directories(mrc_api PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# A program that names the real libibverbs too must find this library's calls first.
target_link_libraries(mrc_api
  PUBLIC mrc_layout
  INTERFACE ${MRC_VERBS_LIBRARY}
  PRIVATE mrc_driver fmt::fmt Threads::Threads mrc_warnings)
target_link_options(mrc_api PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map LINKER:--no-undefined)
set_target_properties(mrc_api PROPERTIES
  OUTPUT_NAME _mrc LINK_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
set(verbs_folder $<TARGET_FILE_DIR:mrc_api>/mrc-verbs)
add_custom_command(TARGET mrc_api POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink
          $<TARGET_FILE_NAME:mrc_api> $<TARGET_FILE_DIR:mrc_api>/libmrc.so
  COMMAND ${CMAKE_COMMAND} -E make_directory ${verbs_folder}
  COMMAND ${CMAKE_COMMAND} -E create_symlink
          ../$<TARGET_FILE_NAME:mrc_api> ${verbs_folder}/libibverbs.so.1
  COMMAND ${CMAKE_COMMAND} -E create_symlink libibverbs.so.1 ${verbs_folder}/libibverbs.so
  VERBATIM)

# libmrc_sysfs.so, which `mrcsim exec` preloads.
add_library(mrc_sysfs MODULE sysfs/entries.cpp sysfs/libc_calls.cpp sysfs/redirection.cpp)
target_include_directories(mrc_sysfs PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(mrc_sysfs PRIVATE mrc_api ${CMAKE_DL_LIBS} mrc_warnings)
# It names libibverbs.so.1, and finds ours. A later dlopen of that name then gets ours too, whatever
# folders its caller would search.
target_link_options(mrc_sysfs PRIVATE LINKER:--no-as-needed LINKER:--enable-new-dtags)
set_target_properties(mrc_sysfs PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/mrc-verbs
  INSTALL_RPATH "$ORIGIN;$ORIGIN/.." BUILD_WITH_INSTALL_RPATH ON
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

find_package(tomlplusplus REQUIRED)

# The simulator's table of profiles comes from the files that parameterise the RTL.
file(GLOB profile_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rtl/profiles/*.params)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${profile_files})
set(profile_fields ports port_mbps clock_khz lane_bytes ring_bytes dma_address_bits
  qps cqs keys window_slots cache_entries stash_entries pool_evs)
set(profile_parameters Lanes PortMbps ClockKhz LaneBytes RingBytes DmaAddrWidth
  Qps Cqs Keys WindowSlots CacheEntries StashEntries PoolEvs)
set(profile_rows "")
foreach(path IN LISTS profile_files)
  cmake_path(GET path STEM name)
  string(APPEND profile_rows "      {.name = \"${name}\"")
  foreach(field parameter IN ZIP_LISTS profile_fields profile_parameters)
    file(STRINGS ${path} line REGEX "^${parameter}=")
    string(REPLACE "${parameter}=" "" value "${line}")
    string(APPEND profile_rows ", .${field} = ${value}")
  endforeach()
  string(APPEND profile_rows "},\n")
endforeach()
configure_file(profile.cpp.in profile.cpp @ONLY)

add_library(mrc_scenario STATIC
  collectives.cpp document.cpp faults.cpp ideal.cpp matrix.cpp number_list.cpp reader.cpp
  scenario.cpp settings.cpp text.cpp timing.cpp traffic.cpp ${CMAKE_CURRENT_BINARY_DIR}/profile.cpp)
target_include_directories(mrc_scenario PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(mrc_scenario PRIVATE fmt::fmt tomlplusplus::tomlplusplus mrc_warnings)

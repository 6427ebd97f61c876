find_package(tomlplusplus REQUIRED)

# The simulator's table of profiles comes from the files that parameterise the RTL.
set(profile_fields ports port_mbps clock_khz lane_bytes ring_bytes dma_address_bits
  qps cqs keys window_slots cache_entries stash_entries pool_evs buffer_bytes in_flight)
set(profile_parameters Lanes PortMbps ClockKhz LaneBytes RingBytes DmaAddrWidth
  Qps Cqs Keys WindowSlots CacheEntries StashEntries PoolEvs BufferBytes InFlight)
set(profile_rows "")
set(omitted_rows "")
foreach(name IN LISTS MRC_PROFILES)
  string(APPEND profile_rows "      {.name = \"${name}\"")
  foreach(field parameter IN ZIP_LISTS profile_fields profile_parameters)
    string(APPEND profile_rows ", .${field} = ${MRC_PROFILE_${name}.${parameter}}")
  endforeach()
  string(APPEND profile_rows "},\n")
  foreach(part Ipv4 Srh Nscc)
    if("${MRC_PROFILE_${name}.${part}}" STREQUAL "0")
      string(TOLOWER ${part} field)
      string(APPEND omitted_rows "  omitted.${field} |= profile == \"${name}\";\n")
    endif()
  endforeach()
endforeach()
configure_file(profile.cpp.in profile.cpp @ONLY)

add_library(mrc_scenario STATIC
  collectives.cpp document.cpp faults.cpp ideal.cpp jobs.cpp matrix.cpp number_list.cpp reader.cpp
  scenario.cpp settings.cpp text.cpp timing.cpp traffic.cpp ${CMAKE_CURRENT_BINARY_DIR}/profile.cpp)
# Apart, so that a new profile recompiles only this.
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/profile.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(mrc_scenario PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(mrc_scenario
  PUBLIC mrc_driver mrc_job PRIVATE fmt::fmt tomlplusplus::tomlplusplus mrc_warnings)

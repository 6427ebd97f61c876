find_path(MRC_SYSTEMC_INCLUDE systemc.h HINTS ENV SYSTEMC_HOME PATH_SUFFIXES include)
find_library(MRC_SYSTEMC_LIBRARY systemc HINTS ENV SYSTEMC_HOME PATH_SUFFIXES lib lib-linux64)
if(NOT MRC_SYSTEMC_INCLUDE OR NOT MRC_SYSTEMC_LIBRARY)
  if(MRC_SYSTEMC_PINS)
    message(FATAL_ERROR "MRC_SYSTEMC_PINS needs SystemC: install it, or set SYSTEMC_HOME")
  endif()
  message(STATUS "SystemC was not found, so its module is left out")
  return()
endif()

# SystemC links only with code that claims the C++ standard that it was built with.
file(STRINGS ${MRC_SYSTEMC_LIBRARY} version_symbol LIMIT_COUNT 1 REGEX "sc_api_version_.*_cxx")
set(definitions SC_INCLUDE_DYNAMIC_PROCESSES)
if(version_symbol MATCHES "_cxx([0-9]+L)")
  list(APPEND definitions SC_CPLUSPLUS=${CMAKE_MATCH_1})
endif()

add_library(mrc_systemc_kernel INTERFACE)
target_include_directories(mrc_systemc_kernel SYSTEM INTERFACE ${MRC_SYSTEMC_INCLUDE})
target_compile_definitions(mrc_systemc_kernel INTERFACE ${definitions})
target_link_libraries(mrc_systemc_kernel INTERFACE ${MRC_SYSTEMC_LIBRARY})

add_library(mrc_systemc SHARED nic_module.cpp port.cpp tlm_device.cpp)
target_include_directories(mrc_systemc PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(mrc_systemc
  PUBLIC mrc_driver mrc_systemc_kernel
  PRIVATE mrc_host mrc_firmware mrc_rtl_nic mrc_scenario fmt::fmt mrc_warnings)
# The models and Verilator's runtime stay inside, so a platform may have another version of it.
target_link_options(mrc_systemc PRIVATE LINKER:--exclude-libs,ALL)

# Verilator's own SystemC module, with a port for each of the RTL's.
list(TRANSFORM definitions PREPEND -D)
list(JOIN definitions " " flags)
foreach(profile IN LISTS MRC_SYSTEMC_PINS)
  mrc_verilate_nic(mrc_pins_${profile} ${profile}
    ARGS --sc -CFLAGS "${flags} -I${MRC_SYSTEMC_INCLUDE}")
  target_link_libraries(mrc_pins_${profile} INTERFACE mrc_systemc_kernel)
  add_library(mrc::pins_${profile} ALIAS mrc_pins_${profile})
endforeach()

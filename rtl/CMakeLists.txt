# One model of mrc_nic for each profile: the library mrc_nic_<profile>, with the class Vmrc_nic_<profile>.
set(MRC_MODEL_OPTIMISE -O2 CACHE STRING "The C++ optimisation flag for the NIC's models")
set(MRC_MODEL_ARGS "" CACHE STRING "More Verilator arguments for the NIC's models")

# mrc_verilate_nic(<name> <profile> ARGS <flag>...)
function(mrc_verilate_nic name profile)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "ARGS")
  set(rtl ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(profile_file ${rtl}/profiles/${profile}.params)
  if(NOT EXISTS ${profile_file})
    message(FATAL_ERROR "There is no profile '${profile}' in ${rtl}/profiles")
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${profile_file})
  mrc_read_file_lists(sources mrc_nic.f)
  file(STRINGS ${profile_file} parameters)
  mrc_verilate(${name} TOP mrc_nic SOURCES ${sources} PARAMETERS ${parameters}
    OPTIMISE ${MRC_MODEL_OPTIMISE} ARGS ${arg_ARGS} --x-assign fast ${MRC_MODEL_ARGS})
endfunction()

foreach(profile 8x100g 1x100g 2x1g)
  mrc_verilate_nic(mrc_nic_${profile} ${profile} ARGS --trace-fst)
endforeach()

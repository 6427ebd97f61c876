# Each profile is Verilated twice: whole and with tracing as the library mrc_nic_<profile>, and for
# speed as mrc_untraced_<profile>.
set(MRC_MODEL_OPTIMISE -O2 CACHE STRING "The C++ optimisation flag for the NIC's models")
set(MRC_MODEL_ARGS "" CACHE STRING "More Verilator arguments for the NIC's models")

# mrc_verilate_nic(<name> <profile> ARGS <flag>...)
function(mrc_verilate_nic name profile)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "ARGS")
  mrc_require_profile(${profile})
  mrc_read_file_lists(sources mrc_nic.f)
  mrc_verilate(${name} TOP mrc_nic SOURCES ${sources} PARAMETERS ${MRC_PROFILE_${profile}}
    OPTIMISE ${MRC_MODEL_OPTIMISE} ARGS ${arg_ARGS} --x-assign fast ${MRC_MODEL_ARGS})
endfunction()

include(${PROJECT_SOURCE_DIR}/cmake/SplitNic.cmake)

foreach(profile IN LISTS MRC_PROFILES)
  mrc_verilate_nic(mrc_nic_${profile} ${profile} ARGS --trace-fst)
  if(MRC_COVERAGE OR MRC_MUTANTS)
    # Both go by the RTL's own files.
    mrc_verilate_nic(mrc_untraced_${profile} ${profile})
  else()
    mrc_verilate_split_nic(mrc_untraced_${profile} ${profile})
  endif()
endforeach()

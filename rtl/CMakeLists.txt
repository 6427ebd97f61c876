# One model of mrc_nic for each profile: the library mrc_nic_<profile>, with the class Vmrc_nic_<profile>.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS mrc_nic.f)
file(STRINGS mrc_nic.f sources)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)

set(MRC_MODEL_OPTIMISE -O2 CACHE STRING "The C++ optimisation flag for the NIC's models")
set(MRC_MODEL_ARGS "" CACHE STRING "More Verilator arguments for the NIC's models")

foreach(profile 8x100g 1x100g 2x1g)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS profiles/${profile}.params)
  file(STRINGS profiles/${profile}.params parameters)
  mrc_verilate(mrc_nic_${profile} TOP mrc_nic SOURCES ${sources} PARAMETERS ${parameters}
    OPTIMISE ${MRC_MODEL_OPTIMISE} ARGS --trace-fst --x-assign fast ${MRC_MODEL_ARGS})
endforeach()

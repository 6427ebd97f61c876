# One model of mrc_nic for each profile: the library mrc_nic_<profile>, with the class Vmrc_nic_<profile>.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS mrc_nic.f)
file(STRINGS mrc_nic.f sources)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)

foreach(profile 8x100g 1x100g 2x1g)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS profiles/${profile}.params)
  file(STRINGS profiles/${profile}.params parameters)
  mrc_verilate(mrc_nic_${profile} TOP mrc_nic SOURCES ${sources} PARAMETERS ${parameters}
    OPTIMISE -O2 ARGS --trace-fst --x-assign fast)
endforeach()

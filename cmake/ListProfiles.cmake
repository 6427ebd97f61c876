# Prints a line for each profile: its name, and then each Parameter=number.
# Usage: cmake [-DMRC_EXTRA_PROFILES=FILE;...] -P cmake/ListProfiles.cmake
# Without the option, it has the value that build/ was configured with.
cmake_minimum_required(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/Profiles.cmake)

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)
if(NOT DEFINED MRC_EXTRA_PROFILES AND EXISTS ${root}/build/CMakeCache.txt)
  file(READ ${root}/build/CMakeCache.txt cache)
  string(REGEX MATCH "\nMRC_EXTRA_PROFILES:[A-Z]+=([^\n]*)" entry "${cache}")
  set(MRC_EXTRA_PROFILES "${CMAKE_MATCH_1}")
endif()

mrc_read_profiles(${root} ${MRC_EXTRA_PROFILES})
foreach(name IN LISTS MRC_PROFILES)
  execute_process(COMMAND ${CMAKE_COMMAND} -E echo ${name} ${MRC_PROFILE_${name}})
endforeach()

# Another project, which uses this one from an installation or from MRC_URL.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)

if(MRC_URL)
  include(FetchContent)
  FetchContent_Declare(mrc GIT_REPOSITORY ${MRC_URL} GIT_TAG ${MRC_COMMIT})
  set(MRC_SIMULATOR OFF)
  FetchContent_MakeAvailable(mrc)
else()
  find_package(mrc 0.1 REQUIRED)
endif()

add_executable(uses_driver uses_driver.cpp)
target_link_libraries(uses_driver PRIVATE mrc::driver)

add_executable(uses_api uses_api.c)
target_link_libraries(uses_api PRIVATE mrc::api)

if(SYSTEMC_EXAMPLE)
  add_executable(uses_systemc ${SYSTEMC_EXAMPLE})
  target_link_libraries(uses_systemc PRIVATE mrc::systemc)
endif()

# Link this to use served_fabric.hpp.
add_library(mrc_served_fabric INTERFACE)
target_compile_definitions(mrc_served_fabric INTERFACE MRC_MRCSIM="$<TARGET_FILE:mrcsim>")
target_link_libraries(mrc_served_fabric INTERFACE mrc_driver)
add_dependencies(mrc_served_fabric mrcsim)

mrc_add_test(serve_test
  SOURCES isolation_test.cpp memory_test.cpp program_test.cpp shared_profiles_test.cpp
          traffic_test.cpp
  LIBRARIES mrc_served_fabric mrc_serve)

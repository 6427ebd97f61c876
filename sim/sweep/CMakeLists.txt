find_package(nlohmann_json REQUIRED)

add_library(mrc_sweep STATIC sweep.cpp sweep_output.cpp)
target_link_libraries(mrc_sweep
  PUBLIC mrc_page
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json mrc_warnings)

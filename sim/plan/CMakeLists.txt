find_package(nlohmann_json REQUIRED)

add_library(mrc_plan STATIC plan.cpp plan_output.cpp)
target_link_libraries(mrc_plan
  PUBLIC mrc_scenario
  PRIVATE mrc_report fmt::fmt nlohmann_json::nlohmann_json mrc_warnings)

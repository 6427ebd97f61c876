find_package(nlohmann_json REQUIRED)

add_library(mrc_report STATIC
  comparison.cpp job_summary.cpp json.cpp names.cpp result.cpp summary.cpp wave_layout.cpp)
target_link_libraries(mrc_report
  PUBLIC mrc_scenario mrc_output PRIVATE fmt::fmt nlohmann_json::nlohmann_json mrc_warnings)

add_library(mrc_evidence STATIC evidence/evidence.cpp evidence/frame_ledger.cpp)
target_link_libraries(mrc_evidence PUBLIC mrc_fabric PRIVATE mrc_warnings)

add_subdirectory(page)

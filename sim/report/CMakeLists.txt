find_package(nlohmann_json REQUIRED)

add_library(mrc_report STATIC
  comparison.cpp job_summary.cpp json.cpp names.cpp result.cpp slowest_flow.cpp summary.cpp
  wave_layout.cpp)
target_link_libraries(mrc_report
  PUBLIC mrc_scenario mrc_output PRIVATE fmt::fmt nlohmann_json::nlohmann_json mrc_warnings)

add_library(mrc_bottleneck STATIC
  bottleneck/diagnosis.cpp bottleneck/flow_watch.cpp bottleneck/nic_load.cpp
  bottleneck/qp_watch.cpp)
target_link_libraries(mrc_bottleneck PUBLIC mrc_report mrc_wire PRIVATE mrc_warnings)

add_library(mrc_evidence STATIC evidence/evidence.cpp evidence/frame_ledger.cpp)
target_link_libraries(mrc_evidence PUBLIC mrc_fabric PRIVATE mrc_warnings)

add_subdirectory(page)

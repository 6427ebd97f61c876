find_package(nlohmann_json REQUIRED)

mrc_add_test(report_test
  SOURCES recorder_test.cpp report_test.cpp series_test.cpp slowest_flow_test.cpp suspects_test.cpp
  LIBRARIES mrc_page mrc_run nlohmann_json::nlohmann_json)

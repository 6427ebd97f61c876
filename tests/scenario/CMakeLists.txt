find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

mrc_add_test(scenario_test
  SOURCES defaults_test.cpp input_test.cpp matrix_test.cpp shape_test.cpp
  LIBRARIES mrc_scenario)
mrc_add_test(report_test
  SOURCES capture_test.cpp report_test.cpp
  LIBRARIES mrc_report nlohmann_json::nlohmann_json ZLIB::ZLIB)

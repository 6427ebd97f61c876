find_package(nlohmann_json REQUIRED)

mrc_add_test(workload_test
  SOURCES jobs_test.cpp parts_test.cpp pattern_memory_test.cpp patterns_test.cpp
          traffic_test.cpp
  LIBRARIES mrc_run nlohmann_json::nlohmann_json)

find_package(ZLIB REQUIRED)

mrc_add_test(job_test
  SOURCES chakra_test.cpp collective_test.cpp goal_test.cpp keys_test.cpp
  LIBRARIES mrc_job_engine mrc_scenario ZLIB::ZLIB)

mrc_add_test(system_test
  SOURCES adversity_test.cpp errors_test.cpp lifetime_test.cpp transfer_test.cpp
  LIBRARIES mrc_run)

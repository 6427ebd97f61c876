mrc_add_test(system_test
  SOURCES adversity_test.cpp errors_test.cpp failover_test.cpp host_interface_test.cpp
    lifetime_test.cpp network_test.cpp paths_test.cpp profiles_test.cpp transfer_test.cpp
  LIBRARIES mrc_run)

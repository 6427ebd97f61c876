mrc_add_test(host_test SOURCES host_test.cpp LIBRARIES mrc_host)

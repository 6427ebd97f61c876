mrc_add_test(driver_test
  SOURCES control_test.cpp controller_test.cpp paths_test.cpp rings_test.cpp
  LIBRARIES mrc_driver mrc_fake_hardware)

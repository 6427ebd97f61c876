# The driver's tests also run the firmware on this.
add_library(mrc_fake_hardware STATIC fake_hardware.cpp)
target_compile_options(mrc_fake_hardware PRIVATE -Og)
target_link_libraries(mrc_fake_hardware PUBLIC mrc_firmware GTest::gtest PRIVATE mrc_warnings)

mrc_add_test(firmware_test
  SOURCES commands_test.cpp neighbours_test.cpp omitted_test.cpp paths_test.cpp policy_test.cpp
    queue_pairs_test.cpp sharing_test.cpp
  LIBRARIES mrc_fake_hardware)

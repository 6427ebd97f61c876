add_library(mrc_tap STATIC tap_interface.cpp)
target_link_libraries(mrc_tap PUBLIC mrc_driver mrc_kernel PRIVATE fmt::fmt mrc_warnings)

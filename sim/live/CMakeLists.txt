# A served NIC on Linux interfaces.
add_library(mrc_live STATIC live_clock.cpp live_nic.cpp live_settings.cpp tap_ports.cpp)
target_link_libraries(mrc_live PUBLIC mrc_serve mrc_tap PRIVATE fmt::fmt mrc_warnings)

# What judges a run: the rules for each frame, and the bytes that each message must leave in memory.
add_library(mrc_check STATIC
  format_rules.cpp host_checkers.cpp pattern.cpp requester_rules.cpp responder_rules.cpp
  slot_buffer.cpp wire_checker.cpp)
target_link_libraries(mrc_check PUBLIC mrc_kernel mrc_wire PRIVATE fmt::fmt mrc_warnings)

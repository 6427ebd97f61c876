# The testbed and scoreboard, which the directed and hostile tests share.
add_library(mrc_trial STATIC
  draw_plan.cpp ledger.cpp network.cpp pair.cpp plan.cpp session.cpp stream.cpp
  stressed_nic.cpp testbed.cpp)
target_compile_options(mrc_trial PRIVATE -O1)
target_link_libraries(mrc_trial
  PUBLIC mrc_driver mrc_part_settings mrc_check
  PRIVATE fmt::fmt mrc_warnings)

# The testbed and scoreboard, which the directed and hostile tests share.
add_library(mrc_trial STATIC
  draw_plan.cpp ledger.cpp network.cpp pair.cpp plan.cpp rough_nic.cpp session.cpp stream.cpp
  testbed.cpp)
target_compile_options(mrc_trial PRIVATE -O1)
target_link_libraries(mrc_trial
  PUBLIC mrc_driver mrc_host mrc_wire
  PRIVATE mrc_verilated fmt::fmt mrc_warnings)

# Random scenarios on the simulator's own fabric.
add_library(mrc_fabric_trial STATIC
  fabric_case.cpp fabric_draw.cpp fabric_ideal.cpp fabric_run.cpp)
target_compile_options(mrc_fabric_trial PRIVATE -O0)
target_link_libraries(mrc_fabric_trial
  PUBLIC mrc_run PRIVATE mrc_trial fmt::fmt mrc_warnings)

find_package(CLI11 REQUIRED)
add_executable(mrcsoak soak.cpp)
target_compile_options(mrcsoak PRIVATE -O0)
target_link_libraries(mrcsoak PRIVATE
  mrc_fabric_trial mrc_peer_trial mrc_trial CLI11::CLI11 fmt::fmt mrc_warnings)

mrc_add_test(random_test SOURCES checker_test.cpp random_test.cpp LIBRARIES mrc_trial)

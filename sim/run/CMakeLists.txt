# The parts of a workload that need no NIC.
add_library(mrc_traffic STATIC
  lazy_memory.cpp pattern.cpp ring_sum.cpp slot_buffer.cpp stream_plan.cpp triggers.cpp
  watchdog.cpp)
target_link_libraries(mrc_traffic PUBLIC mrc_scenario PRIVATE mrc_driver fmt::fmt mrc_warnings)

add_library(mrc_run STATIC
  cluster.cpp exchange.cpp outcome.cpp replay.cpp run.cpp settings.cpp stream.cpp workload.cpp)
target_link_libraries(mrc_run
  PUBLIC mrc_traffic mrc_host mrc_fabric mrc_report mrc_wire
  PRIVATE fmt::fmt mrc_warnings)

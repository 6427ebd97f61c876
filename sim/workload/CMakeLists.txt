# The parts of a workload that need no NIC.
add_library(mrc_traffic STATIC
  exchange_plan.cpp memory/pattern_memory.cpp ring_sum.cpp stream_plan.cpp triggers.cpp
  watchdog.cpp)
target_link_libraries(mrc_traffic
  PUBLIC mrc_check mrc_host_memory mrc_scenario PRIVATE mrc_driver fmt::fmt mrc_warnings)

add_library(mrc_run STATIC
  exchange.cpp exchange_host.cpp jobs.cpp out_of_band.cpp run.cpp stream.cpp stream_host.cpp
  stuck.cpp workload.cpp)
target_link_libraries(mrc_run
  PUBLIC mrc_cluster mrc_traffic PRIVATE mrc_job_engine fmt::fmt mrc_warnings)

mrc_verilate_engine(path_health)
mrc_verilate_engine(path_monitor)

mrc_read_file_lists(sources mrc_nic.f)
mrc_verilate(probe_budget TOP mrc_probe_budget SOURCES ${sources} ARGS -Wno-UNUSEDPARAM)

mrc_add_test(spray_test
  SOURCES path_health_test.cpp ev_rules_test.cpp probe_budget_test.cpp path_monitor_test.cpp
  LIBRARIES path_health_bench path_monitor_bench probe_budget mrc_abi)

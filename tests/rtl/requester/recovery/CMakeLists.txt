mrc_verilate_engine(recovery)
mrc_verilate_engine(scan_timer)

mrc_add_test(recovery_test
  SOURCES recovery_test.cpp recovery_fault_test.cpp recovery_probe_test.cpp recovery_random_test.cpp
          fast_loss_test.cpp tail_loss_test.cpp stall_timer_test.cpp overload_window_test.cpp
          scan_timer_test.cpp
  LIBRARIES recovery_bench scan_timer_bench mrc_abi)

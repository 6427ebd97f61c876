foreach(engine segmenter ack_tracker recovery)
  mrc_verilate_engine(${engine})
endforeach()

mrc_add_test(requester_test
  SOURCES segmenter_test.cpp ack_tracker_test.cpp completer_test.cpp recovery_test.cpp
          stall_timer_test.cpp overload_window_test.cpp
  LIBRARIES segmenter_bench ack_tracker_bench recovery_bench mrc_abi)

foreach(engine segmenter ack_tracker recovery slot_table resend_queue)
  mrc_verilate_engine(${engine})
endforeach()

mrc_add_test(requester_test
  SOURCES segmenter_test.cpp ack_tracker_test.cpp completer_test.cpp recovery_test.cpp
          stall_timer_test.cpp overload_window_test.cpp
  LIBRARIES segmenter_bench ack_tracker_bench recovery_bench mrc_abi)

mrc_add_test(resend_test
  SOURCES slot_table_test.cpp resend_queue_test.cpp
  LIBRARIES slot_table_bench resend_queue_bench mrc_abi)

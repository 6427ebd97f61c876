foreach(engine segmenter ack_tracker slot_table resend_queue)
  mrc_verilate_engine(${engine})
endforeach()

mrc_add_test(requester_test
  SOURCES segmenter_test.cpp segmenter_window_test.cpp segmenter_turn_test.cpp
          segmenter_random_test.cpp ack_tracker_test.cpp ack_tracker_feedback_test.cpp
          ack_tracker_random_test.cpp sack_marker_test.cpp completer_test.cpp
  LIBRARIES segmenter_bench ack_tracker_bench mrc_abi)

mrc_add_test(resend_test
  SOURCES slot_table_test.cpp resend_queue_test.cpp
  LIBRARIES slot_table_bench resend_queue_bench mrc_abi)

add_subdirectory(recovery)

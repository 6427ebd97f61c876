foreach(engine reorder_buffer replier responder)
  mrc_verilate_engine(${engine})
endforeach()

mrc_add_test(responder_test
  SOURCES reorder_buffer_test.cpp replier_test.cpp responder_test.cpp
  LIBRARIES reorder_buffer_bench replier_bench responder_bench mrc_abi)

foreach(engine request_path completions)
  mrc_verilate_engine(${engine})
endforeach()

mrc_add_test(rings_test
  SOURCES request_path_test.cpp completions_test.cpp
  LIBRARIES request_path_bench completions_bench mrc_abi)

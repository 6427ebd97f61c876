mrc_verilate_engine(registers)

mrc_add_test(register_test
  SOURCES bus_test.cpp control_test.cpp device_test.cpp
  LIBRARIES registers_bench mrc_abi)

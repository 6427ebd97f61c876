mrc_read_file_lists(sources system/files.f card/files.f)
list(PREPEND sources ${PROJECT_SOURCE_DIR}/abi/mrc_regs_pkg.sv)
list(FILTER sources EXCLUDE REGEX "/mrc_(card|card_nic|cpu)\\.sv$")

mrc_verilate(card_port TOP mrc_card_port SOURCES ${sources} ARGS -Wno-UNUSEDPARAM)
mrc_verilate(card_buses TOP mrc_card_buses_bench SOURCES ${sources} mrc_card_buses_bench.sv
  ARGS -Wno-UNUSEDPARAM)

mrc_add_test(card_parts_test SOURCES host_port_test.cpp merge_test.cpp port_test.cpp
  LIBRARIES card_buses card_port mrc_card_pins mrc_abi)

mrc_read_file_lists(sources board/ethernet/files.f board/ethernet/behavioural.f)
list(PREPEND sources
  ${PROJECT_SOURCE_DIR}/rtl/lib/mrc_ram.sv ${PROJECT_SOURCE_DIR}/rtl/lib/mrc_fifo.sv)

# Registers start with random values, so that a missing reset shows.
mrc_verilate(board_port TOP mrc_board_port SOURCES ${sources}
  PARAMETERS PhyResetUs=1 MdcKhz=12500 TickUs=1000 ARGS --x-initial unique)

mrc_add_test(ethernet_test
  SOURCES bench.cpp mac_test.cpp slow_path_test.cpp
  LIBRARIES board_port mrc_firmware)

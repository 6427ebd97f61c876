set(sources wire/mrc_wire_pkg.sv lane/mrc_lane_pkg.sv lib/mrc_ram.sv lib/mrc_fifo.sv
  wire/mrc_crc32.sv)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/rtl/)
mrc_read_file_lists(lane lane/tx/files.f)
list(APPEND sources ${lane} ${CMAKE_CURRENT_SOURCE_DIR}/mrc_lane_tx_bench.sv)

mrc_verilate(lane_tx_wide TOP mrc_lane_tx_bench SOURCES ${sources})
mrc_verilate(lane_tx_narrow TOP mrc_lane_tx_bench SOURCES ${sources}
  PARAMETERS Bytes=4 DmaAddrWidth=32 BufferBytes=16384 InFlight=16 Controls=32 Ahead=1
             LimitReads=0)
mrc_verilate(lane_tx_widest TOP mrc_lane_tx_bench SOURCES ${sources}
  PARAMETERS Bytes=128 BufferBytes=262144 InFlight=384)

mrc_add_test(lane_tx_test
  SOURCES bench.cpp job.cpp traffic.cpp lane_tx_test.cpp rate_test.cpp vectors_test.cpp
  LIBRARIES lane_tx_widest lane_tx_wide lane_tx_narrow mrc_wire mrc_test_support)

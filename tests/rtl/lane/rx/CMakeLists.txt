set(sources wire/mrc_wire_pkg.sv lane/mrc_lane_pkg.sv
  lib/mrc_ram.sv lib/mrc_fifo.sv lib/mrc_credit_fifo.sv lib/mrc_large_table.sv)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/rtl/)
mrc_read_file_lists(lane lane/rx/files.f)
list(APPEND sources ${lane} ${CMAKE_CURRENT_SOURCE_DIR}/lane_rx_bench.sv)

mrc_verilate(lane_rx_narrow TOP lane_rx_bench SOURCES ${sources}
  PARAMETERS Bytes=4 DmaAddrWidth=32 BufferBytes=16384 InFlight=16)
mrc_verilate(lane_rx_wide TOP lane_rx_bench SOURCES ${sources}
  PARAMETERS Bytes=64 DmaAddrWidth=48 BufferBytes=32768 InFlight=128)
mrc_verilate(lane_rx_widest TOP lane_rx_bench SOURCES ${sources}
  PARAMETERS Bytes=128 DmaAddrWidth=48 BufferBytes=65536 InFlight=128)

mrc_add_test(lane_rx_test
  SOURCES bench.cpp frames.cpp overload_test.cpp parsing_test.cpp placement_test.cpp
          vectors_test.cpp
  LIBRARIES lane_rx_narrow lane_rx_wide lane_rx_widest mrc_test_support ZLIB::ZLIB)
# GCC takes an included file for a header, and objects to its members of local types.
set_source_files_properties(bench.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

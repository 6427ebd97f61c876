set(rtl ${PROJECT_SOURCE_DIR}/rtl)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${rtl}/lane/rx/files.f)
file(STRINGS ${rtl}/lane/rx/files.f sources)
list(PREPEND sources wire/mrc_wire_pkg.sv lane/mrc_lane_pkg.sv
  common/mrc_ram.sv common/mrc_fifo.sv common/mrc_credit_fifo.sv)
list(TRANSFORM sources PREPEND ${rtl}/)
list(APPEND sources ${CMAKE_CURRENT_SOURCE_DIR}/lane_rx_bench.sv)

mrc_verilate(lane_rx_narrow TOP lane_rx_bench SOURCES ${sources}
  PARAMETERS Bytes=4 DmaAddrWidth=32 BufferBytes=16384 InFlight=16)
mrc_verilate(lane_rx_wide TOP lane_rx_bench SOURCES ${sources}
  PARAMETERS Bytes=64 DmaAddrWidth=48 BufferBytes=32768 InFlight=64)

mrc_add_test(lane_rx_test
  SOURCES bench.cpp frames.cpp parsing_test.cpp placement_test.cpp vectors_test.cpp
  LIBRARIES lane_rx_narrow lane_rx_wide mrc_test_support ZLIB::ZLIB)
# GCC takes an included file for a header, and objects to its members of local types.
set_source_files_properties(bench.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

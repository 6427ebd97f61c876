set(rtl ${PROJECT_SOURCE_DIR}/rtl)
set(sources ${rtl}/common/mrc_ram.sv ${rtl}/common/mrc_fifo.sv)
foreach(list files.f behavioural.f)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${rtl}/board/ethernet/${list})
  file(STRINGS ${rtl}/board/ethernet/${list} names)
  list(TRANSFORM names PREPEND ${rtl}/board/ethernet/)
  list(APPEND sources ${names})
endforeach()

# Registers start with random values, so that a missing reset shows.
mrc_verilate(board_port TOP mrc_board_port SOURCES ${sources}
  PARAMETERS PhyResetUs=1 MdcKhz=12500 TickUs=1000 ARGS --x-initial unique)

mrc_add_test(ethernet_test
  SOURCES bench.cpp mac_test.cpp slow_path_test.cpp
  LIBRARIES board_port mrc_firmware)

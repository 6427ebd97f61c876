mrc_read_file_lists(sources system/files.f board/ethernet/files.f board/ethernet/behavioural.f)
list(PREPEND sources
  ${PROJECT_SOURCE_DIR}/rtl/lib/mrc_ram.sv ${PROJECT_SOURCE_DIR}/rtl/lib/mrc_fifo.sv)

# Registers start with random values, so that a missing reset shows.
mrc_verilate(board_port TOP mrc_board_port SOURCES ${sources}
  PARAMETERS PhyResetUs=1 MdcKhz=12500 TickUs=1000 ARGS --x-initial unique)

mrc_add_test(ethernet_test
  SOURCES bench.cpp mac_test.cpp slow_path_test.cpp
  LIBRARIES board_port mrc_firmware)

mrc_verilate(phy_monitor TOP mrc_phy_monitor SOURCES ${sources} ARGS -Wno-UNUSEDPARAM
  PARAMETERS ClockKhz=50000 MdcKhz=7000 ResetUs=4 TickUs=30)

set(board ${PROJECT_SOURCE_DIR}/rtl/board)
mrc_verilate(board_leds TOP mrc_board_leds SOURCES ${board}/mrc_board_leds.sv)
mrc_verilate(phy_registers TOP mrc_phy_registers ARGS -Wno-UNUSEDPARAM
  SOURCES ${sources} ${board}/instrument/mrc_phy_registers.sv)
mrc_verilate(syzygy_supplies TOP mrc_syzygy_supplies SOURCES ${board}/mrc_syzygy_supplies.sv)
mrc_verilate(board_buses TOP mrc_board_buses_bench ARGS -Wno-UNUSEDPARAM
  SOURCES ${sources} mrc_board_buses_bench.sv)

mrc_read_file_lists(bridge system/files.f board/mrc_board.f)
list(FILTER bridge INCLUDE REGEX "_pkg|axil_master|byte_ram|/board/(bridge|memory)/")
foreach(part ram fifo credit_fifo)
  list(APPEND bridge ${PROJECT_SOURCE_DIR}/rtl/lib/mrc_${part}.sv)
endforeach()
mrc_verilate(bridge_bench TOP mrc_bridge_bench SOURCES ${bridge} mrc_bridge_bench.sv)

mrc_add_test(board_parts_test
  SOURCES bridge_test.cpp buses_test.cpp leds_test.cpp phy_monitor_test.cpp phy_registers_test.cpp
          supplies_test.cpp
  LIBRARIES bridge_bench board_buses board_leds phy_monitor phy_registers syzygy_supplies)

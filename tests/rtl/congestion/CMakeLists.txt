set(sources wire/mrc_wire_pkg.sv lane/mrc_lane_pkg.sv ../abi/mrc_regs_pkg.sv core/mrc_core_pkg.sv
  lib/mrc_ram.sv lib/mrc_table.sv core/mrc_settings_table.sv
  congestion/mrc_congestion_pkg.sv congestion/mrc_nscc_pkg.sv congestion/mrc_nscc_meter.sv
  congestion/mrc_nscc_rules.sv congestion/mrc_nscc_reciprocal.sv congestion/mrc_nscc_products.sv
  congestion/mrc_nscc_window.sv congestion/mrc_nscc.sv)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/rtl/)

mrc_verilate(nscc TOP mrc_nscc_bench SOURCES ${sources} mrc_nscc_bench.sv)

mrc_add_test(nscc_test
  SOURCES bench.cpp model.cpp behaviour_test.cpp streams_test.cpp
  LIBRARIES nscc mrc_layout)

mrc_verilate_engine(congestion)
mrc_add_test(congestion_test SOURCES merging_test.cpp LIBRARIES congestion_bench mrc_abi)

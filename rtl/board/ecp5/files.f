mrc_ecp5_cells.sv
mrc_ecp5_delay.sv
mrc_ddr_in.sv
mrc_ddr_out.sv
mrc_ecp5_clocks.sv

behavioural/mrc_ddr_in.sv
behavioural/mrc_ddr_out.sv

mrc_pin_chain.sv
mrc_pin_harness.sv

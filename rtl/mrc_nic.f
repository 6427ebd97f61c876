wire/mrc_wire_pkg.sv
lane/mrc_lane_pkg.sv
mrc_nic.sv

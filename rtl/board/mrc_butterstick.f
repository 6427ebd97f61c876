-F ../system/files.f
-F ethernet/files.f
-F ecp5/files.f
-F mrc_board.f
mrc_syzygy_supplies.sv
mrc_butterstick.sv

-F ../system/files.f
-F ethernet/files.f
-F ecp5/files.f
-F mrc_board.f
mrc_butterstick.sv

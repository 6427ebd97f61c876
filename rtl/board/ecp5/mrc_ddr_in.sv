// A double-rate input of the ECP5. The two samples of a cycle appear together.
module mrc_ddr_in #(
  parameter int unsigned DelayPs = 0
) (
  input  logic clk_i,
  input  logic pad_i,
  output logic rise_o,
  output logic fall_o
);
  logic delayed;

  mrc_ecp5_delay #(.DelayPs(DelayPs)) u_delay (.early_i(pad_i), .late_o(delayed));
  IDDRX1F u_register (.D(delayed), .SCLK(clk_i), .RST(1'b0), .Q0(rise_o), .Q1(fall_o));
endmodule

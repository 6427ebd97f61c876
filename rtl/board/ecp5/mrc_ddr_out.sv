// A double-rate output of the ECP5. Even with no delay it passes through the delay line, so that
// DelayPs is all that sets one output apart from another.
module mrc_ddr_out #(
  parameter int unsigned DelayPs = 0
) (
  input  logic clk_i,
  input  logic rise_i,  // Shown while the clock is high.
  input  logic fall_i,
  output logic pad_o
);
  logic undelayed;

  ODDRX1F u_register (.D0(rise_i), .D1(fall_i), .SCLK(clk_i), .RST(1'b0), .Q(undelayed));
  mrc_ecp5_delay #(.DelayPs(DelayPs)) u_delay (.early_i(undelayed), .late_o(pad_o));
endmodule

// The delay line beside a pad, in steps of about 25 ps.
module mrc_ecp5_delay #(
  parameter int unsigned DelayPs = 0
) (
  input  logic early_i,
  output logic late_o
);
  localparam int Steps = DelayPs / 25;

  if (Steps > 127) begin : gen_too_long
    $error("DelayPs must be at most 3175");
  end

  DELAYG #(.DEL_MODE("SCLK_ALIGNED"), .DEL_VALUE(Steps)) u_delay (.A(early_i), .Z(late_o));
endmodule

// A double-rate output for simulation, where there are no delays: the pad changes with the clock.
module mrc_ddr_out #(
  parameter int unsigned DelayPs = 0
) (
  input  logic clk_i,
  input  logic rise_i,  // Shown while the clock is high.
  input  logic fall_i,
  output logic pad_o
);
  logic rise_q, fall_q;

  always_ff @(posedge clk_i) begin
    rise_q <= rise_i;
    fall_q <= fall_i;
  end
  assign pad_o = clk_i ? rise_q : fall_q;

  logic [31:0] unused_delay;
  assign unused_delay = DelayPs;
endmodule

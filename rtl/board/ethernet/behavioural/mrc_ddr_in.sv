// A double-rate input for simulation, where there are no delays: the pad must be set before each
// edge. The two samples of a cycle appear together at the next rising edge.
module mrc_ddr_in #(
  parameter int unsigned DelayPs = 0
) (
  input  logic clk_i,
  input  logic pad_i,
  output logic rise_o,
  output logic fall_o
);
  logic rise_q, fall_q;

  always_ff @(posedge clk_i) begin
    rise_q <= pad_i;
    rise_o <= rise_q;
    fall_o <= fall_q;
  end
  always_ff @(negedge clk_i) fall_q <= pad_i;

  logic [31:0] unused_delay;
  assign unused_delay = DelayPs;
endmodule

// Drives many signals from one pin and observes many at another, for one LUT4 in three observed.
// Synthesis must not see inside: it would merge the core's input registers with the shift register,
// and cancel outputs that are equal.
(* keep_hierarchy *)
module mrc_pin_chain #(
  parameter int unsigned Driven   = 2,
  parameter int unsigned Observed = 3
) (
  input  logic                clk_i,
  input  logic                serial_i,
  output logic                serial_o,
  output logic [Driven-1:0]   driven_o,
  input  logic [Observed-1:0] observed_i
);
  localparam int unsigned Stages = (Observed + 2) / 3;

  logic [3*Stages-1:0] padded;
  logic [Stages-1:0]   fold_q, carried;

  assign padded = (3 * Stages)'(observed_i);
  assign serial_o = fold_q[Stages-1];
  assign carried = fold_q << 1;

  always_ff @(posedge clk_i) begin
    driven_o <= {driven_o[Driven-2:0], serial_i};
    for (int i = 0; i < Stages; i++) fold_q[i] <= ^{carried[i], padded[3*i+:3]};
  end
endmodule

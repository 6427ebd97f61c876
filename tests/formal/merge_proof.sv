`include "proof.svh"

// mrc_merge, and the mrc_arbiter inside it.
module merge_proof #(
  parameter int unsigned Inputs = 5
) (
  input logic              clk_i,
  input logic [1:0]        in_i[Inputs],
  input logic [Inputs-1:0] in_valid_i,
  input logic              out_ready_i
);
  `RESET_FIRST
  `ANY_CONSTANT(logic [2:0], watched)

  logic [Inputs-1:0] in_ready, taken;
  logic [2:0] source, overtaken_q;
  logic [1:0] out, taken_q;
  logic out_valid, owed_q;

  mrc_merge #(.data_t(logic [1:0]), .Inputs(Inputs)) dut (
    .clk_i, .rst_i, .in_i, .in_valid_i, .in_ready_o(in_ready),
    .out_o(out), .out_source_o(source), .out_valid_o(out_valid), .out_ready_i
  );

  assign taken = in_valid_i & in_ready;

  always_ff @(posedge clk_i) begin
    if (out_ready_i) owed_q <= 1'b0;
    if (taken[watched]) {owed_q, taken_q} <= {1'b1, in_i[watched]};
    overtaken_q <= in_valid_i[watched] && !taken[watched] ? overtaken_q + (taken != '0) : '0;
    if (rst_i) {owed_q, overtaken_q} <= '0;
  end

  `ASSUME(watched < Inputs)

  `CLAIM(TakesOneAtMost, 1'b1, (taken & (taken - 1'b1)) == '0)
  `CLAIM(NeverIdles, in_valid_i != '0 && (!out_valid || out_ready_i), taken != '0)
  `CLAIM(PassesEachOnce, 1'b1, owed_q == (out_valid && source == watched))
  `CLAIM(KeepsData, owed_q, out == taken_q)
  `CLAIM(ServesWithinOneRound, 1'b1, overtaken_q < Inputs)
  `HELD(assert, OutputHeld, out_valid, out_ready_i, {out, source})

  `COVER(WaitsAWholeRound, overtaken_q == Inputs - 1 && taken[watched])
endmodule

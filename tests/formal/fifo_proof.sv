`include "proof.svh"

// Follows one entry, chosen freely, from its push to its pop.
module fifo_proof #(
  parameter int unsigned Depth    = 4,
  parameter bit          BlockRam = 1'b0
) (
  input logic       clk_i,
  input logic [1:0] in_i,
  input logic       in_valid_i, out_ready_i, follow_i
);
  `RESET_FIRST

  logic [1:0] out, followed_q;
  logic [$clog2(Depth):0] count, held_q, ahead_q;
  logic in_ready, out_valid, push, pop, following_q, hidden_q;

  mrc_fifo #(.data_t(logic [1:0]), .Depth(Depth), .BlockRam(BlockRam)) dut (
    .clk_i, .rst_i, .in_i, .in_valid_i, .in_ready_o(in_ready),
    .out_o(out), .out_valid_o(out_valid), .out_ready_i, .count_o(count)
  );

  assign push = in_valid_i && in_ready;
  assign pop = out_valid && out_ready_i;

  always_ff @(posedge clk_i) begin
    held_q <= held_q + push - pop;
    hidden_q <= held_q != '0 && !out_valid;
    if (pop) {following_q, ahead_q} <= {following_q && ahead_q != '0, ahead_q - 1'b1};
    if (push && follow_i && !following_q) begin
      {following_q, followed_q, ahead_q} <= {1'b1, in_i, held_q - pop};
    end
    if (rst_i) {held_q, following_q, hidden_q} <= '0;
  end

  `CLAIM(CountsItsEntries, 1'b1, count == held_q && in_ready == (held_q < Depth))
  `CLAIM(InventsNothing, out_valid, held_q != '0)
  `CLAIM(KeepsOrderAndData, following_q && ahead_q == '0 && out_valid, out == followed_q)
  `CLAIM(OffersWhatItHolds, held_q != '0 && (hidden_q || !BlockRam), out_valid)
  `HELD(assert, OutputHeld, out_valid, out_ready_i, out)

  `COVER(FollowedIntoTheLastPlace, following_q && ahead_q == Depth - 1)
  `COVER(FollowedOut, following_q && ahead_q == '0 && pop)
endmodule

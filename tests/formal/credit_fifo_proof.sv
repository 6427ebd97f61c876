`include "proof.svh"

// The longest pipeline that Slack allows for never overflows the queue, which is the RTL's
// assertion.
module credit_fifo_proof (
  input logic clk_i,
  input logic wanted_i, out_ready_i
);
  localparam int unsigned Depth = 8, Slack = 4;

  `RESET_FIRST

  logic [Slack-1:1] under_way_q;
  logic [3:0] held_q;
  logic room, push, out, out_valid, empty;

  mrc_credit_fifo #(.data_t(logic), .Depth(Depth), .Slack(Slack)) dut (
    .clk_i, .rst_i, .in_i(1'b0), .push_i(push), .room_o(room),
    .out_o(out), .out_valid_o(out_valid), .out_ready_i, .empty_o(empty)
  );

  assign push = under_way_q[Slack-1];

  always_ff @(posedge clk_i) begin
    under_way_q <= {under_way_q, wanted_i && room};
    held_q <= held_q + push - (out_valid && out_ready_i);
    if (rst_i) {under_way_q, held_q} <= '0;
  end

  `CLAIM(LosesNothing, 1'b1, held_q <= Depth && empty == (held_q == '0))

  `COVER(FilledExactly, held_q == Depth)
endmodule

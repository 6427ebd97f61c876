`include "mrc_assert.svh"

// The queue at the end of a pipeline that cannot stall. The pipeline admits work only while room_o
// is high; Slack is the most pushes that can still follow, counting the work admitted in that
// cycle.
module mrc_credit_fifo #(
  parameter type         data_t   = logic [31:0],
  parameter int unsigned Depth    = 16,
  parameter int unsigned Slack    = 8,
  parameter bit          BlockRam = Depth > 64
) (
  input  logic  clk_i,
  input  logic  rst_i,

  input  data_t in_i,
  input  logic  push_i,
  output logic  room_o,

  output data_t out_o,
  output logic  out_valid_o,
  input  logic  out_ready_i,

  output logic  empty_o
);
  if (Slack >= Depth) begin : gen_bad_slack
    $error("Slack must be less than Depth");
  end

  logic [$clog2(Depth):0] count;
  logic in_ready;

  mrc_fifo #(.data_t(data_t), .Depth(Depth), .BlockRam(BlockRam)) u_fifo (
    .clk_i, .rst_i,
    .in_i, .in_valid_i(push_i), .in_ready_o(in_ready),
    .out_o, .out_valid_o, .out_ready_i,
    .count_o(count)
  );

  assign empty_o = count == '0;

  // Registered, so it allows for one more push than Slack.
  always_ff @(posedge clk_i) room_o <= 32'(count) < Depth - Slack;

  logic unused_in_synthesis;
  assign unused_in_synthesis = in_ready;

  `MRC_ASSERT_IF(NeverOverflows, push_i, in_ready)
endmodule

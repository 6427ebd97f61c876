// The order in which the segmenter looks at QPs: those that are in mid-turn, then those that have
// been woken or whose turn has ended. It offers one QP a cycle.
module mrc_turns import mrc_lane_pkg::*, mrc_core_pkg::*; #(
  parameter int unsigned Qps     = 1024,
  parameter int unsigned Sources = 4
) (
  input  logic               clk_i,
  input  logic               rst_i,
  input  settings_write_t    clear_i,

  input  qp_t                wake_qp_i[Sources],
  input  logic [Sources-1:0] wake_i,
  output logic [Sources-1:0] wake_room_o,

  // A QP that has sent a packet, and has more.
  input  qp_t                sender_i,
  input  logic               keeps_turn_i,
  input  logic               ends_turn_i,

  output qp_t                qp_o,
  output logic               valid_o,
  input  logic               ready_i,
  output logic               several_o,  // More QPs wait than the one on offer.
  output logic               many_o,     // Eight or more do.

  output logic               idle_o
);
  qp_t woken, in_turn;
  logic settled, woken_valid, in_turn_valid, unused_turn_room, no_turns;
  logic [$clog2(Qps):0] queued;

  mrc_work_queue #(.Entries(Qps), .Sources(Sources)) u_queue (
    .clk_i, .rst_i, .clear_i,
    .wake_index_i(wake_qp_i), .wake_i, .wake_room_o,
    .again_index_i(sender_i), .again_i(ends_turn_i),
    .index_o(woken), .valid_o(woken_valid), .ready_i(ready_i && !in_turn_valid),
    .count_o(queued), .settled_o(settled)
  );

  // No new turn starts while this holds a QP, so it never holds more than the pipeline does.
  mrc_credit_fifo #(.data_t(qp_t), .Depth(8), .Slack(1)) u_in_turn (
    .clk_i, .rst_i, .in_i(sender_i), .push_i(keeps_turn_i), .room_o(unused_turn_room),
    .out_o(in_turn), .out_valid_o(in_turn_valid), .out_ready_i(ready_i), .empty_o(no_turns)
  );

  assign valid_o = in_turn_valid || woken_valid;
  assign qp_o = in_turn_valid ? in_turn : woken;
  assign several_o = queued >> 1 != '0;
  assign many_o = queued >> 3 != '0;
  assign idle_o = settled && queued == '0 && no_turns;
endmodule

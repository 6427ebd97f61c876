// Feeds NSCC. Trims and losses are never dropped. A SACK that finds the queue full is,
// which costs one RTT sample: the next carries the running total of bytes.
module mrc_congestion import mrc_wire_pkg::*, mrc_core_pkg::*, mrc_congestion_pkg::*; #(
  parameter int unsigned Qps = 1024
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  settings_write_t qp_write_i,
  input  settings_write_t profile_write_i,
  input  init_t           init_i,
  input  timestamp_t      time_i,

  input  cc_event_t       sack_i,
  input  logic            sack_valid_i,

  input  cc_event_t       loss_i,
  input  logic            loss_valid_i,
  output logic            loss_room_o,  // For two more.

  output cwnd_write_t     cwnd_o,
  output logic            grew_o,
  input  logic            room_i,

  output logic            idle_o
);
  cc_event_t queued[2], chosen;
  logic [1:0] queued_valid, queued_ready;
  logic chosen_valid, chosen_ready, nscc_idle, unused_source, unused_sack_room, unused_no_losses;
  logic [4:0] unused_sacks;

  // Only the fields that each kind has are queued.
  localparam int unsigned SackBits = 24 + 16 + 11;
  logic [$bits(cc_event_t)-SackBits-1:0] loss;

  mrc_credit_fifo #(.data_t(logic [$bits(loss)-1:0]), .Depth(16), .Slack(2)) u_losses (
    .clk_i, .rst_i, .in_i(loss_i[SackBits+:$bits(loss)]), .push_i(loss_valid_i),
    .room_o(loss_room_o),
    .out_o(loss), .out_valid_o(queued_valid[0]), .out_ready_i(queued_ready[0]),
    .empty_o(unused_no_losses)
  );
  assign queued[0] = {loss, SackBits'(0)};

  mrc_fifo #(.data_t(cc_event_t), .Depth(16)) u_sacks (
    .clk_i, .rst_i, .in_i(sack_i), .in_valid_i(sack_valid_i), .in_ready_o(unused_sack_room),
    .out_o(queued[1]), .out_valid_o(queued_valid[1]), .out_ready_i(queued_ready[1]),
    .count_o(unused_sacks)
  );

  mrc_merge #(.data_t(cc_event_t), .Inputs(2)) u_merge (
    .clk_i, .rst_i, .in_i(queued), .in_valid_i(queued_valid), .in_ready_o(queued_ready),
    .out_o(chosen), .out_source_o(unused_source), .out_valid_o(chosen_valid),
    .out_ready_i(chosen_ready)
  );

  mrc_nscc #(.Qps(Qps)) u_nscc (
    .clk_i, .rst_i, .qp_write_i, .profile_write_i, .init_i, .time_i,
    .event_i(chosen), .event_valid_i(chosen_valid), .event_ready_o(chosen_ready),
    .window_o(cwnd_o), .grew_o, .room_i, .idle_o(nscc_idle)
  );

  assign idle_o = queued_valid == '0 && !chosen_valid && nscc_idle;

  logic unused;
  assign unused = ^{
      loss_i.rcvd_bytes, loss_i.rtt, loss_i.rtt_valid, loss_i.full_packet, loss_i.marked,
      loss_i.penalty, loss_i.restore
  };
endmodule

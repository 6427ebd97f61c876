// Feeds NSCC, which takes an event in ten cycles. Trims and losses wait their turn, and SACKs merge.
// A NIC whose ports cannot bring SACKs that fast may do with a short queue for them. If that fills
// all the same, a SACK is dropped: the next carries the running total of bytes.
module mrc_congestion import mrc_wire_pkg::*, mrc_core_pkg::*, mrc_congestion_pkg::*; #(
  parameter int unsigned Qps        = 1024,
  parameter bit          MergeSacks = 1'b1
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
  logic sack_waits;
  logic chosen_valid, chosen_ready, nscc_idle, no_sacks, outlived, unused_source, unused_no_losses;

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

  if (MergeSacks) begin : gen_merger
    mrc_sack_merger #(.Qps(Qps)) u_sacks (
      .clk_i, .rst_i, .clear_i(qp_write_i), .init_i, .sack_i, .sack_valid_i,
      .sack_o(queued[1]), .sack_valid_o(sack_waits), .sack_ready_i(queued_ready[1]),
      .idle_o(no_sacks)
    );
  end else begin : gen_queue
    logic unused_room;
    logic [4:0] unused_count;

    mrc_fifo #(.data_t(cc_event_t), .Depth(16)) u_sacks (
      .clk_i, .rst_i, .in_i(sack_i), .in_valid_i(sack_valid_i), .in_ready_o(unused_room),
      .out_o(queued[1]), .out_valid_o(sack_waits), .out_ready_i(queued_ready[1]),
      .count_o(unused_count)
    );
    assign no_sacks = !sack_waits;
  end

  // A merged SACK can wait for so long that its QP is connected anew. It must then go no further.
  assign queued_valid[1] = sack_waits && !(MergeSacks && init_i.send);
  assign outlived = MergeSacks && init_i.send && chosen.qp == init_i.index;

  mrc_merge #(.data_t(cc_event_t), .Inputs(2)) u_merge (
    .clk_i, .rst_i, .in_i(queued), .in_valid_i(queued_valid), .in_ready_o(queued_ready),
    .out_o(chosen), .out_source_o(unused_source), .out_valid_o(chosen_valid),
    .out_ready_i(chosen_ready || outlived)
  );

  mrc_nscc #(.Qps(Qps)) u_nscc (
    .clk_i, .rst_i, .qp_write_i, .profile_write_i, .init_i, .time_i,
    .event_i(chosen), .event_valid_i(chosen_valid), .event_ready_o(chosen_ready),
    .window_o(cwnd_o), .grew_o, .room_i, .idle_o(nscc_idle)
  );

  assign idle_o = !queued_valid[0] && no_sacks && !chosen_valid && nscc_idle;

  logic unused;
  assign unused = ^{
      loss_i.rcvd_bytes, loss_i.rtt, loss_i.rtt_valid, loss_i.full_packet, loss_i.marked,
      loss_i.penalty, loss_i.restore
  };
endmodule

`include "mrc_assert.svh"

// Finds, among many QPs, the few whose timers may be due. It counts for how long each QP has had
// work outstanding with no move of its cumulative PSN. Once that wait is longer than a healthy
// answer takes, it offers the QP, and again each time that the wait has grown by at most an eighth.
// It stops at about 0.5 ms, beside which a whole round of mrc_scan_timer is short.
//
// A sweep reads a row of QPs a cycle, so it takes at most 260 cycles however many there are. It
// pauses for a write to its row, and while its offers are not taken.
module mrc_overdue_finder
  import mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
#(
  parameter int unsigned Qps = 1024
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  settings_write_t qp_write_i,
  input  logic [31:0]     time_i,
  input  logic            enable_i,  // Sweeps start while this is high, at most one in 1.024 us.

  input  sent_write_t     sent_i,
  input  acked_write_t    acked_i,

  output qp_t             qp_o,
  output logic            qp_valid_o,
  input  logic            qp_ready_i,

  output logic            idle_o
);
  localparam int unsigned Rows = Qps < 256 ? Qps : 256;
  localparam int unsigned Columns = Qps / Rows;
  localparam int unsigned UnitLog = 3;  // Waits are in units of 1.024 us.
  localparam int unsigned GrowthLog = 3;

  typedef logic [$clog2(Rows)-1:0] row_t;
  typedef logic [Columns-1:0] columns_t;
  typedef logic [12:0] low_psn_t;  // Enough for twice the largest window.
  typedef logic [8:0] wait_t;      // Saturates.

  function automatic row_t row_of(qp_t qp);
    return row_t'(32'(qp) / Columns);
  endfunction

  // ---- Copies of each QP's state, a cycle late ----

  typedef struct packed {low_psn_t next_psn; logic partial; logic [6:0] calm_wait;} sender_t;
  typedef struct packed {low_psn_t unacked_psn; logic ack_owed, has_hole, calm;} peer_t;

  qp_settings_t settings;
  sender_t new_sender;
  peer_t new_peer;
  qp_t sent_qp_q, acked_qp_q;
  low_psn_t next_psn_q, unacked_psn_q, undone_psn_q, highest_psn_q;
  logic clear, cleared_q, sent_q, acked_q, partial_q, calm_q;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps), .Words(qp_words(QpsLossAddr, 1))
  ) u_settings (
    .clk_i, .write_i(qp_write_i), .read_i(sent_i.valid), .read_index_i(sent_i.qp),
    .entry_o(settings)
  );

  assign clear = qp_write_i.valid && qp_write_i.clear;

  always_ff @(posedge clk_i) begin
    cleared_q <= clear;
    sent_q <= sent_i.valid || clear;
    acked_q <= acked_i.valid || clear;
    if (sent_i.valid) begin
      sent_qp_q <= sent_i.qp;
      next_psn_q <= low_psn_t'(sent_i.state.next_psn);
      partial_q <= sent_i.state.partial;
    end
    if (acked_i.valid) begin
      acked_qp_q <= acked_i.qp;
      unacked_psn_q <= low_psn_t'(acked_i.state.unacked_psn);
      undone_psn_q <= low_psn_t'(acked_i.state.undone_psn);
      highest_psn_q <= low_psn_t'(acked_i.state.highest_psn);
      calm_q <= acked_i.state.calm_sacks == '1;
    end
    if (clear) begin
      sent_qp_q <= qp_t'(qp_write_i.index);
      acked_qp_q <= qp_t'(qp_write_i.index);
      next_psn_q <= '0;
      unacked_psn_q <= '0;
      partial_q <= 1'b1;
    end
  end

  assign new_sender = '{
      next_psn: next_psn_q, partial: partial_q,
      calm_wait: settings.loss.calm_ticks[14:10] != '0 ? '1 : settings.loss.calm_ticks[9:UnitLog]
  };
  assign new_peer = '{unacked_psn: unacked_psn_q, ack_owed: undone_psn_q != unacked_psn_q,
                      has_hole: highest_psn_q != unacked_psn_q, calm: calm_q};

  // ---- Stage 0: read a row ----

  logic [31:UnitLog] swept_at_q, elapsed;
  wait_t elapsed_q;
  row_t row_q, row1_q, row2_q;
  logic [2:1] valid_q;
  logic sweeping_q, start, look, room;

  assign elapsed = time_i[31:UnitLog] - swept_at_q;
  assign start = enable_i && !sweeping_q && valid_q == '0 && time_i[31:UnitLog] != swept_at_q;
  assign look = sweeping_q && room && !(sent_q && row_of(sent_qp_q) == row_q) &&
                !(acked_q && row_of(acked_qp_q) == row_q);

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[1], look};
    if (start) begin
      sweeping_q <= 1'b1;
      swept_at_q <= time_i[31:UnitLog];
      elapsed_q <= elapsed >> $bits(wait_t) != '0 ? '1 : wait_t'(elapsed);
    end
    if (look) begin
      row_q <= row_q + 1'b1;
      row1_q <= row_q;
      sweeping_q <= row_q != '1;
    end
    if (valid_q[1]) row2_q <= row1_q;
    if (clear) row2_q <= row_of(qp_t'(qp_write_i.index));
    if (rst_i) begin
      valid_q <= '0;
      sweeping_q <= 1'b0;
      swept_at_q <= '0;
      row_q <= '0;
    end
  end

  // ---- Stages 1 and 2: lengthen each QP's wait, and weigh it ----

  typedef struct packed {logic busy; low_psn_t unacked_psn; wait_t waited;} timer_t;

  // Whether any of a wait's four leading bits has changed.
  function automatic logic has_grown(wait_t from, wait_t to);
    logic grown = 1'b0;
    for (int i = 0; i < $bits(wait_t); i++) begin
      grown |= from[i] != to[i] && to >> (i + GrowthLog + 1) == '0;
    end
    return grown;
  endfunction

  columns_t overdue;

  for (genvar column = 0; column < Columns; column++) begin : gen_column
    sender_t sender;
    peer_t peer;
    timer_t timer, timer_q;
    wait_t earlier_q, healthy_q;
    logic [$bits(wait_t):0] waited;
    logic all_sacked, busy;

    mrc_table #(.data_t(sender_t), .index_t(row_t), .Depth(Rows), .Forward(1'b0)) u_sender (
      .clk_i, .write_i(sent_q && 32'(sent_qp_q) % Columns == column),
      .write_index_i(row_of(sent_qp_q)), .write_data_i(new_sender),
      .read_i(look), .read_index_i(row_q), .data_o(sender)
    );

    mrc_table #(.data_t(peer_t), .index_t(row_t), .Depth(Rows), .Forward(1'b0)) u_peer (
      .clk_i, .write_i(acked_q && 32'(acked_qp_q) % Columns == column),
      .write_index_i(row_of(acked_qp_q)), .write_data_i(new_peer),
      .read_i(look), .read_index_i(row_q), .data_o(peer)
    );

    mrc_table #(.data_t(timer_t), .index_t(row_t), .Depth(Rows), .Forward(1'b0)) u_timer (
      .clk_i, .write_i(valid_q[2] || cleared_q), .write_index_i(row2_q), .write_data_i(timer_q),
      .read_i(look), .read_index_i(row_q), .data_o(timer)
    );

    assign all_sacked = sender.next_psn == peer.unacked_psn;
    assign busy = !all_sacked || (peer.ack_owed && !sender.partial);
    assign waited = {1'b0, timer.waited} + {1'b0, elapsed_q};

    always_ff @(posedge clk_i) begin
      if (valid_q[1]) begin
        timer_q <= '{busy: busy, unacked_psn: peer.unacked_psn,
                     waited: waited[$bits(wait_t)] ? '1 : wait_t'(waited)};
        if (!busy || !timer.busy || timer.unacked_psn != peer.unacked_psn) timer_q.waited <= '0;
        earlier_q <= timer.waited;
        // Behind a hole, the wait began a round trip after the packet left. Among queues, recovery
        // does nothing for about twice the calm time.
        if (peer.has_hole) healthy_q <= wait_t'(sender.calm_wait) >> 2;
        else if (peer.calm || all_sacked) healthy_q <= wait_t'(sender.calm_wait);
        else healthy_q <= wait_t'(sender.calm_wait) << 1;
      end
      if (clear) timer_q.busy <= 1'b0;
    end

    assign overdue[column] = timer_q.waited > healthy_q && has_grown(earlier_q, timer_q.waited);
  end

  // ---- Offer a row's overdue QPs one by one ----

  typedef struct packed {row_t row; columns_t columns;} found_t;

  found_t found, new_found;
  columns_t taken_q, left, later;
  logic none_found;

  assign new_found = '{row: row2_q, columns: overdue};
  assign left = found.columns & ~taken_q;
  assign later = left & (left - 1'b1);

  mrc_credit_fifo #(.data_t(found_t), .Depth(8), .Slack(4)) u_found (
    .clk_i, .rst_i, .in_i(new_found), .push_i(valid_q[2] && overdue != '0), .room_o(room),
    .out_o(found), .out_valid_o(qp_valid_o), .out_ready_i(qp_ready_i && later == '0),
    .empty_o(none_found)
  );

  always_comb begin
    qp_o = qp_t'(32'(found.row) * Columns);
    for (int i = 0; i < Columns; i++) if (left[i] && !later[i]) qp_o |= qp_t'(i);
  end

  always_ff @(posedge clk_i) begin
    if (qp_valid_o && qp_ready_i) taken_q <= later == '0 ? '0 : ~later;
    if (rst_i) taken_q <= '0;
  end

  assign idle_o = !sweeping_q && valid_q == '0 && none_found && !sent_q && !acked_q;

  logic unused;
  assign unused = ^{
      settings.health, settings.segment, settings.container, settings.peer_address,
      settings.usid_groups, settings.entropy, settings.paths, settings.terms, settings.peer_qp,
      settings.local_qp, settings.feedback, settings.stash, settings.receive_owner,
      settings.receive_window, settings.retry, settings.send_owner, settings.send_ring_high,
      settings.send_ring_low, settings.send_queue, settings.congestion, settings.send_limits,
      settings.send_window, settings.loss.reorder_ticks, settings.loss.dynamic_mpr,
      settings.loss.sacks_trims, time_i[UnitLog-1:0]
  };

  `MRC_ASSERT_IF(ClearingComesFirst, clear, !sweeping_q && valid_q == '0)
  `MRC_ASSERT_HELD(OfferIsHeld, qp_valid_o, qp_ready_i, qp_o)
endmodule

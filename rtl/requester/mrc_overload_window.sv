`include "mrc_assert.svh"

// A second window, in packets, for the overloads that a window in bytes does not cure: a trimmed
// small packet takes almost as much of the link as a whole one, and a receiver that is short of
// buffer shows neither marks nor delay. It is open until such a NACK comes.
//
// A cut takes one packet off it, or half during a stall. Each round with no cut then adds 1, 1, 2,
// 4 and so on, until it is open again. Trims hold it only while the window in bytes is narrow.
//
// It keeps pace with the steps of mrc_recovery, and writes its state in each one's seventh cycle.
module mrc_overload_window
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
#(
  parameter int unsigned Qps = 1024
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  init_t           init_i,

  // The cycles of recovery's step. These inputs hold from cycle 2.
  input  logic [6:1]      cycle_i,
  input  qp_t             qp_i,  // From cycle 1.
  input  psn_t            unacked_psn_i,
  input  psn_t            next_psn_i,
  input  logic            calm_i,
  input  logic            cwnd_wide_i,  // From cycle 3.

  // From cycle 5.
  output packet_count_t   packets_o,  // 0 while it is open.
  // Losses are put down to one of its NACKs, and not to a path.
  output logic            overloaded_o,

  // What the step finds, in cycle 6.
  input  logic            cuts_i,
  input  logic            nacked_i,
  input  logic            trimmed_i,
  input  logic            stalled_i,

  output overload_write_t write_o
);
  typedef struct packed {
    packet_count_t packets;
    logic [13:0]   round_end;    // A PSN.
    logic [3:0]    rounds;       // Since the last NACK.
    logic          trimmed;      // That NACK was for a trim.
    logic          backlog;      // Packets from before it are still missing,
    logic [13:0]   backlog_end;  // up to this PSN.
  } state_t;

  state_t stored, state_q, written;
  packet_count_t outstanding_q, uncut_q;
  logic round_over_q, restarts_q, writes_q;

  always_comb begin
    written = state_q;
    if (restarts_q) written.round_end = 14'(unacked_psn_i) + 14'(state_q.packets);
    if (init_i.send) written.packets = '0;
  end

  // Recovery's next step changes qp_i and the PSNs only after this write.
  assign write_o = '{valid: writes_q || init_i.send, qp: init_i.send ? init_i.index : qp_i,
                     packets: written.packets};

  mrc_table #(.data_t(state_t), .index_t(qp_t), .Depth(Qps), .Forward(1'b0)) u_state (
    .clk_i, .write_i(write_o.valid), .write_index_i(write_o.qp), .write_data_i(written),
    .read_i(cycle_i[1]), .read_index_i(qp_i), .data_o(stored)
  );

  assign packets_o = state_q.packets;
  // A receiver whose SACKs are prompt drops nothing in silence. But trims can shut out all SACKs.
  assign overloaded_o = state_q.packets != '0 && (state_q.trimmed || !calm_i) &&
                        (state_q.rounds[3:2] == '0 || state_q.backlog);

  always_ff @(posedge clk_i) begin
    if (cycle_i[2]) begin
      state_q       <= stored;
      outstanding_q <= packet_count_t'(next_psn_i - unacked_psn_i);
      round_over_q  <= stored.packets != '0 && signed'(14'(unacked_psn_i) - stored.round_end) >= 0;
      if (signed'(14'(unacked_psn_i) - stored.backlog_end) >= 0) state_q.backlog <= 1'b0;
    end

    if (cycle_i[3] && round_over_q) begin
      state_q.packets <= state_q.packets +
                         ((packet_count_t'(1) << state_q.rounds) >> 1 | 13'(state_q.rounds == '0));
      state_q.rounds  <= state_q.rounds + 1'b1;
    end

    if (cycle_i[4] && (state_q.packets[12] || (state_q.trimmed && cwnd_wide_i))) begin
      state_q.packets <= '0;
    end

    if (cycle_i[5]) begin
      uncut_q <= state_q.packets == '0 || outstanding_q < state_q.packets ? outstanding_q
                                                                          : state_q.packets;
    end

    writes_q <= cycle_i[6] && !rst_i;
    if (cycle_i[6]) begin
      restarts_q <= round_over_q || cuts_i;
      if (cuts_i) begin
        state_q.packets <= uncut_q[12:1] == '0 ? packet_count_t'(1)
                         : stalled_i ? uncut_q >> 1 : uncut_q - 1'b1;
      end
      if (cuts_i && nacked_i) begin
        state_q.rounds      <= '0;
        state_q.trimmed     <= trimmed_i;
        state_q.backlog     <= 1'b1;
        state_q.backlog_end <= 14'(next_psn_i);
      end
    end
  end

  logic unused;
  assign unused = ^{
      init_i.hold, init_i.receive, init_i.cq, init_i.step, init_i.send_psn, init_i.send_numbers,
      init_i.receive_psn, init_i.receive_numbers, init_i.receive_window
  };

  `MRC_ASSERT_IF(InitFindsItEmpty, init_i.send, !writes_q)
  `MRC_ASSERT_IF(StepsAreSevenCyclesApart, cycle_i[1], cycle_i[6:2] == '0 && !writes_q)
endmodule

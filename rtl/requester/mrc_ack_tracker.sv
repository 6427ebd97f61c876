`include "mrc_assert.svh"

// Keeps what the peer has acknowledged, and the QP's fault if it has one. Acknowledgements cannot
// be stalled, and those of one QP come at least three cycles apart; a fault makes a gap for itself.
// Only PSNs count: a transport ACK's MSN is in the peer's numbering, which need not be ours.
//
// One acknowledgement a cycle. The new state follows in two cycles, and the marks and the
// congestion event in three. A fault waits seven cycles for its gap.
module mrc_ack_tracker
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
  import mrc_congestion_pkg::*;
#(
  parameter int unsigned Qps         = 1024,
  parameter int unsigned WindowSlots = 131072
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  settings_write_t  qp_write_i,
  input  init_t            init_i,
  input  send_time_t       time_i,

  input  acknowledgement_t ack_i,
  input  logic             ack_valid_i,
  output logic             ack_room_o,  // ack_valid_i follows it by at most three cycles.

  input  fault_t           fault_i,
  input  logic             fault_valid_i,
  output logic             fault_ready_o,

  input  sent_write_t      sent_i,
  input  completed_write_t completed_i,
  input  allocation_t      allocation_i,

  output acked_write_t     acked_o,
  output logic             wake_segmenter_o,
  output logic             wake_completer_o,
  output marks_t           marks_o,
  output logic             marks_valid_o,
  input  logic             room_i,  // For the three above.

  output cc_event_t        sack_o,
  output logic             sack_valid_o,

  output logic             invalid_o,
  output logic             idle_o
);
  localparam int unsigned SparseLog = 7;  // 32 KiB in one SACK, which is twice the usual.
  localparam logic [2:0] FaultGap = 3'd7;  // Cycles in which acknowledgements on their way run out.
  localparam unit_index_t SackBits = 64;

  // ---- Stage 0 ----

  logic [2:0] paused_q;  // Cycles for which acknowledgements have been held off.
  logic look;
  qp_t qp;

  assign fault_ready_o = paused_q == FaultGap && room_i && !init_i.hold;
  assign look = ack_valid_i || (fault_valid_i && fault_ready_o);
  // ack_valid_i comes too late to choose.
  assign qp = paused_q == FaultGap ? fault_i.qp : ack_i.qp;

  always_ff @(posedge clk_i) begin
    ack_room_o <= room_i && !fault_valid_i;
    if (!fault_valid_i || fault_ready_o) paused_q <= '0;
    else if (paused_q != FaultGap) paused_q <= paused_q + 1'b1;
    if (rst_i) paused_q <= '0;
  end

  qp_settings_t settings;
  acked_t state;
  sent_t sent;
  msn_t oldest_msn;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps), .Enables(qp_words(QpsSendWindowAddr, 1)),
    .Words(qp_words(QpsLossAddr, 1))
  ) u_settings (
    .clk_i, .write_i(qp_write_i), .read_i(look), .read_index_i(qp), .entry_o(settings)
  );

  mrc_table #(.data_t(acked_t), .index_t(qp_t), .Depth(Qps), .Forward(1'b0)) u_state (
    .clk_i, .write_i(acked_o.valid), .write_index_i(acked_o.qp), .write_data_i(acked_o.state),
    .read_i(look), .read_index_i(qp), .data_o(state)
  );

  // A packet's acknowledgement or fault comes many cycles after it is counted here.
  mrc_table #(.data_t(sent_t), .index_t(qp_t), .Depth(Qps), .Late(1'b1)) u_sent (
    .clk_i, .write_i(sent_i.valid), .write_index_i(sent_i.qp), .write_data_i(sent_i.state),
    .read_i(look), .read_index_i(qp), .data_o(sent)
  );

  mrc_table #(.data_t(msn_t), .index_t(qp_t), .Depth(Qps), .Late(1'b1)) u_oldest (
    .clk_i, .write_i(completed_i.valid), .write_index_i(completed_i.qp),
    .write_data_i(completed_i.state.msn),
    .read_i(look), .read_index_i(qp), .data_o(oldest_msn)
  );

  typedef struct packed {
    qp_t          qp;
    logic         is_fault;
    logic         sack;
    logic         transport;  // An ACK or a NAK.
    psn_t         unacked_psn;
    logic         has_trigger;
    psn_t         trigger_psn;
    logic [15:0]  trigger_bit;  // Its place in the bitmap.
    logic         has_bitmap;
    psn_t         bitmap_psn;
    logic [63:0]  bitmap;
    logic [23:0]  rcvd_bytes;
    logic         probe;
    timestamp_t   probe_id;
    timestamp_t   rtt;
    logic         marked;
    logic [7:0]   mpr;
    logic [6:0]   penalty;
    logic         restore;
    fault_state_t fault;
  } feedback_t;

  // How the feedback compares with what is known.
  typedef struct packed {
    logic psn_sent, psn_current, psn_same, psn_undone;
    logic trigger_highest, trigger_denied, highest_passed, psn_all;
    logic fault_begun, fault_current, fault_earlier, any_undone;
  } order_t;

  feedback_t s1_q, s2_q;
  logic [2:1] valid_q;
  order_t order_q;
  acked_t known_q;
  window_settings_t window_q;
  psn_t bitmap_age_q, trigger_age_q, step_q;
  logic [23:0] sent_bytes_q, counted, counted_q, surplus_q, in_flight_q, gain_q;
  logic [5:0] mpr_q;
  send_time_t probed_at_q;
  logic quick_q, takes_mpr_q, trusts_trigger_q, full;

  // A transport ACK has no count, and gives one only if it covers everything.
  assign counted = s1_q.sack ? s1_q.rcvd_bytes - state.peer_surplus : sent.bytes;

  span_t span;
  assign span = '{base: settings.send_window.base, size_log: settings.send_window.size_log};

  // Short packets come back sooner, so only a full one's RTT may pass for the base RTT.
  mrc_table #(.data_t(logic), .index_t(slot_t), .Depth(WindowSlots)) u_full (
    .clk_i, .write_i(allocation_i.valid),
    .write_index_i(span_slot(allocation_i.span, window_index_t'(allocation_i.psn))),
    .write_data_i(allocation_i.full),
    .read_i(valid_q[1]),
    .read_index_i(span_slot(span, window_index_t'(s1_q.trigger_psn))),
    .data_o(full)
  );

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[1], look};

    if (look) begin
      s1_q <= '{
          qp: qp, is_fault: !ack_valid_i, sack: ack_valid_i && ack_i.sack,
          transport: ack_valid_i ? !ack_i.sack : fault_i.nak,
          unacked_psn: paused_q == FaultGap ? fault_i.undone_psn : ack_i.cack_psn + 1'b1,
          has_trigger: ack_i.has_trigger && signed'(ack_i.trigger_offset) > 0 &&
                       ack_i.trigger_offset[14:13] == '0,
          trigger_psn: ack_i.cack_psn + psn_t'(signed'(ack_i.trigger_offset)),
          trigger_bit: ack_i.trigger_offset - ack_i.bitmap_offset,
          has_bitmap: ack_i.bitmap[63:1] != '0 || (ack_i.bitmap[0] && ack_i.bitmap_offset != '0),
          bitmap_psn: ack_i.cack_psn + psn_t'(signed'(ack_i.bitmap_offset)),
          bitmap: ack_i.bitmap, rcvd_bytes: ack_i.rcvd_bytes,
          probe: !ack_i.has_trigger, probe_id: ack_i.trigger_offset,
          // A probe's id is its time, and outlasts a trim that takes its timestamp.
          rtt: timestamp_t'(time_i) - (ack_i.has_trigger ? ack_i.timestamp : ack_i.trigger_offset),
          marked: ack_i.marked, mpr: ack_i.mpr, penalty: ack_i.penalty, restore: ack_i.restore,
          fault: '{faulted: 1'b1, halted: fault_i.halt, named: fault_i.named,
                   fault_msn: fault_i.msn, status: fault_i.status}
      };
    end

    // ---- Stage 1: compare ----
    if (valid_q[1]) begin
      s2_q <= s1_q;
      known_q <= state;
      window_q <= settings.send_window;
      order_q <= '{
          psn_sent: !psn_before(sent.next_psn, s1_q.unacked_psn),
          psn_current: !psn_before(s1_q.unacked_psn, state.unacked_psn),
          psn_same: s1_q.unacked_psn == state.unacked_psn,
          psn_undone: psn_before(state.undone_psn, s1_q.unacked_psn),
          trigger_denied: s1_q.trigger_bit[15:6] == '0 && !s1_q.bitmap[s1_q.trigger_bit[5:0]],
          trigger_highest: psn_before(state.highest_psn, s1_q.trigger_psn),
          highest_passed: psn_before(state.highest_psn, s1_q.unacked_psn),
          psn_all: s1_q.unacked_psn == sent.next_psn,
          any_undone: state.undone_psn != sent.next_psn,
          fault_begun: msn_before(s1_q.fault.fault_msn, sent.next_msn) ||
                       (sent.partial && s1_q.fault.fault_msn == sent.next_msn),
          fault_current: !msn_before(s1_q.fault.fault_msn, oldest_msn),
          fault_earlier: msn_before(s1_q.fault.fault_msn, state.fault.fault_msn)
      };
      step_q        <= s1_q.unacked_psn - state.unacked_psn;
      bitmap_age_q  <= sent.next_psn - s1_q.bitmap_psn;
      trigger_age_q <= sent.next_psn - s1_q.trigger_psn;
      sent_bytes_q  <= sent.bytes;
      counted_q     <= counted;
      in_flight_q   <= sent.bytes - counted;
      gain_q        <= counted - state.rcvd_bytes;
      surplus_q     <= s1_q.rcvd_bytes - (state.settled ? state.rcvd_bytes : sent.bytes);
      probed_at_q   <= {s1_q.probe_id > time_i[15:0] ? time_i[27:16] - 1'b1 : time_i[27:16],
                        s1_q.probe_id};
      quick_q       <= !s1_q.marked && s1_q.rtt < 16'(settings.loss.calm_ticks);
      takes_mpr_q   <= settings.loss.dynamic_mpr && s1_q.mpr != '0;
      mpr_q         <= s1_q.mpr < 8'(settings.send_window.mpr) ? 6'(s1_q.mpr)
                                                               : settings.send_window.mpr;
      trusts_trigger_q <= !settings.loss.sacks_trims;
    end
    if (rst_i) valid_q <= '0;
  end

  // ---- Stage 2: update ----

  logic runs, plausible, takes_ack, takes_fault, has_trigger;
  logic [13:0] oldest_mark;
  acked_t next;

  // A late answer to an earlier connection with this QP number has a PSN before the first. Its byte
  // count would open the window.
  logic [14:0] history;
  logic ours;
  assign history = 15'(known_q.history) + step_q[14:0];
  assign ours = order_q.psn_current || (step_q[23:13] == '1 && !history[14]);

  assign runs = valid_q[2] && window_q.enable && !known_q.fault.halted;
  assign plausible = s2_q.is_fault || order_q.psn_sent;
  assign takes_ack = runs && plausible && !s2_q.is_fault;
  assign takes_fault = runs && s2_q.is_fault &&
                       (s2_q.fault.named ? order_q.fault_begun && order_q.fault_current
                                         : order_q.any_undone) &&
                       (s2_q.fault.halted || !known_q.fault.faulted || order_q.fault_earlier);
  // Section 7.5.3 lets a trimmed packet draw a SACK, which then names a packet that has not
  // arrived.
  assign has_trigger = s2_q.sack && s2_q.has_trigger && !order_q.trigger_denied &&
                       trigger_age_q[23:14] == '0 && trigger_age_q[13:0] != '0;

  // A peer may count bytes otherwise, or from elsewhere. Once it has everything, or claims more,
  // its count is matched to ours again.
  logic rebases, follows_ack, far_behind;
  assign far_behind = !gain_q[23] && gain_q[22:SparseLog] != '0;
  assign follows_ack = known_q.settled && order_q.psn_same &&
                       !(s2_q.sack && (s2_q.has_bitmap || s2_q.has_trigger));
  assign rebases = order_q.psn_all || (in_flight_q[23] && !gain_q[23]);

  always_comb begin
    next = known_q;
    if (!s2_q.is_fault && order_q.psn_current) begin
      next.settled = follows_ack;
      next.unacked_psn = s2_q.unacked_psn;
      next.history = history[13] ? '1 : history[12:0];
    end
    if (s2_q.transport && order_q.psn_undone) next.undone_psn = s2_q.unacked_psn;
    if (!s2_q.is_fault && !s2_q.sack && order_q.psn_all && !order_q.psn_same) begin
      next.rcvd_bytes = sent_bytes_q;
      next.settled = 1'b1;
      if (far_behind) next.sparse = '1;
    end
    if (s2_q.sack && ours) begin
      if (!follows_ack && (rebases || !gain_q[23])) begin
        next.rcvd_bytes = rebases ? sent_bytes_q : counted_q;
      end
      if (known_q.settled ? follows_ack : rebases) next.peer_surplus = surplus_q;
      if (order_q.psn_current) next.settled = 1'b0;
      if (far_behind) next.sparse = '1;
      else if (known_q.sparse != '0) next.sparse = known_q.sparse - 1'b1;
    end
    if (ours && s2_q.sack) next.probe_quick = s2_q.probe && quick_q;
    if (ours && s2_q.sack && s2_q.probe) next.probed_at = probed_at_q;
    else if (ours) next.answers = known_q.answers + 1'b1;
    // Following the cumulative PSN keeps it from going stale and wrapping round to look new.
    if (has_trigger && order_q.trigger_highest) begin
      next.highest_psn = s2_q.trigger_psn;
    end else if (!s2_q.is_fault && order_q.psn_current && order_q.highest_passed) begin
      next.highest_psn = s2_q.unacked_psn;
    end
    if (s2_q.sack && !quick_q) next.calm_sacks = '0;
    else if (s2_q.sack && known_q.calm_sacks != '1) next.calm_sacks = known_q.calm_sacks + 1'b1;
    // Section 7.5.4: only from a SACK that moves the cumulative PSN, or would have but for its ACK.
    if (!s2_q.is_fault && order_q.psn_current &&
        (!order_q.psn_same || (s2_q.sack && known_q.ack_ahead))) begin
      next.ack_ahead = !s2_q.sack;
      if (s2_q.sack && takes_mpr_q) next.mpr = mpr_q;
    end
    if (s2_q.is_fault) next.fault = s2_q.fault;
    if (init_i.send) begin
      next = '{unacked_psn: init_i.send_psn, highest_psn: init_i.send_psn,
               undone_psn: init_i.send_psn, probed_at: time_i, fault: fault_state_t'('0),
               default: '0};
    end
  end

  assign acked_o = '{valid: init_i.send || takes_ack || takes_fault,
                     qp: init_i.send ? init_i.index : s2_q.qp, state: next};
  assign wake_segmenter_o = takes_ack;
  assign wake_completer_o = takes_fault || (takes_ack && s2_q.transport);
  assign invalid_o = runs && (!plausible || (!s2_q.is_fault && !ours));

  // Marks older than this could land on a word of the bitmap that has been reused.
  assign oldest_mark = {1'b0, window_q.mpr, SackBits};

  always_ff @(posedge clk_i) begin
    marks_valid_o <= takes_ack && s2_q.sack && (s2_q.has_bitmap || has_trigger);
    sack_valid_o <= takes_ack && s2_q.sack;
    if (valid_q[2]) begin
      sack_o <= '{
          kind: CcAck, qp: s2_q.qp, in_flight: rebases ? '0 : in_flight_bytes(20'(in_flight_q)),
          size: '0, rcvd_bytes: next.rcvd_bytes, rtt: s2_q.rtt,
          // Just below zero is a service time that the peer rounded up.
          rtt_valid: s2_q.rtt[15:6] != '1,
          full_packet: full && !s2_q.probe, marked: s2_q.marked, penalty: s2_q.penalty,
          restore: s2_q.restore
      };
      marks_o <= '{
          span: '{base: window_q.base, size_log: window_q.size_log},
          has_bitmap: s2_q.has_bitmap && bitmap_age_q[23:14] == '0 && bitmap_age_q[13:0] != '0 &&
                      bitmap_age_q[13:0] <= oldest_mark,
          bitmap_psn: 13'(s2_q.bitmap_psn), bitmap: s2_q.bitmap,
          has_trigger: has_trigger && trusts_trigger_q && trigger_age_q[13:0] <= oldest_mark,
          trigger_psn: 13'(s2_q.trigger_psn)
      };
    end
    if (rst_i) begin
      marks_valid_o <= '0;
      sack_valid_o <= '0;
    end
  end

  assign idle_o = valid_q == '0 && !marks_valid_o && !sack_valid_o;

  logic unused;
  assign unused = ^{
      settings.health, settings.segment, settings.container, settings.peer_address,
      settings.usid_groups, settings.entropy, settings.paths, settings.terms, settings.peer_qp,
      settings.local_qp, settings.feedback, settings.stash, settings.receive_owner,
      settings.receive_window, settings.retry, settings.send_owner, settings.send_ring_high,
      settings.send_ring_low, settings.send_queue, settings.congestion, settings.send_limits,
      init_i.receive, init_i.cq, init_i.step, init_i.send_numbers, init_i.receive_psn,
      init_i.receive_numbers, init_i.receive_window, window_q.planes, window_q.mtu_log,
      window_q.flush, s2_q.trigger_bit, s2_q.rcvd_bytes, s2_q.probe_id, s2_q.mpr, allocation_i.qp,
      allocation_i.identity, allocation_i.first_of_qp, allocation_i.immediate,
      allocation_i.signalled, completed_i.state.rqmsn, in_flight_q[22:20], gain_q[SparseLog-1:0]
  };

  `MRC_ASSERT_IF(OneQpAtATime, look,
                 !(valid_q[1] && s1_q.qp == qp) && !(valid_q[2] && s2_q.qp == qp))
  `MRC_ASSERT_IF(FaultFindsAGap, paused_q == FaultGap, !ack_valid_i)
  `MRC_ASSERT_IF(InitFindsItEmpty, init_i.send, valid_q == '0)
  `MRC_ASSERT_IF(NeverMovesBack, takes_ack, !psn_before(next.unacked_psn, known_q.unacked_psn))
  `MRC_ASSERT_IF(OnlyAnAckCompletes, takes_ack && s2_q.sack, next.undone_psn == known_q.undone_psn)
  `MRC_ASSERT_IF(FaultIsNeverForgotten, (takes_ack || takes_fault) && known_q.fault.faulted,
                 next.fault.faulted)
endmodule

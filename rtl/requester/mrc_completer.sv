`include "mrc_assert.svh"

// Completes each QP's send requests in order: those whose last PSN a transport ACK has covered,
// then the one that failed, then the rest as flushed. One request a cycle. The outcome comes
// 2 + Latency cycles after the QP is picked.
//
// With a Latency of 1, a single QP completes a request in five cycles. With more, in every second:
// its next visit follows two stages behind, and is dropped unless this one's request succeeds.
//
// A fault first only alerts firmware, which stops the QP, fences, and asks for the flush.
// Completing sooner would hand back buffers that packets in the lanes have yet to read.
module mrc_completer
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
#(
  parameter int unsigned Qps         = 1024,
  parameter int unsigned WindowSlots = 131072,
  parameter int unsigned Latency     = 4,  // Of the table of messages.
  parameter bit          ExtraStage  = 1'b0  // A sixth cycle for a single QP, for slow block RAM.
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  settings_write_t  qp_write_i,
  input  init_t            init_i,
  input  logic             epoch_i,

  input  doorbell_t        doorbell_i,
  output logic             doorbell_room_o,
  input  acked_write_t     acked_i,
  input  logic             acked_wake_i,
  output logic             acked_room_o,
  input  sent_write_t      sent_i,
  input  allocation_t      allocation_i,

  output completed_write_t completed_o,
  output logic             wake_segmenter_o,
  output outcome_t         outcome_o,
  output logic             outcome_valid_o,
  input  logic             room_i,  // For the two above.

  output logic             idle_o
);
  localparam bit Follows = Latency > 1;
  localparam int unsigned Decide = Latency + 1, Commit = Decide + 1;  // Stages.
  localparam int unsigned TurnLog = 3;  // Of the requests that a QP completes while others wait.

  typedef struct packed {
    completed_t    completed;
    packet_count_t first_psn;  // Of the oldest request. It only shows whether to follow a visit.
    logic          flushing;   // The oldest request cannot succeed, and so no later one can.
    logic          failed;     // The fault has been reported.
  } state_t;

  typedef struct packed {psn_t undone_psn; fault_state_t fault;} peer_t;
  typedef struct packed {psn_t last_psn; logic immediate, signalled;} message_t;

  // What a visit knows while its message is looked up.
  typedef struct packed {
    state_t             state;
    psn_t               undone_psn;
    msn_t               sent;  // Messages wholly sent, and not completed.
    logic               active, posted, at_fault, halted, flush, failing;
    completion_status_e status;
    cq_t                cq;
  } visit_t;

  qp_t [Commit:1] qps_q;
  logic [Commit:1] valid_q;
  logic [Decide:1] follower_q;  // The visit two stages ahead is of the same QP.
  logic [Decide:1] dropped;
  visit_t [Decide:2] visits_q;

  // ---- Stage 0: pick a QP. A doorbell wakes it because a failed QP flushes what is posted ----

  qp_t qp, woken, wake_qps[2];
  logic look, admit, follow, again, again_q, settled, woken_valid, in_use, rivalled;
  logic [$clog2(Qps):0] queued;
  packet_count_t acked_q;  // Packets, from the first of stage 2's request.

  assign wake_qps = '{doorbell_i.qp, acked_i.qp};

  mrc_work_queue #(.Entries(Qps), .Sources(2)) u_queue (
    .clk_i, .rst_i, .clear_i(qp_write_i),
    .wake_index_i(wake_qps), .wake_i({acked_wake_i, doorbell_i.valid}),
    .wake_room_o({acked_room_o, doorbell_room_o}),
    .again_index_i(qps_q[ExtraStage ? Commit : Decide]), .again_i(ExtraStage ? again_q : again),
    .index_o(woken), .valid_o(woken_valid), .ready_i(admit), .count_o(queued), .settled_o(settled)
  );

  always_comb begin
    in_use = 1'b0;
    for (int i = 1; i <= Commit; i++) in_use |= valid_q[i] && qps_q[i] == woken;
  end

  assign rivalled = queued >> 1 != '0 || (woken_valid && woken != qps_q[2]);
  assign follow = Follows && valid_q[2] && !dropped[2] && room_i && !init_i.hold &&
                  visits_q[2].sent >> 1 != '0 && acked_q >> 1 != '0 &&
                  !(rivalled && visits_q[2].state.completed.msn[TurnLog-1:0] == '1);
  assign admit = woken_valid && room_i && !init_i.hold && !in_use && !follow;
  assign look = woken_valid || follow;
  assign qp = follow ? qps_q[2] : woken;

  qp_settings_t settings;
  state_t stored, state, written;
  peer_t peer, new_peer;
  msn_t posted, unsent_msn;
  message_t message, new_message;
  span_t span;

  assign new_peer = '{undone_psn: acked_i.state.undone_psn, fault: acked_i.state.fault};
  assign new_message = '{last_psn: allocation_i.psn, immediate: allocation_i.immediate,
                         signalled: allocation_i.signalled};
  assign span = '{base: settings.send_window.base, size_log: settings.send_window.size_log};

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps), .Enables(qp_words(QpsSendWindowAddr, 1)),
    .Words(qp_words(QpsSendOwnerAddr, 1))
  ) u_settings (
    .clk_i, .write_i(qp_write_i), .read_i(look), .read_index_i(qp), .entry_o(settings)
  );

  mrc_table #(.data_t(state_t), .index_t(qp_t), .Depth(Qps), .Forward(1'b0)) u_state (
    .clk_i, .write_i(completed_o.valid), .write_index_i(completed_o.qp), .write_data_i(written),
    .read_i(look), .read_index_i(qp), .data_o(stored)
  );

  mrc_table #(.data_t(peer_t), .index_t(qp_t), .Depth(Qps), .Late(1'b1)) u_peer (
    .clk_i, .write_i(acked_i.valid), .write_index_i(acked_i.qp),
    .write_data_i(new_peer),
    .read_i(look), .read_index_i(qp), .data_o(peer)
  );

  mrc_table #(.data_t(msn_t), .index_t(qp_t), .Depth(Qps)) u_posted (
    .clk_i, .write_i(doorbell_i.valid && doorbell_i.write), .write_index_i(doorbell_i.qp),
    .write_data_i(doorbell_i.posted), .read_i(look), .read_index_i(qp), .data_o(posted)
  );

  mrc_table #(.data_t(msn_t), .index_t(qp_t), .Depth(Qps), .Late(1'b1)) u_unsent (
    .clk_i, .write_i(sent_i.valid), .write_index_i(sent_i.qp), .write_data_i(sent_i.state.next_msn),
    .read_i(look), .read_index_i(qp), .data_o(unsent_msn)
  );

  // ---- Stage 1: look up the oldest request, or the one after that of the visit ahead ----

  slot_t new_slot, slot;

  always_comb begin
    state = stored;
    if (follower_q[1]) begin
      state = visits_q[Follows ? 3 : 2].state;
      state.completed.msn += 1'b1;
      state.first_psn += 1'b1;
    end
  end

  // No more messages are outstanding than the window has slots, so they share its span.
  assign new_slot = span_slot(allocation_i.span, window_index_t'(allocation_i.identity.msn));
  assign slot = span_slot(span, window_index_t'(state.completed.msn));

  if (Latency > 1) begin : gen_large
    mrc_large_table #(
      .data_t(message_t), .index_t(slot_t), .Depth(WindowSlots), .Latency(Latency)
    ) u_messages (
      .clk_i, .write_i(allocation_i.valid), .write_index_i(new_slot), .write_data_i(new_message),
      .read_i(valid_q[1]), .read_index_i(slot), .data_o(message)
    );
  end else begin : gen_small
    mrc_table #(
      .data_t(message_t), .index_t(slot_t), .Depth(WindowSlots), .Forward(1'b0)
    ) u_messages (
      .clk_i, .write_i(allocation_i.valid), .write_index_i(new_slot), .write_data_i(new_message),
      .read_i(valid_q[1]), .read_index_i(slot), .data_o(message)
    );
  end

  // ---- Decide what becomes of it ----

  visit_t visit;
  state_t decided_q;
  logic succeeds, alerts, fails, flushes, next_may_succeed, followed;
  logic immediate_q, alert_q;
  completion_status_e status_q;
  cq_t cq_q;
  msn_t rqmsn_ahead_q;

  assign visit = visits_q[Decide];
  assign succeeds = visit.active && !visit.state.flushing && visit.sent != '0 &&
                    psn_before(message.last_psn, visit.undone_psn);
  assign alerts = visit.active && !succeeds && !visit.flush && !visit.state.flushing &&
                  (visit.at_fault || visit.halted);
  assign fails = visit.flush && !succeeds && visit.at_fault && visit.posted && !visit.state.failed;
  assign flushes = visit.flush && !succeeds && !fails && visit.posted;

  assign next_may_succeed = visit.sent != msn_t'(1) &&
                            !(Follows && message.last_psn - visit.undone_psn == '1);
  assign followed = Follows && follower_q[Follows ? Decide - 2 : 1];
  assign again = valid_q[Decide] &&
                 (fails || flushes ||
                  (succeeds && !followed && (next_may_succeed || visit.failing)));

  // The followers of a visit that does not succeed.
  always_comb begin
    logic drops;
    drops = valid_q[Decide] && !succeeds;
    dropped = '0;
    for (int i = Decide - 2; i > 0; i -= 2) begin
      drops &= follower_q[i];
      dropped[i] = drops;
    end
  end

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[Decide] && (succeeds || alerts || fails || flushes),
                valid_q[Decide-1:1] & ~dropped[Decide-1:1], admit || follow};
    follower_q <= Follows ? {follower_q[Decide-1:1] & ~dropped[Decide-1:1], follow} : '0;
    again_q <= again && !rst_i;
    if (look) qps_q[1] <= qp;
    for (int i = 2; i <= Commit; i++) if (valid_q[i-1]) qps_q[i] <= qps_q[i-1];
    for (int i = 3; i <= Decide; i++) if (valid_q[i-1]) visits_q[i] <= visits_q[i-1];

    if (valid_q[1]) begin
      acked_q <= packet_count_t'(peer.undone_psn) - state.first_psn;
      visits_q[2] <= '{
          state: state, undone_psn: peer.undone_psn, sent: unsent_msn - state.completed.msn,
          active: settings.send_window.enable || settings.send_window.flush,
          posted: msn_before(state.completed.msn, posted),
          at_fault: peer.fault.faulted &&
                    !(peer.fault.named && msn_before(state.completed.msn, peer.fault.fault_msn)),
          halted: peer.fault.halted, flush: settings.send_window.flush,
          failing: peer.fault.faulted || settings.send_window.flush,
          status: peer.fault.status, cq: settings.send_owner.cq
      };
    end

    outcome_valid_o <= valid_q[Decide] &&
                       (succeeds ? message.signalled : alerts || fails || flushes);
    if (valid_q[Commit]) rqmsn_ahead_q <= written.completed.rqmsn;
    if (valid_q[Decide]) begin
      immediate_q <= succeeds && message.immediate;
      decided_q <= '{completed: visit.state.completed,
                     first_psn: Follows ? packet_count_t'(message.last_psn) + 1'b1 : '0,
                     flushing: !succeeds, failed: visit.state.failed || fails};
      // Only now is it known whether the request ahead had an immediate.
      if (follower_q[Decide]) decided_q.completed.rqmsn <= rqmsn_ahead_q;
      alert_q <= alerts;
      cq_q <= visit.cq;
      status_q <= succeeds ? CompletionStatusSuccess
                : fails ? visit.status : CompletionStatusFlushed;
    end
    if (rst_i) begin
      valid_q <= '0;
      follower_q <= '0;
      outcome_valid_o <= '0;
    end
  end

  // ---- Commit ----

  always_comb begin
    written = decided_q;
    written.completed.msn = decided_q.completed.msn + {15'b0, !alert_q};
    written.completed.rqmsn = decided_q.completed.rqmsn + msn_t'(immediate_q);
    if (init_i.send) begin
      written = '{completed: '{msn: init_i.send_numbers.msn, rqmsn: init_i.send_numbers.rqmsn},
                  first_psn: Follows ? packet_count_t'(init_i.send_psn) : '0,
                  flushing: 1'b0, failed: 1'b0};
    end
  end

  assign completed_o = '{valid: init_i.send || valid_q[Commit],
                         qp: init_i.send ? init_i.index : qps_q[Commit], state: written.completed};

  // A QP that waits for room for more messages has at least 128 outstanding.
  assign wake_segmenter_o = valid_q[Commit] && (immediate_q || decided_q.completed.msn[4:0] == '0);

  assign outcome_o = '{
      write: !alert_q, alert: alert_q, alert_kind: HardwareEventKindSendFailed, cq: cq_q,
      qp: qps_q[Commit], index: decided_q.completed.msn, status: status_q, receive: 1'b0,
      solicited: 1'b0, immediate: '0, length: '0, epoch: epoch_i
  };

  assign idle_o = settled && queued == '0 && valid_q == '0;

  logic unused;
  assign unused = ^{
      settings.health, settings.loss, settings.segment, settings.container, settings.peer_address,
      settings.usid_groups, settings.entropy, settings.paths, settings.terms, settings.peer_qp,
      settings.local_qp, settings.feedback, settings.stash, settings.receive_owner,
      settings.receive_window, settings.retry, settings.send_ring_high, settings.send_ring_low,
      settings.send_queue, settings.congestion, settings.send_limits, init_i.receive, init_i.cq,
      init_i.step, init_i.send_psn, init_i.receive_psn, init_i.receive_numbers,
      init_i.receive_window, allocation_i.qp, allocation_i.first_of_qp, allocation_i.full,
      dropped[Decide]
  };

  `MRC_ASSERT_IF(InitFindsItEmpty, init_i.send, valid_q == '0)
  `MRC_ASSERT_IF(OneOutcomeAtMost, valid_q[Decide],
                 3'(succeeds) + 3'(alerts) + 3'(fails) + 3'(flushes) <= 3'd1)
endmodule

`include "mrc_assert.svh"

// Completes each QP's send requests in order: those whose last PSN a transport ACK has covered,
// then the one that failed, then the rest as flushed. One request a cycle, and one in five cycles
// for a single QP. The outcome comes three cycles after the QP is picked.
//
// A fault first only alerts firmware, which stops the QP, fences, and asks for the flush.
// Completing sooner would hand back buffers that packets in the lanes have yet to read.
module mrc_completer
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
#(
  parameter int unsigned Qps         = 1024,
  parameter int unsigned WindowSlots = 131072,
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
  typedef struct packed {
    completed_t completed;
    logic       flushing;  // The oldest request cannot succeed, and so no later one can.
    logic       failed;    // The fault has been reported.
  } state_t;

  typedef struct packed {psn_t undone_psn; fault_state_t fault;} peer_t;
  typedef struct packed {psn_t last_psn; logic immediate, signalled;} message_t;

  qp_t qp, qp1_q, qp2_q, qp3_q, wake_qps[2];
  logic [3:1] valid_q;
  logic look, admit, again, again_q, settled;
  logic [$clog2(Qps):0] queued;

  // ---- Stage 0: pick a QP. A doorbell wakes it because a failed QP flushes what is posted ----

  assign wake_qps = '{doorbell_i.qp, acked_i.qp};

  mrc_work_queue #(.Entries(Qps), .Sources(2)) u_queue (
    .clk_i, .rst_i, .clear_i(qp_write_i),
    .wake_index_i(wake_qps), .wake_i({acked_wake_i, doorbell_i.valid}),
    .wake_room_o({acked_room_o, doorbell_room_o}),
    .again_index_i(ExtraStage ? qp3_q : qp2_q), .again_i(ExtraStage ? again_q : again),
    .index_o(qp), .valid_o(look), .ready_i(admit), .count_o(queued), .settled_o(settled)
  );

  assign admit = look && room_i && !init_i.hold && !(valid_q[1] && qp1_q == qp) &&
                 !(valid_q[2] && qp2_q == qp) && !(valid_q[3] && qp3_q == qp);

  qp_settings_t settings;
  state_t state, written;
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
    .read_i(look), .read_index_i(qp), .data_o(state)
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

  // No more messages are outstanding than the window has slots, so they share its span.
  mrc_table #(
    .data_t(message_t), .index_t(slot_t), .Depth(WindowSlots), .Forward(1'b0)
  ) u_messages (
    .clk_i, .write_i(allocation_i.valid),
    .write_index_i(span_slot(allocation_i.span, window_index_t'(allocation_i.identity.msn))),
    .write_data_i(new_message),
    .read_i(valid_q[1]),
    .read_index_i(span_slot(span, window_index_t'(state.completed.msn))),
    .data_o(message)
  );

  // ---- Stages 1 and 2: what becomes of the oldest request? ----

  state_t state2_q, state3_q;
  psn_t undone_psn_q;
  msn_t sent_q;  // Messages wholly sent, and not completed.
  logic active_q, posted_q, at_fault_q, halted_q, flush_q, failing_q, immediate_q, alert_q;
  logic succeeds, alerts, fails, flushes;
  completion_status_e status_q, status3_q;
  cq_t cq_q, cq3_q;

  assign succeeds = active_q && !state2_q.flushing && sent_q != '0 &&
                    psn_before(message.last_psn, undone_psn_q);
  assign alerts = active_q && !succeeds && !flush_q && !state2_q.flushing &&
                  (at_fault_q || halted_q);
  assign fails = flush_q && !succeeds && at_fault_q && posted_q && !state2_q.failed;
  assign flushes = flush_q && !succeeds && !fails && posted_q;
  assign again = valid_q[2] &&
                 (fails || flushes || (succeeds && (sent_q != msn_t'(1) || failing_q)));

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[2] && (succeeds || alerts || fails || flushes), valid_q[1], admit};
    again_q <= again && !rst_i;
    if (look) qp1_q <= qp;

    if (valid_q[1]) begin
      qp2_q <= qp1_q;
      state2_q <= state;
      cq_q <= settings.send_owner.cq;
      status_q   <= peer.fault.status;
      active_q   <= settings.send_window.enable || settings.send_window.flush;
      sent_q     <= unsent_msn - state.completed.msn;
      undone_psn_q <= peer.undone_psn;
      posted_q   <= msn_before(state.completed.msn, posted);
      at_fault_q <= peer.fault.faulted &&
                    !(peer.fault.named && msn_before(state.completed.msn, peer.fault.fault_msn));
      halted_q   <= peer.fault.halted;
      flush_q    <= settings.send_window.flush;
      failing_q <= peer.fault.faulted || settings.send_window.flush;
    end

    outcome_valid_o <= valid_q[2] && (succeeds ? message.signalled : alerts || fails || flushes);
    if (valid_q[2]) begin
      qp3_q <= qp2_q;
      immediate_q <= succeeds && message.immediate;
      state3_q <= '{completed: state2_q.completed, flushing: !succeeds,
                    failed: state2_q.failed || fails};
      alert_q <= alerts;
      cq3_q <= cq_q;
      status3_q <= succeeds ? CompletionStatusSuccess : fails ? status_q : CompletionStatusFlushed;
    end
    if (rst_i) begin
      valid_q <= '0;
      outcome_valid_o <= '0;
    end
  end

  // ---- Stage 3: commit ----

  always_comb begin
    written = state3_q;
    written.completed.msn = state3_q.completed.msn + {15'b0, !alert_q};
    written.completed.rqmsn = state3_q.completed.rqmsn + msn_t'(immediate_q);
    if (init_i.send) begin
      written = '{completed: '{msn: init_i.send_numbers.msn, rqmsn: init_i.send_numbers.rqmsn},
                  flushing: 1'b0, failed: 1'b0};
    end
  end

  assign completed_o = '{valid: init_i.send || valid_q[3], qp: init_i.send ? init_i.index : qp3_q,
                         state: written.completed};

  // A QP that waits for room for more messages has at least 128 outstanding.
  assign wake_segmenter_o = valid_q[3] && (immediate_q || state3_q.completed.msn[4:0] == '0);

  assign outcome_o = '{
      write: !alert_q, alert: alert_q, alert_kind: HardwareEventKindSendFailed, cq: cq3_q,
      qp: qp3_q, index: state3_q.completed.msn, status: status3_q, receive: 1'b0, solicited: 1'b0,
      immediate: '0, length: '0, epoch: epoch_i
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
      init_i.receive_window, allocation_i.qp, allocation_i.first_of_qp, allocation_i.full
  };

  `MRC_ASSERT_IF(InitFindsItEmpty, init_i.send, valid_q == '0)
  `MRC_ASSERT_IF(OneOutcomeAtMost, valid_q[2],
                 3'(succeeds) + 3'(alerts) + 3'(fails) + 3'(flushes) <= 3'd1)
endmodule

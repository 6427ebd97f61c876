`include "mrc_assert.svh"

// Finds what to send again: a packet that a NACK names, one that later packets or a probe have
// overtaken, one whose timer ran out, or the last when its ACK is late. It gathers the evidence on
// a PSN, has mrc_recovery_rules decide, and hands out the resend, fault and reports that follow.
//
// Each step looks at one PSN, and reads the QP's state afresh. Its results come after seven cycles,
// and the next step may start then, or a cycle later if the packet's record has changed. A slot
// table of latency 4 holds a step up after cycle 3: a NACK's for one cycle, and a scan's for three.
//
// A scan steps from hole to hole, or a word of the bitmap at a time; NACKs are served between its
// steps. It ends at the first packet that was sent once and may yet arrive, as all later ones are
// younger, or when the holes passed fill the congestion window. So the window covers the oldest
// packets that are missing, and resends obey it with no account that could drift.
module mrc_recovery
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
  import mrc_congestion_pkg::*, mrc_path_pkg::*, mrc_recovery_pkg::*;
#(
  parameter int unsigned Qps         = 1024,
  parameter int unsigned WindowSlots = 131072,
  parameter int unsigned SlotLatency = 4,  // 1 or 4.
  parameter bit          EagerTails  = 1'b1
) (
  input  logic                clk_i,
  input  logic                rst_i,
  input  settings_write_t     qp_write_i,
  input  settings_write_t     option_write_i,
  input  init_t               init_i,
  input  logic                epoch_i,
  input  logic [31:0]         time_i,
  input  plane_mask_t         link_up_i,

  input  sent_write_t         sent_i,
  input  acked_write_t        acked_i,
  input  mark_write_t         mark_i,
  input  cwnd_write_t         cwnd_i,
  input  path_summary_write_t paths_i,
  output overload_write_t     overload_o,

  input  nack_report_t        nack_i,
  input  logic                nack_valid_i,
  output logic                nack_ready_o,

  input  qp_t                 scan_qp_i,
  input  logic                scan_valid_i,
  output logic                scan_ready_o,
  output qp_t                 keep_qp_o,
  output logic                keep_o,

  output logic                slot_read_o,
  output qp_t                 slot_qp_o,
  output slot_t               slot_o,
  input  identity_t           identity_i,
  input  attempt_t            attempt_i,
  output slot_t               retry_slot_o,
  output attempt_t            retry_o,
  output logic                retry_valid_o,
  input  logic                retry_ready_i,

  // A step starts only while room_i promises that all four of these would be taken.
  input  logic                room_i,
  output job_t                resend_o,
  // The packet has arrived; it is sent to draw an ACK.
  output logic                resend_wants_ack_o,
  output logic                resend_valid_o,
  output fault_t              fault_o,
  output logic                fault_valid_o,
  output cc_event_t           loss_o,
  output logic                loss_valid_o,
  output loss_report_t        loss_report_o,
  output logic                loss_report_valid_o,

  output logic                by_nack_o,
  output logic                by_fast_loss_o,
  output logic                by_timeout_o,
  output logic                stale_o,
  output logic                idle_o
);
  if (SlotLatency != 1 && SlotLatency != 4) begin : gen_bad_latency
    $error("SlotLatency must be 1 or 4");
  end

  localparam logic [4:0] NoRetryLimit = 5'd25;
  // Up to 1 KiB, a trim saves too little of the link.
  localparam logic [4:0] LargestSmallPacket = 5'd4;
  localparam logic [2:0] LargestSmallMtuLog = 3'd2;

  typedef struct packed {
    psn_t         unacked_psn;
    psn_t         highest_psn;
    logic [12:0]  history;
    psn_t         undone_psn;
    logic [19:0]  rcvd_bytes;
    send_time_t   probed_at;
    logic         probe_quick;
    logic [7:0]   answers;
    logic [5:0]   mpr;
    logic         calm;
    fault_state_t fault;
  } peer_t;

  typedef struct packed {plane_mask_t closed, dead, degraded;} health_t;

  // ---- Cycle 0: choose the step ----

  logic [6:1] cycle_q;
  logic [3:1] slot_wait_q;  // The cycles left until cycle 4.
  logic stepping, free, start, scanning_q, from_start_q, on_nack_q, take_nack;
  qp_t scan_qp_q, qp, qp_q;
  psn_t cursor_q;
  nack_report_t nack_q;
  logic [2:0] starved_q;  // A flood of NACKs still leaves the timers one step in eight.

  assign stepping = cycle_q != '0 || slot_wait_q != '0;
  assign free = !stepping && !retry_valid_o && !fault_valid_o && room_i && !init_i.hold;
  assign take_nack = nack_valid_i && !(scanning_q && starved_q == '1);
  assign start = free && (take_nack || scanning_q);
  assign nack_ready_o = free && take_nack;
  assign scan_ready_o = !scanning_q && !keep_o;
  assign qp = take_nack ? nack_i.qp : scan_qp_q;
  assign keep_qp_o = scan_qp_q;

  qp_settings_t settings;
  sent_t sent;
  peer_t peer, new_peer;
  health_t health, new_health;
  bitmap_word_t marks;
  logic [26:0] cwnd;
  logic nscc, cwnd_wide_q;

  assign new_peer = '{
      unacked_psn: acked_i.state.unacked_psn,
      highest_psn: acked_i.state.highest_psn,
      history: acked_i.state.history,
      undone_psn: acked_i.state.undone_psn,
      rcvd_bytes: 20'(acked_i.state.rcvd_bytes),
      probed_at: acked_i.state.probed_at,
      probe_quick: acked_i.state.probe_quick,
      answers: acked_i.state.answers,
      mpr: acked_i.state.mpr,
      calm: acked_i.state.calm_sacks == '1,
      fault: acked_i.state.fault
  };
  assign new_health = '{closed: paths_i.summary.closed, dead: paths_i.summary.dead,
                        degraded: paths_i.summary.degraded};

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps), .Enables(qp_words(QpsSendWindowAddr, 1)),
    .Words(qp_words(QpsRetryAddr, 1) | qp_words(QpsLossAddr, 1))
  ) u_settings (
    .clk_i, .write_i(qp_write_i), .read_i(start), .read_index_i(qp), .entry_o(settings)
  );

  mrc_table #(.data_t(sent_t), .index_t(qp_t), .Depth(Qps), .Late(1'b1)) u_sent (
    .clk_i, .write_i(sent_i.valid), .write_index_i(sent_i.qp), .write_data_i(sent_i.state),
    .read_i(start), .read_index_i(qp), .data_o(sent)
  );

  mrc_table #(.data_t(peer_t), .index_t(qp_t), .Depth(Qps)) u_peer (
    .clk_i, .write_i(acked_i.valid), .write_index_i(acked_i.qp),
    .write_data_i(new_peer),
    .read_i(start), .read_index_i(qp), .data_o(peer)
  );

  health_entry_t health_entry;

  mrc_table #(
    .data_t(health_entry_t), .index_t(qp_t), .Depth(Qps), .Forward(1'b0)
  ) u_health_entries (
    .clk_i, .write_i(paths_i.joins), .write_index_i(paths_i.qp), .write_data_i(paths_i.entry),
    .read_i(start), .read_index_i(qp), .data_o(health_entry)
  );

  mrc_table #(.data_t(health_t), .index_t(health_entry_t), .Depth(Qps)) u_health (
    .clk_i, .write_i(paths_i.valid), .write_index_i(paths_i.entry),
    .write_data_i(new_health),
    .read_i(cycle_q[1]), .read_index_i(health_entry), .data_o(health)
  );

  mrc_congestion_window #(.Qps(Qps)) u_cwnd (
    .clk_i, .qp_write_i, .init_i, .cwnd_i, .read_i(cycle_q[1]), .qp_i(qp_q),
    .bytes_o(cwnd), .nscc_o(nscc)
  );

  // ---- Cycles 1 to 3: settle on a PSN. Read the slot of the highest arrival, then its own ----

  window_settings_t window_q;
  retry_settings_t retry_q;
  loss_settings_t loss_q;
  peer_t peer_q;
  psn_t next_psn_q, asked_q, lag_q, psn_q;
  logic runs_q, behind_q, done_q, all_sacked_q, ack_due_q, wants_ack_q;
  window_index_t next_msn_q;
  logic reads_early, slot_comes, slot_waits;
  logic signed [19:0] in_flight_q;  // These three are in units of 256 bytes.
  logic [19:0] cwnd_q, covered_q;
  logic [18:0] probe_ticks_q;
  plane_mask_t planes_q, degraded_q;
  span_t span;

  assign span = '{base: window_q.base, size_log: window_q.size_log};
  // A NACK names its PSN and needs no other, so a slow table can start on it at once.
  assign reads_early = SlotLatency > 1 && on_nack_q;
  assign slot_read_o = reads_early ? cycle_q[1] : cycle_q[2] || cycle_q[3];
  assign slot_qp_o = qp_q;
  assign slot_o = reads_early
      ? span_slot('{base: settings.send_window.base, size_log: settings.send_window.size_log},
                  window_index_t'(asked_q))
      : span_slot(span, window_index_t'(cycle_q[2] ? peer_q.highest_psn : psn_q));
  assign slot_waits = SlotLatency > 1 && cycle_q[3];
  assign slot_comes = SlotLatency > 1 ? slot_wait_q[1] : cycle_q[3];

  mrc_table #(.index_t(mark_index_t), .Depth(WindowSlots / 16)) u_marks (
    .clk_i, .write_i(mark_i.valid), .write_index_i(mark_i.index), .write_data_i(mark_i.word),
    .read_i(cycle_q[3]), .read_index_i(mark_index(span, psn_q[12:5])), .data_o(marks)
  );

  // ---- Cycles 4 and 5: weigh it ----

  logic was_sent_q, oldest_q, overtaken_q, missing_q, past_fault_q, lap_q, unsent_q;
  logic spent_q, same_attempt_q, fits_q, probing_q, fits_overload_q, counts_agree_q;
  logic first_try_q, deferred_q, held_q, small_q, saturated_q, message_sent_q, overloaded, lossy;
  logic collapsed_q;
  plane_t probe_plane_q;
  identity_t identity_q;
  attempt_t attempt_q;
  packet_count_t depth_q;
  bitmap_word_t later_holes_q;
  logic [5:0] next_hole_q;
  tries_t tries;
  stall_t stall;
  ages_t ages;

  assign tries = attempt_i.lap == lap_q ? attempt_i.tries : '0;

  mrc_packet_timer u_packet_timer (
    .clk_i, .rst_i, .time_i(send_time_t'(time_i)), .cycle_i(cycle_q[5:4]), .witness_i(slot_comes),
    .attempt_i, .timeouts_i(tries.timeouts), .retry_i(retry_q), .loss_i(loss_q),
    .probe_ticks_i(probe_ticks_q), .probed_at_i(peer_q.probed_at), .calm_i(peer_q.calm),
    .overtaken_i(overtaken_q), .stall_i(stall), .overloaded_i(overloaded), .ages_o(ages)
  );

  // ---- Cycle 6: act ----

  packet_count_t overload;
  evidence_t evidence;
  decision_t decision;
  plane_mask_t probe_groups;
  logic outstanding, declares, resends;

  assign outstanding = runs_q && (!all_sacked_q || ack_due_q);
  assign evidence = '{
      on_nack: on_nack_q,
      scan_begins: from_start_q,

      running: runs_q,
      outstanding: outstanding,
      calm: peer_q.calm,
      lossy: lossy,
      probing: probing_q,
      probe_quick: peer_q.probe_quick,
      cwnd_wide: cwnd_wide_q,
      overload_shut: overload != '0,
      overloaded: overloaded,
      collapsed: collapsed_q,

      nack_fatal: nack_q.status != CompletionStatusSuccess,
      nack_is_nak: nack_q.nak,
      nack_trimmed: nack_q.trimmed,
      nack_last_hop: nack_q.last_hop,
      nack_overrun: nack_q.overrun,
      nack_current: same_attempt_q,

      was_sent: was_sent_q,
      next_to_send: unsent_q,
      oldest: oldest_q,
      behind: behind_q,
      done: done_q,
      missing: missing_q,
      wants_ack: wants_ack_q,
      past_fault: past_fault_q,
      message_sent: message_sent_q,
      overtaken: overtaken_q,
      fits_window: fits_q,
      fits_overload: fits_overload_q,
      is_small: small_q,

      queued: attempt_q.queued,
      lost: attempt_q.lost,
      deferred: deferred_q,
      held_back: held_q,
      probed: attempt_q.probed,
      path_suspected: attempt_q.suspect,
      first_try: first_try_q,
      retries_spent: spent_q,
      retries_saturated: saturated_q
  };

  mrc_recovery_rules u_rules (
    .step_i(evidence), .ages_i(ages), .stall_i(stall), .decision_o(decision)
  );

  assign declares = decision.action inside {ActionResend, ActionDefer};
  assign resends = decision.action inside {ActionResend, ActionResendDeferred};
  assign probe_groups = decision.probes_degraded ? degraded_q : '0;

  mrc_stall_timer #(.Qps(Qps)) u_stall (
    .clk_i, .rst_i, .option_write_i, .init_i, .time_i, .cycle_i(cycle_q), .qp_i(qp_q),
    .unacked_psn_i(peer_q.unacked_psn), .answers_i(peer_q.answers), .probed_at_i(peer_q.probed_at),
    .fast_loss_ticks_i(retry_q.fast_loss_ticks), .probe_ticks_i(probe_ticks_q), .stall_o(stall),
    .outstanding_i(outstanding), .ends_silence_i(decision.ends_silence),
    .weighs_probes_i(decision.at_head), .trusts_probes_i(decision.trusts_probes),
    .probes_i(decision.uses_probe_turn), .probe_plane_i(probe_plane_q)
  );

  mrc_overload_window #(.Qps(Qps)) u_overload (
    .clk_i, .rst_i, .init_i, .cycle_i(cycle_q), .qp_i(qp_q),
    .unacked_psn_i(peer_q.unacked_psn), .next_psn_i(next_psn_q),
    .calm_i(peer_q.calm), .cwnd_wide_i(cwnd_wide_q),
    .packets_o(overload), .overloaded_o(overloaded),
    .cuts_i(decision.cuts_overload), .nacked_i(decision.overload_nack),
    .trimmed_i(nack_q.trimmed), .stalled_i(stall.stalled), .write_o(overload_o)
  );

  if (EagerTails) begin : gen_history
    mrc_loss_history #(.Qps(Qps)) u_history (
      .clk_i, .rst_i, .init_i, .cycle_i(cycle_q), .qp_i(qp_q), .unacked_psn_i(peer_q.unacked_psn),
      .lossy_o(lossy), .lost_i(decision.calm_loss)
    );
  end else begin : gen_no_history
    assign lossy = 1'b0;

    logic unused_loss;
    assign unused_loss = decision.calm_loss;
  end

  function automatic logic [4:0] saturating_next(logic [4:0] count);
    return count == '1 ? count : count + 1'b1;
  endfunction

  always_ff @(posedge clk_i) begin
    cycle_q <= {cycle_q[5:4], slot_comes, cycle_q[2:1], start};
    slot_wait_q <= SlotLatency > 1 ? {slot_waits && !on_nack_q, slot_wait_q[3],
                                      slot_wait_q[2] || (slot_waits && on_nack_q)} : '0;
    keep_o <= '0;
    resend_valid_o <= '0;
    fault_valid_o <= '0;
    loss_valid_o <= '0;
    loss_report_valid_o <= '0;
    by_nack_o <= '0;
    by_fast_loss_o <= '0;
    by_timeout_o <= '0;
    stale_o <= '0;
    if (retry_ready_i) retry_valid_o <= 1'b0;

    if (scan_valid_i && scan_ready_o) begin
      scan_qp_q <= scan_qp_i;
      scanning_q <= 1'b1;
      from_start_q <= 1'b1;
      covered_q <= '0;
    end

    if (start) begin
      qp_q <= qp;
      on_nack_q <= take_nack;
      nack_q <= nack_i;
      asked_q   <= take_nack ? nack_i.psn : cursor_q;
      starved_q <= take_nack && scanning_q ? starved_q + 1'b1 : '0;
    end

    if (cycle_q[1]) begin
      window_q <= settings.send_window;
      retry_q <= settings.retry;
      loss_q <= settings.loss;
      peer_q <= peer;
      next_psn_q   <= sent.next_psn;
      in_flight_q  <= 20'(sent.bytes) - peer.rcvd_bytes;
      runs_q       <= settings.send_window.enable && !peer.fault.halted;
      behind_q     <= psn_before(asked_q, peer.unacked_psn);
      all_sacked_q <= sent.next_psn == peer.unacked_psn;
      done_q       <= psn_before(asked_q, peer.undone_psn);
      next_msn_q   <= window_index_t'(sent.next_msn);
      // In the middle of a message more packets will follow, unless a fault has stopped them.
      ack_due_q    <= sent.next_psn != peer.undone_psn && (!sent.partial || peer.fault.faulted);
    end

    if (cycle_q[2]) begin
      wants_ack_q <= !on_nack_q && all_sacked_q && ack_due_q;
      if (on_nack_q) psn_q <= asked_q;
      else if (all_sacked_q && ack_due_q) psn_q <= next_psn_q - 1'b1;
      else psn_q <= from_start_q || behind_q ? peer_q.unacked_psn : asked_q;
      lag_q    <= peer_q.unacked_psn - asked_q;
      cwnd_q   <= 20'(cwnd[26:8]);
      // With eight full packets or more, NSCC can still shrink it enough to end the trims.
      cwnd_wide_q <= nscc && cwnd[26:11] >> window_q.mtu_log != '0;
      planes_q <= usable_planes(window_q.planes, link_up_i, health.closed, health.dead);
      degraded_q <= health.degraded;
      // Deep queues make the fast-loss time long, yet a probe can show them to be empty.
      probe_ticks_q <= loss_q.calm_ticks != '0 &&
                       19'({loss_q.calm_ticks, 2'b0}) < retry_q.fast_loss_ticks
                           ? 19'({loss_q.calm_ticks, 2'b0}) : retry_q.fast_loss_ticks;
    end

    if (cycle_q[3]) begin
      // A NACK of a PSN before the first is a late one, meant for an earlier connection.
      was_sent_q  <= psn_before(psn_q, next_psn_q) &&
                     !(on_nack_q && behind_q && lag_q > psn_t'(peer_q.history));
      unsent_q    <= psn_q == next_psn_q;
      oldest_q    <= psn_q == peer_q.unacked_psn;
      overtaken_q <= psn_before(psn_q, peer_q.highest_psn);
      depth_q     <= packet_count_t'(psn_q - peer_q.unacked_psn);
      lap_q       <= span_lap(span.size_log, psn_q);
    end

    if (cycle_q[4]) begin
      identity_q <= identity_i;
      attempt_q <= attempt_i;
      attempt_q.tries <= tries;
      // Whatever the bitmap says, the packet after the cumulative PSN has not arrived.
      missing_q <= !marks[bit_index_t'(psn_q)] || oldest_q || wants_ack_q;
      later_holes_q <= ~marks & (bits_from(bit_index_t'(psn_q)) << 1);
    end

    if (cycle_q[5]) begin
      next_hole_q  <= lowest_set_bit(later_holes_q);
      past_fault_q <= peer_q.fault.faulted && !msn_before(identity_q.msn, peer_q.fault.fault_msn);
      spent_q <= retry_q.exponential < NoRetryLimit &&
                 6'(attempt_q.tries.resends) >= 6'(retry_q.linear) + 6'(retry_q.exponential);
      same_attempt_q <= attempt_q.lap != lap_q ||
                        (nack_q.rtx == (attempt_q.tries.resends != '0) &&
                         nack_q.entropy_check == attempt_q.entropy_check);
      // Even with no tail probes: a timer may be long, or meet a periodic outage every time.
      probing_q <= loss_q.reorder_ticks != '0 || stall.stuck;
      first_try_q <= attempt_q.tries.resends == '0;
      saturated_q <= attempt_q.tries.resends == '1;
      deferred_q <= attempt_q.lost && attempt_q.tries.resends != '0;
      held_q <= (attempt_q.queued || (attempt_q.lost && attempt_q.tries.resends != '0)) &&
                attempt_q.tries.timeouts == '0;
      message_sent_q <= window_index_t'(identity_q.msn) != next_msn_q;
      // The short end of a message of large packets is no sign that small ones crowd the link.
      small_q <= identity_q.size <= LargestSmallPacket &&
                 (identity_q.offset == '0 || window_q.mtu_log <= LargestSmallMtuLog);
      probe_plane_q <= plane_from(planes_q,
                                  (stall.has_probed ? stall.probe_plane : attempt_q.plane) + 1'b1);
      fits_overload_q <= overload == '0 || depth_q < overload;
      collapsed_q <= !in_flight_q[19] && 20'(in_flight_q[18:1]) > cwnd_q;
      counts_agree_q <= identity_q.msn == nack_q.finished_msn + 1'b1;
      // A NACKed packet takes its own place in the window, unless that has shrunk since.
      fits_q <= wants_ack_q ||
                ((peer_q.mpr == '0 || depth_q[12:7] < peer_q.mpr) &&
                 (on_nack_q ? 21'(in_flight_q) <= signed'(21'(cwnd_q) + 21'(identity_q.size))
                            : covered_q == '0 || covered_q + 20'(identity_q.size) <= cwnd_q));
    end

    if (cycle_q[6]) begin
      resend_valid_o <= resends;
      retry_valid_o  <= decision.action != ActionNone || decision.suspects_path;
      by_nack_o      <= !spent_q && decision.loss == LossNacked;
      by_fast_loss_o <= !spent_q && decision.loss == LossInferred;
      by_timeout_o   <= !spent_q && decision.loss == LossTimedOut;
      stale_o <= on_nack_q && decision.loss != LossNacked && decision.failure != FailureByPeer;

      loss_valid_o <= decision.congestion;
      loss_report_o <= '{
          qp: qp_q, plane: decision.sends_probe ? probe_plane_q : attempt_q.plane, ev: attempt_q.ev,
          trimmed: decision.path_trimmed, suspect: decision.suspects_path,
          among_queues: !peer_q.calm, wants_probe: decision.sends_probe, reprobe: probe_groups
      };
      loss_report_valid_o <= decision.path_trimmed || decision.suspects_path ||
                             decision.sends_probe || probe_groups != '0;

      fault_valid_o <= decision.failure != FailureNone;
      fault_o <= '{
          qp: qp_q, named: 1'b0, msn: identity_q.msn, status: CompletionStatusRetryExceeded,
          halt: 1'b1, nak: on_nack_q && nack_q.nak, undone_psn: psn_q
      };
      if (on_nack_q && nack_q.status != CompletionStatusSuccess) begin
        fault_o.status <= nack_q.status;
        // The slot of a PSN that was SACKed may be in use again, but then all before it has
        // arrived.
        fault_o.named <= nack_q.nak && !behind_q;
        // A peer may NAK a packet that overtook others. Only its count of messages shows that it
        // did not.
        if (!behind_q && !counts_agree_q) fault_o.undone_psn <= peer_q.unacked_psn;
      end else if (past_fault_q) begin
        fault_o.named <= 1'b1;
        fault_o.msn <= peer_q.fault.fault_msn;
        fault_o.status <= peer_q.fault.status;
      end

      attempt_q.lap    <= lap_q;
      attempt_q.queued <= resends;
      attempt_q.lost   <= attempt_q.lost || declares;
      attempt_q.probed <= attempt_q.probed || decision.action inside {ActionAwaitAck, ActionProbe};
      attempt_q.suspect <= attempt_q.suspect || decision.suspects_path;
      if (declares) begin
        attempt_q.tries <= '{
            resends: saturating_next(attempt_q.tries.resends),
            timeouts: decision.loss == LossTimedOut ? saturating_next(attempt_q.tries.timeouts) : '0
        };
      end

      if (!on_nack_q) begin
        cursor_q <= (psn_q & ~psn_t'($bits(bitmap_word_t) - 1)) + psn_t'(next_hole_q);
        if (missing_q) covered_q <= covered_q + 20'(identity_q.size);
        scanning_q <= decision.scan_goes_on;
        from_start_q <= 1'b0;
        keep_o <= !decision.scan_goes_on && outstanding;
      end
    end

    if (rst_i) begin
      cycle_q <= '0;
      slot_wait_q <= '0;
      scanning_q <= '0;
      starved_q <= '0;
      keep_o <= '0;
      retry_valid_o <= '0;
      resend_valid_o <= '0;
      fault_valid_o <= '0;
      loss_valid_o <= '0;
      loss_report_valid_o <= '0;
    end
  end

  assign retry_slot_o = span_slot(span, window_index_t'(psn_q));
  assign retry_o = attempt_q;
  assign resend_wants_ack_o = wants_ack_q;
  assign resend_o = '{
      qp: qp_q, psn: psn_q, identity: identity_q, releases: 1'b0, ar: 1'b1, rtx: 1'b1,
      mtu_log: window_q.mtu_log, entry: '0, is_inline: 1'b0, last_gather: '0, outcome: TxSent,
      planes: planes_q, plane: attempt_q.plane, ev_hint: attempt_q.ev[7:0],
      cookie: '{slot: retry_slot_o, lap: lap_q, tries: attempt_q.tries, epoch: epoch_i}
  };
  assign loss_o = '{
      kind: on_nack_q ? CcTrim : CcLoss, qp: qp_q, in_flight: in_flight_bytes(in_flight_q),
      size: {identity_q.size, 8'b0}, default: '0
  };

  assign idle_o = !stepping && !overload_o.valid && !scanning_q && !keep_o && !retry_valid_o &&
                  !fault_valid_o && !loss_report_valid_o;

  logic unused;
  assign unused = ^{
      settings.health, settings.segment, settings.container, settings.peer_address,
      settings.usid_groups, settings.entropy, settings.paths, settings.terms, settings.peer_qp,
      settings.local_qp, settings.feedback, settings.stash, settings.receive_owner,
      settings.receive_window, settings.send_owner, settings.send_ring_high, settings.send_ring_low,
      settings.send_queue, settings.congestion, settings.send_limits, sent.next_msn, sent.bytes,
      window_q.mpr, window_q.flush, window_q.enable, loss_q.sacks_trims, loss_q.dynamic_mpr,
      nack_q.qp, nack_q.psn, peer_q.undone_psn, peer_q.rcvd_bytes, cwnd
  };

  `MRC_ASSERT_IF(InitFindsItEmpty, init_i.send, !stepping)
  `MRC_ASSERT(OneStepAtATime, $countones({cycle_q, slot_wait_q}) <= 1)
  `MRC_ASSERT_IF(RecordIsWrittenBeforeTheNextStep, retry_valid_o, !stepping)
  `MRC_ASSERT_IF(ResendsOnlyWhatWasSent, resend_valid_o, psn_before(resend_o.psn, next_psn_q))
  `MRC_ASSERT_IF(EveryResendIsCounted, resend_valid_o,
                 retry_valid_o && retry_o.queued && retry_o.tries.resends != '0)
  `MRC_ASSERT_IF(OnlyAResendIsDeferred, cycle_q[6] && deferred_q, !first_try_q)
endmodule

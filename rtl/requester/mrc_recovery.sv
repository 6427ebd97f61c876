// Decides what to send again: a packet that a NACK names, one that later packets overtook long ago,
// or one whose timer ran out. It also turns NAKs and spent retries into faults.
//
// Each step looks at one PSN, in seven or eight cycles, and reads the QP's state afresh. A sweep steps from
// hole to hole, or a word of the bitmap at a time. It ends at the first packet that was sent once and
// may yet arrive, as all later ones are younger. NACKs are served between the steps of a sweep.
module mrc_recovery
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
#(
  parameter int unsigned Qps         = 1024,
  parameter int unsigned WindowSlots = 131072
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  settings_write_t qp_write_i,
  input  logic            epoch_i,
  input  send_time_t      time_i,

  input  sent_write_t     sent_i,
  input  acked_write_t    acked_i,
  input  mark_write_t     mark_i,

  input  refusal_t        refusal_i,
  input  logic            refusal_valid_i,
  output logic            refusal_ready_o,

  input  qp_t             sweep_qp_i,
  input  logic            sweep_valid_i,
  output logic            sweep_ready_o,
  output qp_t             keep_qp_o,
  output logic            keep_o,

  output logic            slot_read_o,
  output slot_t           slot_o,
  input  identity_t       identity_i,
  input  attempt_t        attempt_i,
  output slot_t           retry_slot_o,
  output attempt_t        retry_o,
  output logic            retry_valid_o,
  input  logic            retry_ready_i,

  // A step starts only while room_i promises that a resend and a fault would both be taken.
  input  logic            room_i,
  output job_t            resend_o,
  output logic            resend_wants_ack_o,  // The packet has arrived; it is sent to draw an ACK.
  output logic            resend_valid_o,
  output fault_t          fault_o,
  output logic            fault_valid_o,

  output logic            by_nack_o,
  output logic            by_fast_loss_o,
  output logic            by_timeout_o,
  output logic            stale_o,
  output logic            idle_o
);
  localparam logic [4:0] NoRetryLimit = 5'd25;
  localparam logic [5:0] LongestTimeout = 6'd24;

  typedef struct packed {
    psn_t         unacked_psn;
    psn_t         highest_psn;
    msn_t         unacked_msn;
    fault_state_t fault;
  } peer_t;

  // ---- Cycle 0: choose the step ----

  logic [6:1] cycle_q;
  logic free, start, sweeping_q, from_start_q, on_refusal_q, take_refusal;
  qp_t sweep_qp_q, qp, qp_q;
  psn_t cursor_q;
  refusal_t refusal_q;
  logic [2:0] starved_q;  // A flood of NACKs still leaves the timers one step in eight.

  assign free = cycle_q == '0 && !retry_valid_o && !fault_valid_o && room_i;
  assign take_refusal = refusal_valid_i && !(sweeping_q && starved_q == '1);
  assign start = free && (take_refusal || sweeping_q);
  assign refusal_ready_o = free && take_refusal;
  assign sweep_ready_o = !sweeping_q && !keep_o;
  assign qp = take_refusal ? refusal_i.qp : sweep_qp_q;
  assign keep_qp_o = sweep_qp_q;

  qp_settings_t settings;
  sent_t sent;
  peer_t peer;
  bitmap_word_t marks;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps), .Enables(qp_words(QpsSendWindowAddr, 1)),
    .Words(qp_words(QpsRetryAddr, 1))
  ) u_settings (
    .clk_i, .write_i(qp_write_i), .read_i(start), .read_index_i(qp), .entry_o(settings)
  );

  mrc_table #(.data_t(sent_t), .Depth(Qps)) u_sent (
    .clk_i, .write_i(sent_i.valid), .write_index_i(sent_i.qp), .write_data_i(sent_i.state),
    .read_i(start), .read_index_i(qp), .data_o(sent)
  );

  mrc_table #(.data_t(peer_t), .Depth(Qps)) u_peer (
    .clk_i, .write_i(acked_i.valid), .write_index_i(acked_i.qp),
    .write_data_i({acked_i.state.unacked_psn, acked_i.state.highest_psn, acked_i.state.unacked_msn,
                   acked_i.state.fault}),
    .read_i(start), .read_index_i(qp), .data_o(peer)
  );

  // ---- Cycles 1 to 3: settle on a PSN, and read its slot ----

  window_settings_t window_q;
  retry_settings_t retry_q;
  peer_t peer_q;
  psn_t next_psn_q, asked_q, psn_q;
  logic runs_q, behind_q, all_sacked_q, ack_due_q, wants_ack_q;
  span_t span;

  assign span = '{base: window_q.base, size_log: window_q.size_log};
  assign slot_read_o = cycle_q[3];
  assign slot_o = span_slot(span, 12'(psn_q));

  mrc_table #(.index_t(mark_index_t), .Depth(WindowSlots / 16)) u_marks (
    .clk_i, .write_i(mark_i.valid), .write_index_i(mark_i.index), .write_data_i(mark_i.word),
    .read_i(cycle_q[3]), .read_index_i(mark_index(span, psn_q[12:5])), .data_o(marks)
  );

  // ---- Cycles 4 and 5: weigh it ----

  logic was_sent_q, oldest_q, overtaken_q, missing_q, past_fault_q, lap_q;
  logic spent_q, same_attempt_q, fast_due_q, timed_out_q;
  identity_t identity_q;
  attempt_t attempt_q;
  send_time_t age_q;
  bitmap_word_t later_holes_q;
  logic [5:0] next_hole_q, exponent_q;
  logic [4:0] backoff;
  tries_t tries;

  assign tries = attempt_i.lap == lap_q ? attempt_i.tries : '0;
  assign backoff = tries.timeouts > 5'(retry_q.linear) ? tries.timeouts - 5'(retry_q.linear) : '0;

  // ---- Cycle 6: act ----

  logic candidate, fatal, by_nack, by_fast_loss, expired, by_timeout, resend, gives_up, stranded;
  logic grace, sweep_goes_on;

  assign candidate = runs_q && was_sent_q && missing_q && !attempt_q.queued && !past_fault_q;
  assign fatal = runs_q && on_refusal_q && refusal_q.status != CompletionStatusSuccess && was_sent_q;
  assign by_nack = candidate && on_refusal_q && !fatal && !behind_q && same_attempt_q;
  // The ACK may be just behind the SACK that filled the last hole, so it gets one more sweep.
  assign expired = candidate && !on_refusal_q && timed_out_q;
  assign grace = expired && wants_ack_q && !attempt_q.overdue;
  assign by_timeout = expired && !grace;
  assign by_fast_loss = candidate && !on_refusal_q && !wants_ack_q && !timed_out_q && fast_due_q &&
                        overtaken_q && attempt_q.tries.resends == '0 && !spent_q;
  assign resend = (by_nack || by_timeout || by_fast_loss) && !spent_q;
  assign gives_up = (by_nack || by_timeout) && spent_q;
  // Nothing can be sent to draw the ACK that a local fault is waiting for.
  assign stranded = runs_q && !on_refusal_q && was_sent_q && past_fault_q && oldest_q &&
                    !attempt_q.queued && timed_out_q;
  assign sweep_goes_on = runs_q && was_sent_q && !wants_ack_q && !past_fault_q && !gives_up &&
                         (!missing_q || resend || attempt_q.tries.resends != '0);

  function automatic logic [4:0] saturating_next(logic [4:0] count);
    return count == '1 ? count : count + 1'b1;
  endfunction

  tries_t next_tries;
  assign next_tries = '{resends: saturating_next(attempt_q.tries.resends),
                        timeouts: !on_refusal_q && timed_out_q
                                      ? saturating_next(attempt_q.tries.timeouts) : '0};

  always_ff @(posedge clk_i) begin
    cycle_q <= {cycle_q[5:1], start};
    {keep_o, resend_valid_o, fault_valid_o} <= '0;
    {by_nack_o, by_fast_loss_o, by_timeout_o, stale_o} <= '0;
    if (retry_ready_i) retry_valid_o <= 1'b0;

    if (sweep_valid_i && sweep_ready_o) {sweep_qp_q, sweeping_q, from_start_q} <= {sweep_qp_i, 2'b11};

    if (start) begin
      {qp_q, on_refusal_q, refusal_q} <= {qp, take_refusal, refusal_i};
      asked_q   <= take_refusal ? refusal_i.psn : cursor_q;
      starved_q <= take_refusal && sweeping_q ? starved_q + 1'b1 : '0;
    end

    if (cycle_q[1]) begin
      {window_q, retry_q, peer_q} <= {settings.send_window, settings.retry, peer};
      next_psn_q   <= sent.next_psn;
      runs_q       <= settings.send_window.enable && !peer.fault.halted;
      behind_q     <= psn_before(asked_q, peer.unacked_psn);
      all_sacked_q <= sent.next_psn == peer.unacked_psn;
      ack_due_q    <= sent.next_msn != peer.unacked_msn;
    end

    if (cycle_q[2]) begin
      wants_ack_q <= !on_refusal_q && all_sacked_q && ack_due_q;
      if (on_refusal_q) psn_q <= asked_q;
      else if (all_sacked_q && ack_due_q) psn_q <= next_psn_q - 1'b1;
      else psn_q <= from_start_q || behind_q ? peer_q.unacked_psn : asked_q;
    end

    if (cycle_q[3]) begin
      was_sent_q  <= psn_before(psn_q, next_psn_q);
      oldest_q    <= psn_q == peer_q.unacked_psn;
      overtaken_q <= psn_before(psn_q, peer_q.highest_psn);
      lap_q       <= span_lap(span.size_log, psn_q);
    end

    if (cycle_q[4]) begin
      {identity_q, attempt_q} <= {identity_i, attempt_i};
      attempt_q.tries <= tries;
      // Less one, so that the rounding of two clock readings never makes a timer early.
      age_q <= time_i + ~attempt_i.sent_at;
      // Whatever the bitmap says, the packet after the cumulative PSN has not arrived.
      missing_q <= !marks[psn_q[4:0]] || oldest_q || wants_ack_q;
      later_holes_q <= ~marks & (bits_from(psn_q[4:0]) << 1);
      exponent_q <= 6'(retry_q.timeout) + 6'(backoff);
    end

    if (cycle_q[5]) begin
      next_hole_q  <= lowest_set_bit(later_holes_q);
      past_fault_q <= peer_q.fault.faulted && !msn_before(identity_q.msn, peer_q.fault.fault_msn);
      spent_q <= retry_q.exponential < NoRetryLimit &&
                 6'(attempt_q.tries.resends) >= 6'(retry_q.linear) + 6'(retry_q.exponential);
      same_attempt_q <= attempt_q.lap != lap_q ||
                        (refusal_q.rtx == (attempt_q.tries.resends != '0) &&
                         refusal_q.entropy_check == attempt_q.entropy_check);
      fast_due_q <= !age_q[28] && age_q[27:0] >= 28'(retry_q.fast_loss_ticks);
      timed_out_q <= !age_q[28] && (age_q[3+LongestTimeout] ||
                                    (age_q[27:3] & ({25{1'b1}} << exponent_q)) != '0);
    end

    if (cycle_q[6]) begin
      {resend_valid_o, retry_valid_o} <= {resend, resend || grace};
      {by_nack_o, by_fast_loss_o, by_timeout_o} <= spent_q ? '0 : {by_nack, by_fast_loss, by_timeout};
      stale_o <= on_refusal_q && !by_nack && !fatal;

      fault_valid_o <= fatal || gives_up || stranded;
      fault_o <= '{qp: qp_q, msn: peer_q.unacked_msn, status: CompletionStatusRetryExceeded,
                   halt: 1'b1, nak: on_refusal_q && refusal_q.nak,
                   finished_msn: refusal_q.finished_msn};
      if (on_refusal_q && refusal_q.status != CompletionStatusSuccess) begin
        fault_o.status <= refusal_q.status;
        // The slot of a PSN that was SACKed may be in use again, but then all before it has arrived.
        if (!behind_q) fault_o.msn <= identity_q.msn;
        else if (refusal_q.nak) fault_o.msn <= refusal_q.finished_msn + 1'b1;
      end else if (past_fault_q) begin
        fault_o.msn    <= peer_q.fault.fault_msn;
        fault_o.status <= peer_q.fault.status;
      end

      attempt_q.lap <= lap_q;
      {attempt_q.queued, attempt_q.overdue} <= {!grace, grace};
      if (!grace) attempt_q.tries <= next_tries;

      if (!on_refusal_q) begin
        cursor_q <= {psn_q[23:5], 5'b0} + psn_t'(next_hole_q);
        {sweeping_q, from_start_q} <= {sweep_goes_on, 1'b0};
        keep_o <= !sweep_goes_on && runs_q && (!all_sacked_q || ack_due_q);
      end
    end

    if (rst_i) begin
      {cycle_q, sweeping_q, starved_q, keep_o, retry_valid_o, resend_valid_o, fault_valid_o} <= '0;
    end
  end

  assign retry_slot_o = slot_o;
  assign retry_o = attempt_q;
  assign resend_wants_ack_o = wants_ack_q;
  assign resend_o = '{
      qp: qp_q, psn: psn_q, identity: identity_q, releases: 1'b0, ar: 1'b1, rtx: 1'b1,
      mtu_log: window_q.mtu_log, entry: '0, last_gather: '0, outcome: TxSent,
      planes: window_q.planes, plane: attempt_q.plane, last_ev: attempt_q.ev,
      cookie: '{slot: slot_o, lap: lap_q, tries: attempt_q.tries, epoch: epoch_i}
  };

  assign idle_o = cycle_q == '0 && !sweeping_q && !keep_o && !retry_valid_o && !fault_valid_o;

  logic unused;
  assign unused = ^{settings, acked_i, sent.partial, window_q, refusal_q, peer_q};
endmodule

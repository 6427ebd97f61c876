// Decides what becomes of one PSN. Three tables give the cause of its loss, the action, and the
// QP's failure; in each, the first row that applies wins. Combinational.
module mrc_recovery_rules import mrc_requester_pkg::*, mrc_recovery_pkg::*; (
  input  evidence_t step_i,
  input  ages_t     ages_i,
  input  stall_t    stall_i,
  output decision_t decision_o
);
  logic at_head, fits, candidate, scanned;

  assign at_head = step_i.running && !step_i.on_nack && step_i.scan_begins;
  assign fits = step_i.fits_window && (step_i.fits_overload || step_i.wants_ack);
  // Only a packet that has left the NIC, and still matters, can be lost.
  assign candidate = step_i.running && step_i.was_sent && step_i.missing && !step_i.queued &&
                     !step_i.past_fault;
  assign scanned = candidate && !step_i.on_nack && fits;

  // ---- Why it counts as lost ----

  logic nacked, ack_may_follow, expired, fast_loss, tail_loss, late_ack, probe_shows_loss;
  logic inferred;
  loss_e loss;

  assign nacked = step_i.on_nack && !step_i.nack_fatal && step_i.nack_current && !step_i.behind;
  // The ACK may be just behind the SACK that filled the last hole.
  assign ack_may_follow = ages_i.timed_out && step_i.wants_ack && !step_i.probed;
  assign expired = ages_i.timed_out && !ack_may_follow;
  assign fast_loss = step_i.first_try && !step_i.wants_ack &&
                     (step_i.lost || (ages_i.passed && step_i.calm) ||
                      (ages_i.fast_loss_due && (step_i.overtaken || ages_i.passed)));
  // Once a message is sent, its holes are all that the peer waits for: a wrong guess costs less.
  assign tail_loss = step_i.first_try && step_i.lossy && step_i.calm && step_i.message_sent &&
                     step_i.overtaken && (ages_i.narrowly_passed || ages_i.probe_due);
  assign late_ack = step_i.first_try && step_i.wants_ack && stall_i.stalled;
  // Section 7.4.5 allows one resend for what SACKs of data show. Each later one takes a probe.
  assign probe_shows_loss =
      step_i.probing && ages_i.probe_passed && !step_i.retries_saturated &&
      (!step_i.wants_ack || stall_i.has_probed) &&
      (ages_i.fast_loss_due || (ages_i.stall_probe_due && step_i.probe_quick));
  assign inferred = !ages_i.timed_out && !step_i.retries_spent &&
                    (fast_loss || tail_loss || late_ack || probe_shows_loss);

  always_comb begin
    if (step_i.deferred)          loss = LossNone;  // It has been declared already.
    else if (candidate && nacked) loss = LossNacked;
    else if (scanned && expired)  loss = LossTimedOut;
    else if (scanned && inferred) loss = LossInferred;
    else                          loss = LossNone;
  end

  // ---- What is done with it ----

  logic declares, may_go, tail_probe;
  action_e action;

  assign declares = loss != LossNone && !step_i.retries_spent;
  assign may_go = fits && (ages_i.backoff_over || loss == LossTimedOut);
  assign tail_probe = step_i.first_try && ages_i.probe_due && !step_i.probed &&
                      !step_i.wants_ack && !ages_i.passed;

  always_comb begin
    if (declares && may_go)                          action = ActionResend;
    else if (declares)                               action = ActionDefer;
    else if (!scanned)                               action = ActionNone;
    else if (step_i.deferred && ages_i.backoff_over) action = ActionResendDeferred;
    else if (step_i.deferred)                        action = ActionNone;
    else if (ack_may_follow)                         action = ActionAwaitAck;
    else if (tail_probe)                             action = ActionProbe;
    else                                             action = ActionNone;
  end

  // ---- Why the QP fails ----

  logic fatal_answer, silent, fault_is_blocked;
  failure_e failure;

  // A failed QP answers a probe with the PSN that it expects, which may be the next to be sent.
  assign fatal_answer = step_i.on_nack && step_i.nack_fatal &&
                        (step_i.nack_is_nak ? step_i.was_sent && !step_i.done
                                            : step_i.was_sent || step_i.next_to_send);
  // A path that passes probes and none of so many copies, as with too small an MTU, is dead.
  assign silent = at_head && step_i.outstanding && stall_i.silent && !step_i.held_back &&
                  !(stall_i.echoed && !step_i.retries_saturated);
  assign fault_is_blocked = !step_i.on_nack && step_i.was_sent && step_i.past_fault &&
                            (step_i.oldest || step_i.wants_ack) && !step_i.queued &&
                            ages_i.timed_out;

  always_comb begin
    if (!step_i.running)                               failure = FailureNone;
    else if (fatal_answer)                             failure = FailureByPeer;
    else if (loss != LossNone && step_i.retries_spent) failure = FailureRetries;
    else if (silent)                                   failure = FailureSilence;
    else if (fault_is_blocked)                         failure = FailureLocal;
    else                                               failure = FailureNone;
  end

  // ---- What the other engines are told ----

  logic suspects_path, stall_probe, overload_nack, nack_shows_congestion;

  // Among queues an overtaken packet is probably just late, and leaving its path would idle a link.
  assign suspects_path =
      scanned && !step_i.lost && !step_i.path_suspected && !step_i.overloaded &&
      (loss == LossTimedOut ||
       (!step_i.wants_ack && (loss == LossInferred || (ages_i.passed && step_i.calm))));
  assign stall_probe = at_head && scanned && !step_i.deferred && ages_i.stall_probe_due &&
                       stall_i.may_probe && !declares && !suspects_path;
  assign overload_nack =
      loss == LossNacked &&
      (step_i.nack_overrun || (step_i.nack_trimmed && step_i.is_small && !step_i.cwnd_wide &&
                               (step_i.overload_shut || stall_i.stalled || !step_i.first_try)));
  assign nack_shows_congestion = step_i.nack_trimmed || step_i.nack_overrun;

  assign decision_o = '{
      loss: loss,
      action: action,
      failure: failure,
      scan_goes_on: step_i.running && step_i.was_sent && !step_i.wants_ack && !step_i.past_fault &&
                    failure == FailureNone && fits &&
                    (!step_i.missing || declares || !step_i.first_try ||
                     (ages_i.passed && !step_i.queued)),

      path_trimmed: loss == LossNacked && step_i.nack_trimmed && !step_i.nack_last_hop,
      suspects_path: suspects_path,
      sends_probe: action == ActionProbe || (stall_probe && step_i.probing),
      // Trimmed headers can hold a probe back for many rounds, each of which would count as a miss.
      probes_degraded: at_head && (stall_probe ||
                                   !(stall_i.stuck || step_i.overloaded || step_i.collapsed)),

      // A packet that a dead link swallowed says nothing of congestion.
      congestion: declares && !step_i.wants_ack &&
                  (step_i.on_nack ? nack_shows_congestion : !step_i.lost),
      overload_nack: overload_nack,
      cuts_overload: step_i.fits_overload &&
                     (overload_nack ||
                      (declares && step_i.overloaded && !step_i.first_try && !step_i.wants_ack)),

      // A guess at a tail is no evidence, or one loss could keep a QP guessing for ever.
      calm_loss: scanned && step_i.calm && !step_i.lost && !step_i.wants_ack &&
                 (fast_loss || probe_shows_loss || expired),

      at_head: at_head,
      trusts_probes: at_head && !step_i.retries_saturated,
      // No answer is owed for a packet that this end holds back.
      ends_silence: step_i.on_nack ? step_i.was_sent && nack_shows_congestion
                                   : at_head && step_i.held_back,
      uses_probe_turn: action == ActionProbe || stall_probe
  };

  logic unused;
  assign unused = ^{stall_i.ticks, stall_i.echo_recent, stall_i.probe_plane};
endmodule

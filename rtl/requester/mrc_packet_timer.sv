`include "mrc_assert.svh"

// Measures the age of a packet's latest copy against the QP's timers, and against what was sent
// later and has arrived.
//
// It keeps pace with the steps of mrc_recovery, and answers in each one's sixth cycle.
module mrc_packet_timer
  import mrc_wire_pkg::*, mrc_regs_pkg::*, mrc_requester_pkg::*, mrc_recovery_pkg::*;
(
  input  logic            clk_i,
  input  logic            rst_i,
  input  send_time_t      time_i,

  input  logic [5:4]      cycle_i,
  input  logic            witness_i,  // attempt_i is that of the highest PSN to have arrived.
  input  attempt_t        attempt_i,  // In cycle 4 it is the packet's own.

  // From cycle 4.
  input  logic [4:0]      timeouts_i,
  input  retry_settings_t retry_i,
  input  loss_settings_t  loss_i,
  input  logic [18:0]     probe_ticks_i,
  input  send_time_t      probed_at_i,
  input  logic            calm_i,
  input  logic            overtaken_i,

  // In cycle 5.
  input  stall_t          stall_i,
  input  logic            overloaded_i,

  output ages_t           ages_o
);
  localparam int unsigned LongestTimeout = 24;  // As an exponent,
  localparam int unsigned TimeoutUnitLog = 3;  // on a unit of 1.024 us.
  localparam int unsigned BackoffLog = 3, OverloadBackoffLog = 1;  // Fractions of the stall so far,
  // up to these multiples of the fast-loss time.
  localparam int unsigned LongestBackoffLog = 7, LongestOverloadBackoffLog = 3;

  send_time_t age_q, probe_lead_q;
  timestamp_t witness_at_q, witness_lead_q;
  logic [LongestTimeout:0] age_units;
  logic [14:0] nearly_calm_q;
  logic [5:0] exponent_q;
  logic [4:0] backoff;
  logic aged_q, witnessed_q, infers, trails, probe_passed;

  function automatic logic backed_off(int unsigned fraction_log, int unsigned longest_log);
    return age_q >= stall_i.ticks >> fraction_log ||
           age_q >= send_time_t'(retry_i.fast_loss_ticks) << longest_log;
  endfunction

  assign age_units = age_q[TimeoutUnitLog+:LongestTimeout+1];
  assign backoff = timeouts_i > 5'(retry_i.linear) ? timeouts_i - 5'(retry_i.linear) : '0;
  assign infers = loss_i.reorder_ticks != '0;
  assign trails = overtaken_i && witnessed_q && age_q[27:15] == '0 && !witness_lead_q[15];
  assign probe_passed = aged_q && stall_i.echo_recent &&
                        probe_lead_q > send_time_t'(loss_i.reorder_ticks) && probe_lead_q <= age_q;

  always_ff @(posedge clk_i) begin
    if (witness_i) begin
      // Of a packet sent twice, nobody knows which copy arrived.
      witnessed_q  <= !attempt_i.queued && attempt_i.tries.resends == '0;
      witness_at_q <= timestamp_t'(attempt_i.sent_at);
    end

    if (cycle_i[4]) begin
      // Less one, so that the rounding of two clock readings never makes a timer early.
      age_q <= time_i + ~attempt_i.sent_at;
      aged_q <= time_i != attempt_i.sent_at;
      witness_lead_q <= witness_at_q - timestamp_t'(attempt_i.sent_at);
      probe_lead_q <= probed_at_i - attempt_i.sent_at;
      exponent_q <= 6'(retry_i.timeout) + 6'(backoff);
      nearly_calm_q <= loss_i.calm_ticks - (loss_i.calm_ticks >> 3);
    end

    if (cycle_i[5]) begin
      ages_o.probe_passed <= probe_passed;
      ages_o.passed <= infers &&
                       (probe_passed || (trails && witness_lead_q[14:0] > loss_i.reorder_ticks));
      // A short packet gains on a full one, so a small lead counts only after a whole round trip.
      ages_o.narrowly_passed <= trails && witness_lead_q[14:0] > loss_i.reorder_ticks >> 2 &&
                                age_q[14:0] >= nearly_calm_q && infers;
      ages_o.probe_due <= infers && aged_q &&
                          age_q >= (calm_i ? send_time_t'(loss_i.calm_ticks)
                                           : send_time_t'(retry_i.fast_loss_ticks));
      ages_o.stall_probe_due <= aged_q && age_q >= send_time_t'(probe_ticks_i);
      ages_o.fast_loss_due <= aged_q && age_q >= send_time_t'(retry_i.fast_loss_ticks);
      // In a stall, a packet's copies come ever further apart. An overload parts them sooner, but
      // only so far, or a QP that was trimmed a few times running would wait long after the others.
      ages_o.backoff_over <=
          !stall_i.stalled ||
          (aged_q && backed_off(BackoffLog, LongestBackoffLog) &&
           (!overloaded_i || backed_off(OverloadBackoffLog, LongestOverloadBackoffLog)));
      ages_o.timed_out <=
          aged_q && (age_units[LongestTimeout] ||
                     (age_units & ({(LongestTimeout + 1){1'b1}} << exponent_q)) != '0);
    end
  end

  logic unused;
  assign unused = ^{
      attempt_i.lost, attempt_i.suspect, attempt_i.probed, attempt_i.lap, attempt_i.tries.timeouts,
      attempt_i.plane, attempt_i.ev, attempt_i.entropy_check, retry_i.exponential,
      loss_i.dynamic_mpr, loss_i.sacks_trims, stall_i.stuck, stall_i.may_probe, stall_i.silent,
      stall_i.echoed, stall_i.has_probed, stall_i.probe_plane
  };

  `MRC_ASSERT_IF(WitnessComesFirst, witness_i, cycle_i == '0)
endmodule

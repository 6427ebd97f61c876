// Chooses what NSCC does with an event: quick adapt, one of the four cases, and whether a batch of
// increases is due.
//
// Times wrap. Each is therefore taken to lie in the past, unless it is a deadline no more than one
// period ahead, so that after an idle spell of any length none holds a QP back for over a period.
module mrc_nscc_rules
  import mrc_wire_pkg::*, mrc_regs_pkg::*, mrc_congestion_pkg::*, mrc_nscc_pkg::*;
(
  input  logic         clk_i,
  input  steps_t       step_i,
  input  cc_event_t    event_i,
  input  timestamp_t   now_i,
  input  cc_profile_t  profile_i,
  input  measures_t    measures_i,
  input  cwnd_t        ceiling_i,    // In step 9.
  input  cwnd_t        in_flight_i,  // In step 10.

  input  rules_state_t stored_i,     // In step 4.
  output rules_state_t state_o,      // To store in step 11.
  output plan_t        plan_o
);
  rules_state_t state_q;
  timestamp_t since_eta_q, since_decrease_q, overdue_q, period_q;
  logic [16:0] longest_period_q;
  logic [16:0] gated_q;  // The period's bytes << qa_gate. The top bit is an overflow.
  logic adapts_q, sit_out_q, period_over_q, measured_q, alarmed_q, fires_q;
  logic sampled_q, marked_q, late_q, penalised_q, no_delay_q;
  logic eta_due_q, batch_full_q, may_decrease_q;
  logic trim, proceeds, increases, period_ends;

  assign trim = event_i.kind == CcTrim;
  assign period_ends = adapts_q && !sit_out_q && period_over_q;
  assign proceeds = sampled_q && !sit_out_q && !fires_q;
  assign increases = proceeds && !marked_q && !penalised_q;

  assign state_o = state_q;
  assign plan_o = '{
    sit_out:      sit_out_q,
    quick_adapt:  fires_q,
    fair:         increases && late_q,
    proportional: increases && !late_q,
    no_delay:     no_delay_q,
    congested:    proceeds && marked_q && late_q,
    decrease:     proceeds && marked_q && late_q && may_decrease_q,
    apply_batch:  proceeds && (eta_due_q || batch_full_q),
    add_eta:      proceeds && eta_due_q
  };

  always_ff @(posedge clk_i) begin
    if (step_i[4]) begin
      state_q <= stored_i;
      if (measures_i.fresh) state_q <= '{eta_time: now_i, decrease_time: now_i, default: '0};
    end

    if (step_i[5]) begin
      state_q.batch_acked  <= add_units(state_q.batch_acked, measures_i.acked);
      state_q.period_acked <= add_units(state_q.period_acked, measures_i.acked);
      state_q.to_sit_out   <= less_or_zero(
          state_q.to_sit_out, event_i.kind == CcAck ? {measures_i.acked, 8'b0} : 24'(event_i.size));
      if (trim) state_q.armed <= 1'b1;

      since_eta_q      <= now_i - state_q.eta_time;
      since_decrease_q <= now_i - state_q.decrease_time;
      overdue_q        <= now_i - state_q.period_end;
      period_q         <= measures_i.base_rtt + profile_i.delays.target_delay;
      longest_period_q <= 17'(profile_i.delays.base_rtt) + 17'(profile_i.delays.target_delay);
    end

    if (step_i[6]) begin : compare
      logic adapts;
      adapts = (measures_i.sampled || trim) && !profile_i.ceiling.disable_qa;
      adapts_q  <= adapts;
      sit_out_q <= adapts && (trim || event_i.marked) && state_q.to_sit_out != '0;
      alarmed_q <= state_q.armed || measures_i.delay > profile_i.periods.qa_threshold;
      period_over_q <= !state_q.period_begun || {1'b0, ~overdue_q} >= longest_period_q;
      // A period that ended four periods ago ran into an idle spell, and did not measure the path.
      measured_q <= state_q.period_begun && 17'(overdue_q[15:2]) < longest_period_q;

      sampled_q <= measures_i.sampled;
      marked_q <= event_i.marked;
      late_q <= measures_i.late;
      penalised_q    <= event_i.penalty != '0;
      no_delay_q     <= measures_i.delay < profile_i.fast.no_delay;
      eta_due_q      <= since_eta_q >= profile_i.periods.adjust_period_threshold;
      batch_full_q   <= state_q.batch_acked > profile_i.batch.adjust_bytes_threshold[23:8];
      may_decrease_q <= since_decrease_q > measures_i.base_rtt &&
                        measures_i.average > {profile_i.delays.target_delay, 8'b0};
    end

    if (step_i[8]) begin : gate
      logic [30:0] gated;
      gated = 31'(state_q.period_acked) << profile_i.ceiling.qa_gate;
      gated_q <= {gated[30:16] != '0, gated[15:0]};
    end

    if (step_i[9]) begin
      fires_q <= period_ends && measured_q && alarmed_q && {gated_q, 8'b0} < 25'(ceiling_i);
    end

    if (step_i[10]) begin
      if (period_ends) begin
        state_q.period_acked <= '0;
        state_q.period_end   <= now_i + period_q;
        state_q.period_begun <= 1'b1;
      end
      if (fires_q) begin
        state_q.armed <= 1'b0;
        state_q.to_sit_out <= in_flight_i;
      end
      if (fires_q || sit_out_q || plan_o.apply_batch) state_q.batch_acked <= '0;
      if (plan_o.add_eta) state_q.eta_time <= now_i;
      if (plan_o.decrease) state_q.decrease_time <= now_i;
    end
  end

  logic unused_inputs;
  assign unused_inputs = ^{
      step_i, event_i.qp, event_i.in_flight, event_i.rcvd_bytes, event_i.rtt, event_i.rtt_valid,
      event_i.full_packet, event_i.restore, profile_i.slope, profile_i.decrease,
      profile_i.proportional, profile_i.constant_increase, profile_i.fair, measures_i.fall,
      measures_i.headroom
  };
endmodule

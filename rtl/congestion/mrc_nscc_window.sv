// Moves a QP's window as NSCC's rules have planned, between one packet and the ceiling.
module mrc_nscc_window import mrc_regs_pkg::*, mrc_congestion_pkg::*, mrc_nscc_pkg::*; (
  input  logic          clk_i,
  input  steps_t        step_i,
  input  cc_event_t     event_i,
  input  cc_profile_t   profile_i,
  input  measures_t     measures_i,
  input  cwnd_t         first_window_i,
  input  plan_t         plan_i,
  input  product_t      product_i,
  input  cwnd_t         ceiling_i,
  input  units_t        period_acked_i,  // In step 10.

  // In step 7. If the last event was of the same QP its state is still here, and perhaps only here.
  input  window_state_t stored_i,
  input  logic          same_qp_i,

  output window_state_t state_o,     // To store in step 17.
  output cwnd_t         previous_o,  // The window before the event. Both hold from step 9.
  output cwnd_t         in_flight_o
);
  window_state_t state_q;
  cwnd_t first_q, reduction_q, limit_q;
  units_t calm_acked_q;
  logic [24:0] slack_q;  // From the window to limit_q. The top bit says that it is already beyond.
  cwnd_t half_used;
  logic penalised_q, trimmed_q, restores_q, hurries_q, upward_q, bounds_q, moves_q;

  assign state_o = state_q;
  // Room that a QP is not using would have it resend into the same full queue. A trim halves it.
  assign half_used = cwnd_t'((25'(state_q.window) + 25'(in_flight_o)) >> 1);

  always_ff @(posedge clk_i) begin
    if (step_i[6]) begin
      first_q <= first_window_i < profile_i.ceiling.max_cwnd ? first_window_i
                                                             : profile_i.ceiling.max_cwnd;
      penalised_q <= event_i.kind == CcAck && event_i.penalty != '0;
    end

    if (step_i[7]) begin
      if (measures_i.fresh) state_q <= '{window: first_q, default: '0};
      else if (!same_qp_i) state_q <= stored_i;
    end

    // ---- What needs no RTT. The floor is put back in step 12 ----

    if (step_i[8]) begin
      previous_o <= state_q.window;
      // Lost packets that wait for the window are counted by the transport, but are not in flight.
      in_flight_o  <= event_i.in_flight > state_q.window ? state_q.window : event_i.in_flight;
      trimmed_q    <= event_i.kind == CcTrim && !plan_i.sit_out;
      calm_acked_q <= add_units(state_q.calm_acked, measures_i.acked);
      restores_q <= event_i.kind == CcAck && event_i.restore && !penalised_q && state_q.saved != '0;
      if (event_i.kind == CcAck) reduction_q <= product_i[35:12];
      else reduction_q <= plan_i.sit_out ? '0 : 24'(event_i.size);
    end

    if (step_i[9]) begin
      state_q.window <= less_or_zero(
          penalised_q ? in_flight_o : trimmed_q ? half_used : state_q.window, reduction_q);
      if (penalised_q && state_q.saved == '0) state_q.saved <= state_q.window;
      if (restores_q) begin
        state_q.window <= state_q.saved;
        state_q.saved <= '0;
      end
    end

    // ---- Quick adapt, and whether to increase fast ----

    if (step_i[10]) begin : choose
      logic calm, fast;
      calm = plan_i.proportional && plan_i.no_delay;
      fast = calm && (state_q.fast || calm_acked_q > state_q.window[23:8]);
      hurries_q <= fast;
      if (plan_i.proportional || plan_i.congested) begin
        state_q.calm_acked <= calm ? calm_acked_q : '0;
        state_q.fast       <= fast;
      end
      if (plan_i.quick_adapt) state_q.window <= {period_acked_i, 8'b0};
    end

    // ---- Three moves by a product. Each finds the distance to its limit in the step before ----

    bounds_q <= step_i[11] || ((step_i[13] || step_i[15]) && plan_i.apply_batch);
    if (step_i[11] || step_i[13] || step_i[15]) begin : find_slack
      logic upward;
      cwnd_t packet;
      upward = !step_i[11] || hurries_q;
      packet = 24'(profile_i.proportional.packet_bytes);
      upward_q <= upward;
      limit_q  <= upward ? ceiling_i : packet;
      slack_q  <= upward ? 25'(ceiling_i) - 25'(state_q.window) : 25'(state_q.window) - 25'(packet);
      moves_q  <= step_i[11] ? hurries_q || plan_i.decrease : step_i[15] || plan_i.add_eta;
    end

    if (bounds_q) begin : move
      cwnd_t amount;
      amount = product_i[35:12];
      if (slack_q[24] || (moves_q && (product_i[39:36] != '0 || amount > slack_q[23:0]))) begin
        state_q.window <= limit_q;
      end else if (moves_q) begin
        state_q.window <= state_q.window + (upward_q ? amount : ~amount) + 24'(!upward_q);
      end
    end

    // ---- The batch ----

    if (step_i[13] && (plan_i.fair || (plan_i.proportional && !hurries_q))) begin : gather
      logic [36:0] sum;
      sum = 37'(state_q.batch) + 37'(product_i[35:0]);
      state_q.batch <= sum[36] || product_i[39:36] != '0 ? '1 : sum[35:0];
    end
    if (step_i[14] && (plan_i.apply_batch || plan_i.quick_adapt || plan_i.sit_out)) begin
      state_q.batch <= '0;
    end
  end

  logic unused_inputs;
  assign unused_inputs = ^{
      step_i, event_i.qp, event_i.rcvd_bytes, event_i.rtt, event_i.rtt_valid, event_i.full_packet,
      event_i.marked, profile_i.slope, profile_i.decrease, profile_i.batch, profile_i.periods,
      profile_i.fast, profile_i.constant_increase, profile_i.fair, profile_i.delays,
      measures_i.sampled, measures_i.base_rtt, measures_i.fall, measures_i.delay, measures_i.late,
      measures_i.headroom, measures_i.average
  };
endmodule

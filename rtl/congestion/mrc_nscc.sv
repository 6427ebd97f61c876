`include "mrc_assert.svh"

// NSCC, the sender's congestion control (OCP MRC 1.0 section 8, Ultra Ethernet 1.0 section 3.6.13).
// It takes an event every 10 cycles, of any QP, and gives that QP's new window 18 cycles later.
// mrc_nscc_pkg has the timetable.
module mrc_nscc
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*;
  import mrc_congestion_pkg::*, mrc_nscc_pkg::*;
#(
  parameter int unsigned Qps = 1024
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  settings_write_t qp_write_i,
  input  settings_write_t profile_write_i,
  input  init_t           init_i,
  input  timestamp_t      time_i,

  input  cc_event_t       event_i,
  input  logic            event_valid_i,
  output logic            event_ready_o,

  output cwnd_write_t     window_o,
  output logic            grew_o,
  input  logic            room_i,  // At most two windows follow its fall.

  output logic            idle_o
);
  localparam int unsigned ProfileWords = $bits(cc_profile_t) / 32;

  // ---- Admission ----

  steps_t step_q;
  logic admit, spaced_q;
  cc_event_t event_q;
  timestamp_t now_q;
  qp_t late_qp_q;  // From step 8, for when the next event has replaced event_q.
  qp_settings_t settings;
  congestion_settings_t congestion_q;

  assign event_ready_o = spaced_q && room_i && !init_i.hold;
  assign admit = event_valid_i && event_ready_o;
  assign idle_o = spaced_q && step_q == '0 && !window_o.valid;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps), .Words(qp_words(QpsCongestionAddr, 1))
  ) u_settings (
    .clk_i, .write_i(qp_write_i), .read_i(admit), .read_index_i(event_i.qp), .entry_o(settings)
  );

  always_ff @(posedge clk_i) begin
    step_q <= {step_q[LastStep-1:2], step_q[1] && settings.congestion.nscc, admit};
    spaced_q <= !admit && step_q[Spacing-2:1] == '0;
    if (admit) begin
      event_q <= event_i;
      now_q <= time_i;
    end
    if (step_q[1]) congestion_q <= settings.congestion;
    if (step_q[7]) late_qp_q <= event_q.qp;
    if (rst_i) step_q <= '0;
  end

  // ---- Profiles ----

  (* ram_style = "registers" *) logic [31:0] profile_words_q[ProfileWords];
  cc_profile_t profile;  // From step 3.

  for (genvar i = 0; i < ProfileWords; i++) begin : gen_profile_word
    (* ram_style = "distributed" *) logic [31:0] memory[16];

    always_ff @(posedge clk_i) begin
      if (step_q[2]) profile_words_q[i] <= memory[congestion_q.profile];
      if (profile_write_i.valid && !profile_write_i.clear && profile_write_i.word == 5'(i)) begin
        memory[profile_write_i.index[3:0]] <= profile_write_i.data;
      end
    end
    assign profile[32*i+:32] = profile_words_q[i];
  end

  // ---- The rules and the window take turns at one table, with a row each for every QP ----

  typedef logic [$bits(rules_state_t)-1:0] row_t;

  row_t row;
  rules_state_t rules_state;
  window_state_t window_state;

  mrc_table #(
    .data_t(row_t), .index_t(logic [$bits(qp_t):0]), .Depth(2 * Qps), .Forward(1'b0)
  ) u_rows (
    .clk_i,
    .write_i(step_q[11] || step_q[17]), .write_index_i({late_qp_q, step_q[17]}),
    .write_data_i(step_q[17] ? row_t'(window_state) : rules_state),
    .read_i(step_q[3] || step_q[6]), .read_index_i({event_q.qp, step_q[6]}), .data_o(row)
  );

  // ---- The algorithm ----

  measures_t measures;
  plan_t plan;
  product_t product;
  cwnd_t ceiling, in_flight, previous;

  mrc_nscc_meter #(.Qps(Qps)) u_meter (
    .clk_i, .init_i, .admit_i(admit), .admitted_qp_i(event_i.qp),
    .step_i(step_q), .event_i(event_q), .profile_i(profile), .measures_o(measures)
  );

  mrc_nscc_rules u_rules (
    .clk_i, .step_i(step_q), .event_i(event_q), .now_i(now_q), .profile_i(profile),
    .measures_i(measures), .ceiling_i(ceiling), .in_flight_i(in_flight),
    .stored_i(row), .state_o(rules_state), .plan_o(plan)
  );

  mrc_nscc_products u_products (
    .clk_i, .rst_i, .step_i(step_q), .event_i(event_q), .profile_i(profile), .measures_i(measures),
    .window_i(window_state.window), .batch_i(window_state.batch),
    .product_o(product), .ceiling_o(ceiling)
  );

  mrc_nscc_window u_window (
    .clk_i, .step_i(step_q), .event_i(event_q), .profile_i(profile), .measures_i(measures),
    .first_window_i(congestion_q.window[23:0]), .plan_i(plan), .product_i(product),
    .ceiling_i(ceiling), .period_acked_i(rules_state.period_acked),
    .stored_i(window_state_t'(row)), .same_qp_i(late_qp_q == event_q.qp),
    .state_o(window_state), .previous_o(previous), .in_flight_o(in_flight)
  );

  always_ff @(posedge clk_i) begin
    window_o.valid <= step_q[LastStep] && !rst_i;
    if (step_q[LastStep]) begin
      window_o.qp <= late_qp_q;
      window_o.bytes <= window_state.window;
      grew_o <= window_state.window > previous;
    end
  end

  `MRC_ASSERT_IF(dry_before_init, init_i.send, step_q == '0 && !window_o.valid)

  logic unused_bits;
  assign unused_bits = ^{
      settings.health, settings.loss, settings.segment, settings.container, settings.peer_address,
      settings.usid_groups, settings.entropy, settings.paths, settings.terms, settings.peer_qp,
      settings.local_qp, settings.feedback, settings.stash, settings.receive_owner,
      settings.receive_window, settings.retry, settings.send_owner, settings.send_ring_high,
      settings.send_ring_low, settings.send_queue, settings.send_limits, settings.send_window,
      congestion_q.nscc, profile_write_i.index
  };
endmodule

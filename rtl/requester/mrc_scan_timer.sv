`include "mrc_assert.svh"

// Says when to look at the timers of the QPs that have packets outstanding, and which they are.
//
// A round of scans visits them all. Rounds come every scan_ticks_i while packets move. In silence
// they thin out, to a sixteenth of the time that it has lasted, so that a long back-off costs few
// cycles and is late by at most that. A round offers one QP a cycle, and the next deadline is known
// three cycles after it starts.
//
// A round of many QPs takes too long for their timers. So mrc_overdue_finder then picks out those
// that may be due, and they take every other scan. The round is left with the work that can wait:
// long timers, reopening the overload window, and probing degraded paths.
module mrc_scan_timer import mrc_lane_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*; #(
  parameter int unsigned Qps          = 1024,
  parameter bit          FindsOverdue = 1'b1
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  settings_write_t qp_write_i,
  input  logic [31:0]     time_i,
  input  logic [15:0]     scan_ticks_i,
  input  logic            activity_i,
  input  sent_write_t     sent_i,
  input  acked_write_t    acked_i,

  input  qp_t             watch_qp_i,
  input  logic            watch_i,
  output logic            watch_room_o,
  input  qp_t             keep_qp_i,
  input  logic            keep_i,  // The QP just scanned still has something outstanding.

  output qp_t             qp_o,
  output logic            qp_valid_o,
  input  logic            qp_ready_i,

  output logic [31:0]     deadline_o,
  output logic            deadline_valid_o,
  output logic            armed_o,  // Some QP has packets outstanding.
  output logic            idle_o
);
  localparam int unsigned SilenceFractionLog = 4;
  localparam int unsigned FewQps = 16;  // A round of these takes no longer than a sweep.

  logic [$clog2(Qps):0] watched, left_q;
  logic head_valid, settled, in_round, round_goes, overdue_valid, takes_overdue, finder_idle;
  qp_t watch_qps[1], head, overdue;

  assign watch_qps[0] = watch_qp_i;

  mrc_work_queue #(.Entries(Qps)) u_watched (
    .clk_i, .rst_i, .clear_i(qp_write_i),
    .wake_index_i(watch_qps), .wake_i(watch_i), .wake_room_o(watch_room_o),
    .again_index_i(keep_qp_i), .again_i(keep_i),
    .index_o(head), .valid_o(head_valid), .ready_i(round_goes),
    .count_o(watched), .settled_o(settled)
  );

  assign in_round = head_valid && left_q != '0;
  assign round_goes = in_round && !takes_overdue && qp_ready_i;
  assign qp_o = takes_overdue ? overdue : head;
  assign qp_valid_o = in_round || overdue_valid;

  if (FindsOverdue) begin : gen_finder
    logic rounds_turn_q;

    // A sweep starts only in a round, so it never wakes an idle NIC.
    mrc_overdue_finder #(.Qps(Qps)) u_finder (
      .clk_i, .rst_i, .qp_write_i, .time_i, .enable_i(left_q != '0 && 32'(watched) > FewQps),
      .sent_i, .acked_i, .qp_o(overdue), .qp_valid_o(overdue_valid),
      .qp_ready_i(qp_ready_i && takes_overdue), .idle_o(finder_idle)
    );

    assign takes_overdue = overdue_valid && !(in_round && rounds_turn_q);

    always_ff @(posedge clk_i) begin
      if (qp_valid_o && qp_ready_i) rounds_turn_q <= takes_overdue;
      if (rst_i) rounds_turn_q <= 1'b0;
    end
  end else begin : gen_no_finder
    assign overdue = '0;
    assign overdue_valid = 1'b0;
    assign takes_overdue = 1'b0;
    assign finder_idle = 1'b1;

    logic unused_states;
    assign unused_states = ^{sent_i, acked_i};
  end

  logic [31:0] active_at_q;
  logic [23:0] interval_q, silence_q;
  logic due_q, thinned_q, armed_q;
  logic [2:0] planning_q;  // The steps of working out the next deadline.
  logic start;

  assign start = due_q && left_q == '0 && planning_q == '0;

  always_ff @(posedge clk_i) begin
    due_q <= armed_q && watched != '0 && planning_q == '0 && !start &&
             signed'(time_i - deadline_o) >= 0;
    if (round_goes) left_q <= left_q - 1'b1;
    if (start) left_q <= watched;

    if (activity_i) active_at_q <= time_i;
    planning_q <= {planning_q[1:0], start || (activity_i && thinned_q) || (watch_i && !armed_q)};
    if (planning_q[0]) silence_q <= 24'((time_i - active_at_q) >> SilenceFractionLog);
    if (planning_q[1]) begin
      thinned_q  <= silence_q > 24'(scan_ticks_i);
      interval_q <= silence_q > 24'(scan_ticks_i) ? silence_q : 24'(scan_ticks_i);
    end
    if (planning_q[2]) deadline_o <= time_i + 32'(interval_q);

    // Left armed with nothing to watch, the deadline would in time wrap round into the future.
    if (watched == '0 && settled && qp_ready_i) armed_q <= 1'b0;
    if (watch_i || keep_i) armed_q <= 1'b1;
    if (rst_i) begin
      due_q <= '0;
      left_q <= '0;
      planning_q <= '0;
      thinned_q <= '0;
      armed_q <= '0;
    end
  end

  assign armed_o = armed_q;
  assign deadline_valid_o = watched != '0;
  assign idle_o = settled && !due_q && left_q == '0 && planning_q == '0 && finder_idle;

  `MRC_ASSERT(ScansOnlyWhatIsWatched, left_q <= watched)
endmodule

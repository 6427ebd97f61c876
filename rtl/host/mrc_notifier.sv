// Follows completions into memory. Then, and no sooner, it fires an armed CQ and passes on the
// events for firmware. One a cycle. Without BackToBack, one in three cycles for a single CQ.
module mrc_notifier import mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*; #(
  parameter int unsigned Qps        = 1024,
  parameter int unsigned Cqs        = 1024,
  parameter int unsigned InFlight   = 128,
  parameter bit          BackToBack = 1'b1
) (
  input  logic              clk_i,
  input  logic              rst_i,
  input  settings_write_t   clear_i,
  input  init_t             init_i,

  input  written_t          written_i,
  input  logic              written_valid_i,
  output logic              written_room_o,

  input  logic [1:0]        bresp_i,
  input  logic              bvalid_i,
  output logic              bready_o,

  input  cq_doorbell_t      arm_i,
  input  logic              arm_valid_i,
  output logic              arm_room_o,

  output cq_t               fired_o,
  output logic              fired_valid_o,
  input  logic              fired_taken_i,
  output event_rings_mask_t landed_o,  // An event is in that ring.
  output hardware_event_t   event_o,
  input  logic              event_taken_i,

  output logic              ended_o,
  output logic              ended_epoch_o,
  output logic              idle_o
);
  typedef struct packed {
    cq_index_t landed;
    cq_index_t urgent_end;  // One past the latest solicited or failed completion.
    cq_index_t seen;
    logic      armed;
    logic      solicited_only;
    logic      broken;
  } state_t;

  typedef struct packed {hardware_event_kind_e kind; qp_t index;} event_t;

  written_t written, s1_q, s2_q;
  cq_doorbell_t arm, arm_q;
  logic written_valid, arm_valid, no_writes, no_arms, fired_room, event_room;
  logic look, ready, arming_q, same_cq_q, failed_q, newly_broken_q;
  logic [2:1] valid_q;
  cq_t cq;

  mrc_credit_fifo #(.data_t(written_t), .Depth(InFlight), .Slack(1)) u_in_flight (
    .clk_i, .rst_i, .in_i(written_i), .push_i(written_valid_i), .room_o(written_room_o),
    .out_o(written), .out_valid_o(written_valid),
    .out_ready_i(ready && !arm_valid && (bvalid_i || !written.posted)), .empty_o(no_writes)
  );

  mrc_credit_fifo #(.data_t(cq_doorbell_t), .Depth(16), .Slack(8)) u_arms (
    .clk_i, .rst_i, .in_i(arm_i), .push_i(arm_valid_i), .room_o(arm_room_o),
    .out_o(arm), .out_valid_o(arm_valid), .out_ready_i(ready), .empty_o(no_arms)
  );

  assign cq = arm_valid ? arm.cq : written.cq;
  assign look = arm_valid || (written_valid && (bvalid_i || !written.posted));
  assign ready = fired_room && event_room && !init_i.hold &&
                 (BackToBack || !((valid_q[1] && s1_q.cq == cq) || (valid_q[2] && s2_q.cq == cq)));
  assign bready_o = ready && !arm_valid && written_valid && written.posted;

  state_t stored, state, state_q, next;
  logic fires, lands;

  mrc_table #(.data_t(state_t), .index_t(cq_t), .Depth(Cqs), .Forward(BackToBack)) u_state (
    .clk_i, .write_i(init_i.cq || valid_q[2]), .write_index_i(init_i.cq ? init_i.index : s2_q.cq),
    .write_data_i(next), .read_i(look), .read_index_i(cq), .data_o(stored)
  );

  assign state = BackToBack && same_cq_q ? next : stored;
  assign lands = !arming_q && s1_q.posted && s1_q.ring == '0;
  assign fires = valid_q[2] && s2_q.ring == '0 && state_q.armed &&
                 1'((state_q.seen -
                     (state_q.solicited_only ? state_q.urgent_end : state_q.landed)) >> 23);

  always_comb begin
    next = state_q;
    next.armed = state_q.armed && !fires;
    if (init_i.cq) next = '0;
  end

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[1], look && ready};
    if (look) begin
      s1_q <= written;
      arm_q <= arm;
      arming_q <= arm_valid;
      failed_q <= bresp_i[1];
      same_cq_q <= valid_q[1] && s1_q.cq == cq;
      s1_q.cq <= cq;
      if (arm_valid) s1_q.ring <= '0;
    end

    ended_o <= valid_q[1] && !arming_q;
    if (valid_q[1]) begin
      s2_q <= s1_q;
      state_q <= state;
      newly_broken_q <= lands && failed_q && !state.broken;
      if (arming_q) begin
        state_q.armed <= 1'b1;
        state_q.seen <= arm_q.index;
        state_q.solicited_only <= arm_q.solicited_only;
      end
      if (lands) begin
        state_q.landed <= state.landed + 1'b1;
        if (s1_q.urgent) state_q.urgent_end <= state.landed + 1'b1;
        if (failed_q) state_q.broken <= 1'b1;
      end
    end
    if (rst_i) begin
      valid_q <= '0;
      ended_o <= '0;
    end
  end

  assign ended_epoch_o = s2_q.epoch;
  assign landed_o = ended_o ? s2_q.ring : '0;

  qp_t fired_cqs[1];
  logic settled;
  logic [$clog2(Cqs):0] fired_count;

  assign fired_cqs[0] = s2_q.cq;

  mrc_work_queue #(.Entries(Cqs)) u_fired (
    .clk_i, .rst_i, .clear_i, .wake_index_i(fired_cqs), .wake_i(fires), .wake_room_o(fired_room),
    .again_index_i('0), .again_i(1'b0),
    .index_o(fired_o), .valid_o(fired_valid_o), .ready_i(fired_taken_i),
    .count_o(fired_count), .settled_o(settled)
  );

  // A QP's own event can give way to its CQ's, as firmware then stops every QP of that CQ.
  event_t raised, oldest;
  logic event_valid, no_events;

  always_comb begin
    raised = '{kind: s2_q.alert_kind, index: s2_q.qp};
    if (s2_q.overrun) raised = '{kind: HardwareEventKindCqOverrun, index: s2_q.cq};
    if (newly_broken_q) raised = '{kind: HardwareEventKindCqBusError, index: s2_q.cq};
  end

  // Room for both halves of every QP and for every CQ, so that it never holds up a fence.
  mrc_credit_fifo #(.data_t(event_t), .Depth(2 ** $clog2(2 * Qps + Cqs + 8)), .Slack(4)) u_events (
    .clk_i, .rst_i, .in_i(raised),
    .push_i(ended_o && (s2_q.alert || s2_q.overrun || newly_broken_q)), .room_o(event_room),
    .out_o(oldest), .out_valid_o(event_valid), .out_ready_i(event_taken_i), .empty_o(no_events)
  );

  assign event_o = '{valid: event_valid, kind: oldest.kind, index: oldest.index, default: '0};
  assign idle_o = no_writes && no_arms && valid_q == '0 && settled;

  logic unused;
  assign unused = ^{
      init_i.send, init_i.receive, init_i.step, init_i.send_psn, init_i.send_numbers,
      init_i.receive_psn, init_i.receive_numbers, init_i.receive_window, bresp_i[0], arm_q.cq,
      s2_q.posted, s2_q.urgent, fired_count, no_events
  };
endmodule

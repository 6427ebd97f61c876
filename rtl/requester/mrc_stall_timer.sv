`include "mrc_assert.svh"

// Times, for each QP, its stall and its silence. A stall lasts while the cumulative PSN stands
// still, and recovery backs off in proportion to it. A silence lasts while nothing answers, and
// ends the QP. Both count only while work is outstanding, and from the step of mrc_recovery that
// first sees it.
//
// It keeps pace with the steps of mrc_recovery, and writes its state in each one's seventh cycle.
module mrc_stall_timer
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
#(
  parameter int unsigned Qps = 1024
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  settings_write_t option_write_i,
  input  init_t           init_i,
  input  logic [31:0]     time_i,

  // The cycles of recovery's step. These inputs hold from cycle 2.
  input  logic [6:1]      cycle_i,
  input  qp_t             qp_i,  // From cycle 1.
  input  psn_t            unacked_psn_i,
  input  logic [7:0]      answers_i,
  input  send_time_t      probed_at_i,
  input  logic [18:0]     fast_loss_ticks_i,
  input  logic [18:0]     probe_ticks_i,  // From cycle 3. Probes are at least half of this apart.

  // From cycle 5.
  output stall_t          stall_o,

  // What the step finds, in cycle 6.
  input  logic            outstanding_i,
  input  logic            ends_silence_i,
  input  logic            weighs_probes_i,  // The step is at the oldest packet.
  // It is, and an answer to a probe still shows that the peer can be reached.
  input  logic            trusts_probes_i,
  input  logic            probes_i,
  input  plane_t          probe_plane_i
);
  typedef logic [32:0] long_time_t;  // In units of 1.024 us, and twice the longest silence.

  typedef struct packed {
    logic        busy;
    logic [12:0] unacked_psn;  // These three show what has changed since the last step.
    logic [7:0]  answers;
    logic [7:0]  probed_at;
    send_time_t  advanced_at;
    send_time_t  asked_at;
    long_time_t  heard_at;
    logic        echo_recent;
    logic        asked;
    plane_t      probe_plane;
  } state_t;

  state_t stored, state_q, next;
  qp_options_t options;

  mrc_settings_table #(
    .entry_t(qp_options_t), .Depth(Qps), .Words(option_word(QpOptionsGiveUpAddr))
  ) u_options (
    .clk_i, .write_i(option_write_i), .read_i(cycle_i[1]), .read_index_i(qp_i), .entry_o(options)
  );

  logic [31:0] give_up_q;
  logic [4:0] laps_q;  // Of time_i, counting halves. A QP with work outstanding has a step in each.
  long_time_t now_q, silence_q;
  send_time_t ticks_q, since_asked_q;
  logic advanced_q, answered_q, echoed_q;
  logic writes_q, outstanding_q, heard_q, weighed_q, probed_q;

  always_comb begin
    next = state_q;
    next.busy = outstanding_q && !init_i.send;
    next.unacked_psn = 13'(unacked_psn_i);
    next.answers = answers_i;
    if (weighed_q || advanced_q) next.probed_at = 8'(probed_at_i);
    if (advanced_q) next.advanced_at = ticks_q;
    if (advanced_q || probed_q) begin
      next.asked_at = ticks_q;
      next.asked = probed_q;
      next.probe_plane = probe_plane_i;
    end
    if (heard_q) next.heard_at = now_q;
    next.echo_recent = stall_o.echo_recent;
  end

  // It is written in cycle 7, before recovery's next step can change an input.
  mrc_table #(.data_t(state_t), .index_t(qp_t), .Depth(Qps), .Forward(1'b0)) u_state (
    .clk_i, .write_i(writes_q || init_i.send), .write_index_i(init_i.send ? init_i.index : qp_i),
    .write_data_i(next), .read_i(cycle_i[1]), .read_index_i(qp_i), .data_o(stored)
  );

  always_ff @(posedge clk_i) begin
    if (cycle_i[1]) begin : read_clock
      logic [4:0] laps;
      laps = laps_q + 5'(laps_q[0] != time_i[31]);
      laps_q  <= laps;
      now_q   <= {laps, time_i[30:3]};
      ticks_q <= send_time_t'(time_i);
    end

    if (cycle_i[2]) begin
      state_q <= stored;
      give_up_q <= options.give_up;
      advanced_q <= !stored.busy || stored.unacked_psn != 13'(unacked_psn_i);
      answered_q <= !stored.busy || stored.answers != answers_i;
      state_q.echo_recent <= stored.busy && stored.echo_recent &&
                             2'(ticks_q[27:26] - probed_at_i[27:26]) != 2'd2;
      echoed_q   <= stored.probed_at != 8'(probed_at_i);
    end

    if (cycle_i[3]) begin
      stall_o.ticks <= ticks_q - state_q.advanced_at;
      since_asked_q <= ticks_q - state_q.asked_at;
      silence_q     <= now_q - state_q.heard_at;
    end

    if (cycle_i[4]) begin
      stall_o.stalled <= !advanced_q && stall_o.ticks >= send_time_t'(fast_loss_ticks_i[18:1]);
      stall_o.stuck   <= !advanced_q && stall_o.ticks >= send_time_t'({fast_loss_ticks_i, 2'b0});
      stall_o.may_probe <= !advanced_q && since_asked_q >= send_time_t'(probe_ticks_i[18:1]) &&
                           (since_asked_q >= stall_o.ticks >> 2 ||
                            (give_up_q != '0 && 30'(since_asked_q) >= give_up_q[31:2]));
      stall_o.silent      <= !answered_q && give_up_q != '0 && silence_q > long_time_t'(give_up_q);
      stall_o.echoed      <= echoed_q;
      stall_o.echo_recent <= echoed_q || state_q.echo_recent;
      stall_o.has_probed  <= !advanced_q && state_q.asked;
      stall_o.probe_plane <= state_q.probe_plane;
    end

    writes_q <= cycle_i[6];
    if (cycle_i[6]) begin
      outstanding_q <= outstanding_i;
      heard_q       <= answered_q || ends_silence_i || (echoed_q && trusts_probes_i);
      weighed_q     <= weighs_probes_i;
      probed_q      <= probes_i;
    end
    if (rst_i) begin
      laps_q <= '0;
      writes_q <= '0;
    end
  end

  logic unused;
  assign unused = ^{
      init_i.hold, init_i.receive, init_i.cq, init_i.step, init_i.send_psn, init_i.send_numbers,
      init_i.receive_psn, init_i.receive_numbers, init_i.receive_window, cycle_i[5], options.marks,
      unacked_psn_i[23:13], probed_at_i[25:8], probe_ticks_i[0]
  };

  `MRC_ASSERT_IF(InitFindsItEmpty, init_i.send, !writes_q)
  `MRC_ASSERT_IF(StepsAreSevenCyclesApart, cycle_i[1], cycle_i[6:2] == '0 && !writes_q)
endmodule

`include "proof.svh"

// Watches one slot of a 128-packet window, chosen freely, lap after lap from any first PSN.
// `awaited` is the PSN that the slot now stands for. Other QPs share the pipeline and do as they
// like.
module reorder_buffer_proof
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_responder_pkg::*;
(
  input logic         clk_i,
  input commit_t      commit_i,
  input doorbell_t    doorbell_i,
  input stash_write_t stash_i,
  input logic         commit_valid_i, room_i
);
  localparam int unsigned Qps = 32, LoadSteps = 5;

  `RESET_FIRST
  `ANY_CONSTANT(psn_t, first_psn)
  `ANY_CONSTANT(logic [6:0], slot)

  logic [2:0] step_q;
  logic running, ready, outcome_valid, arrival_valid;
  init_t init;
  bitmap_write_t window_init;
  progress_write_t progress;
  outcome_t outcome;

  assign running = step_q > LoadSteps;
  always_comb begin
    init = '{hold: !running, receive: !rst_i && step_q < 4, step: 7'(step_q), default: '0};
    {init.receive_psn, init.receive_window.enable} = {first_psn, 1'b1};
  end

  mrc_window_init u_window_init (.clk_i, .init_i(init), .write_o(window_init));

  mrc_reorder_buffer #(.Qps(Qps), .WindowSlots(128 * Qps), .StashEntries(32)) dut (
    .clk_i, .rst_i, .qp_write_i('0), .init_i(init), .window_init_i(window_init), .epoch_i(1'b0),
    .doorbell_i, .stash_i, .commit_i, .commit_plane_i('0), .commit_valid_i, .commit_ready_o(ready),
    .recorded_i('0), .take_o(), .take_qp_o(), .tally_i('0), .cause_i('0), .again_o(),
    .committed_o(), .progress_o(progress), .arrival_o(), .arrival_valid_o(), .wake_ack_o(),
    .ack_can_wait_o(),
    .outcome_o(outcome), .outcome_valid_o(outcome_valid), .room_i, .idle_o()
  );

  progress_t now_q;  // As last reported.
  psn_t awaited, moved;
  logic [6:0] ahead;
  logic [3:1] recording_q;
  logic arrived_q, immediate_q, arrives, reports, passes, delivers, fails, recorded;

  assign ahead = slot - now_q.psn[6:0];
  assign awaited = now_q.psn + psn_t'(ahead);
  assign arrives = commit_valid_i && ready && commit_i.qp == '0 && commit_i.kind == CommitData &&
                   commit_i.psn[6:0] == slot && now_q.failure == NakNone;
  assign reports = running && progress.valid && progress.qp == '0;
  assign moved = progress.state.psn - now_q.psn;
  assign passes = reports && moved[6:0] > ahead;
  assign delivers = outcome_valid && outcome.qp == '0 && outcome.write;
  assign fails = progress.state.failure != NakNone;
  assign recorded = arrived_q && recording_q == '0;

  always_ff @(posedge clk_i) begin
    if (!running) step_q <= step_q + 1'b1;
    if (progress.valid && progress.qp == '0) now_q <= progress.state;
    recording_q <= {recording_q[2:1], arrives};
    if (passes) arrived_q <= 1'b0;
    if (arrives) {arrived_q, immediate_q} <= {1'b1, commit_i.immediate && commit_i.ends_message};
    if (rst_i) {step_q, recording_q, arrived_q} <= '0;
  end

  // What the acceptor sees to: a PSN is committed once, and inside the window.
  `ASSUME(commit_i.qp < Qps && (!arrives || (!arrived_q && commit_i.psn == awaited)))
  // What firmware sees to: each QP has a window of its own, and ours is running.
  `ASSUME(!dut.valid_q[1] || (dut.span == span_t'{base: dut.job1_q.commit.qp, size_log: '0} &&
                              (dut.job1_q.commit.qp != '0 ||
                               dut.settings.receive_window[1:0] == 2'b01)))

  `CLAIM(NeverMovesBack, reports, moved <= psn_t'(32))
  `CLAIM(PassesOnlyWhatArrived, passes, recorded)
  `CLAIM(DeliversEachImmediateInTurn, passes && immediate_q, ahead == '0 && (delivers || fails))
  `CLAIM(DeliversNothingElse, delivers, reports && moved != '0 && (ahead != '0 || immediate_q))
  `CLAIM(NumbersDeliveries, reports && !fails,
         progress.state.rqmsn == now_q.rqmsn + delivers &&
         (!delivers || outcome.index == now_q.rqmsn))
  `CLAIM(StopsAtAFailure, now_q.failure != NakNone, !reports)

  logic [5:0] steps;  // That are ours.
  logic [1:0] own_step;  // Of the load.
  logic [2:0][31:0] word;

  assign steps = {dut.again_valid_q && dut.again_q.commit.qp == '0,
                  dut.valid_q[5] && dut.s5_q.job.commit.qp == '0,
                  dut.valid_q[4] && dut.s4_q.job.commit.qp == '0,
                  dut.valid_q[3] && dut.s3_q.job.commit.qp == '0,
                  dut.valid_q[2] && dut.s2_q.job.commit.qp == '0,
                  dut.valid_q[1] && dut.job1_q.commit.qp == '0};
  assign own_step = slot[6:5] - first_psn[6:5];
  assign word = dut.u_words.gen_deep.u_ram.memory[slot[6:5]];

  `LEMMA(OneStepAtATime, 1'b1, (steps & (steps - 1'b1)) == '0)
  `LEMMA(QuietWhileLoading, !running, dut.valid_q == '0 && !dut.again_valid_q && !arrived_q &&
                                      recording_q == '0 && (step_q == '0 || now_q.psn == first_psn))
  `LEMMA(KnownQps, 1'b1, (!dut.again_valid_q || dut.again_q.commit.qp < Qps) &&
         (!dut.valid_q[1] || dut.job1_q.commit.qp < Qps) &&
         (!dut.valid_q[2] || dut.s2_q.job.commit.qp < Qps) &&
         (!dut.valid_q[3] || dut.s3_q.job.commit.qp < Qps) &&
         (!dut.valid_q[4] || dut.s4_q.job.commit.qp < Qps) &&
         (!dut.valid_q[5] || dut.s5_q.job.commit.qp < Qps))
  `LEMMA(TableHoldsProgress, step_q != '0, dut.u_state.gen_deep.u_ram.memory[0].progress == now_q)
  `LEMMA(BitmapHoldsArrival, step_q > 3'(own_step) + 3'd1,
         (word[2][slot[4:0]] == awaited[7]) == recorded &&
         (!recorded || (word[1][slot[4:0]] && word[0][slot[4:0]]) == immediate_q))

  `COVER(DeliversAcrossThePsnWrap, passes && delivers && progress.state.psn < now_q.psn)
  `COVER(PassesWhatCameEarly, passes && ahead != '0)
endmodule

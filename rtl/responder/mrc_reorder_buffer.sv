`include "mrc_assert.svh"

// Puts order back into packets that are already in memory. It holds arrival state and immediates,
// never payload: it records each PSN, moves the cumulative PSN over the unbroken run, counts the
// messages that this finishes, delivers their immediates, and stops the QP at a faulty PSN.
//
// A step takes six cycles and covers at most one word of the bitmap and one immediate; a longer run
// goes round again. Steps of different QPs follow each other every cycle. The progress and any
// outcome come five cycles after a step starts, and the arrival six.
//
// Behind a recorder, a commit of data only names a QP. Its step starts at the head of the window
// and takes the QP's tally, and such a commit merges with a step that is under way.
module mrc_reorder_buffer
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_responder_pkg::*;
#(
  parameter int unsigned Qps          = 1024,
  parameter int unsigned WindowSlots  = 131072,
  parameter int unsigned StashEntries = 32768,
  parameter bit          SteersReplies = 1'b1,
  parameter bit          Recorder     = 1'b0
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  settings_write_t qp_write_i,
  input  init_t           init_i,
  input  bitmap_write_t   window_init_i,
  input  logic            epoch_i,

  input  doorbell_t       doorbell_i,
  input  stash_write_t    stash_i,

  input  commit_t         commit_i,
  input  plane_t          commit_plane_i,
  input  logic            commit_valid_i,
  output logic            commit_ready_o,

  input  arrivals_write_t recorded_i,  // These six are only used behind a recorder.
  output logic            take_o,
  output qp_t             take_qp_o,
  input  tally_t          tally_i,
  input  cause_t          cause_i,
  output logic            again_o,  // progress_o.qp needs another step.

  output bitmap_write_t   committed_o,
  output progress_write_t progress_o,
  output arrival_t        arrival_o,
  output logic            arrival_valid_o,

  output logic            wake_ack_o,  // For progress_o.qp.
  output logic            ack_can_wait_o,  // It only answers an `ar`, and finishes no message.
  output outcome_t        outcome_o,
  output logic            outcome_valid_o,
  input  logic            room_i,  // For the wake and the outcome.

  output logic            idle_o
);
  typedef struct packed {
    progress_t     progress;
    packet_count_t ooo_count;
    nak_e          fault;  // Becomes the failure when the cumulative PSN reaches it.
    psn_t          fault_psn;
  } state_t;

  // What goes round.
  typedef struct packed {
    commit_t commit;
    plane_t  plane;
    logic    resumed;
    logic    answers;  // It draws a look from the SACK generator.
    logic    moved;
    logic    passed_ar;
    logic    owes_ack;
  } task_t;

  // What one step knows.
  typedef struct packed {
    task_t      job;
    state_t     state;
    span_t      span;
    cq_t        cq;
    bit_index_t cursor;
    tally_t     tally;
    logic       frozen;  // It only goes round, as its results would have nowhere to go.
    logic       live, flushes, has_receive, at_head, behind, at_fault, lowest_fault;
  } step_t;

  task_t again_q, admitted, job0, job1_q;
  step_t s2_q, s3_q, s4_q, s5_q;
  plane_mask_t reply_planes_q;
  logic [5:1] valid_q;
  logic [5:1] same_qp;
  logic [5:2] stale_q;  // More has been recorded than the step has seen.
  logic again_valid_q, frozen, frozen_q, look, in_use, starts, merges;

  function automatic logic tallied(commit_e kind);
    return Recorder && kind == CommitData;
  endfunction

  // ---- Stage 0: admit ----

  assign frozen = !room_i || init_i.hold;
  assign same_qp = valid_q & {s5_q.job.commit.qp == commit_i.qp, s4_q.job.commit.qp == commit_i.qp,
                              s3_q.job.commit.qp == commit_i.qp, s2_q.job.commit.qp == commit_i.qp,
                              job1_q.commit.qp == commit_i.qp};
  assign in_use = same_qp != '0;
  assign starts = !frozen && !again_valid_q && !in_use;
  assign merges = commit_valid_i && tallied(commit_i.kind);
  assign commit_ready_o = starts || (merges && in_use);
  assign look = again_valid_q || commit_valid_i;
  assign admitted = '{commit: commit_i, plane: commit_plane_i, resumed: 1'b0, answers: 1'b0,
                      moved: 1'b0, passed_ar: 1'b0, owes_ack: 1'b0};
  assign job0 = again_valid_q ? again_q : admitted;

  qp_settings_t settings;
  state_t state, next;
  msn_t posted, earliest_rqmsn, peer_rqmsn;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps), .Enables(qp_words(QpsReceiveWindowAddr, 1)),
    .Words(qp_words(QpsReceiveOwnerAddr, 1) | qp_words(QpsStashAddr, 1))
  ) u_settings (
    .clk_i, .write_i(qp_write_i), .read_i(look), .read_index_i(job0.commit.qp), .entry_o(settings)
  );

  mrc_table #(.data_t(state_t), .index_t(qp_t), .Depth(Qps), .Forward(1'b0)) u_state (
    .clk_i, .write_i(progress_o.valid), .write_index_i(progress_o.qp), .write_data_i(next),
    .read_i(look), .read_index_i(job0.commit.qp), .data_o(state)
  );

  mrc_table #(.data_t(msn_t), .index_t(qp_t), .Depth(Qps)) u_posted (
    .clk_i, .write_i(doorbell_i.valid && doorbell_i.write), .write_index_i(doorbell_i.qp),
    .write_data_i(doorbell_i.posted), .read_i(look), .read_index_i(job0.commit.qp), .data_o(posted)
  );

  mrc_table #(.data_t(msn_t), .index_t(qp_t), .Depth(Qps)) u_earliest (
    .clk_i, .write_i(stash_i.valid && stash_i.earliest), .write_index_i(stash_i.qp),
    .write_data_i(stash_i.rqmsn), .read_i(look), .read_index_i(job0.commit.qp),
    .data_o(earliest_rqmsn)
  );

  // ---- Stage 1: read the bitmap at the packet or, going round, at the head of the window ----

  span_t span;
  psn_t cursor, cursor_q, cursor3_q;
  word_index_t word_index, word_index_q, word_index3_q;
  arrivals_t word, recorded, word3_q, new_word;
  immediate_t stashed3, stashed4_q, stashed5_q;
  logic live, from_head;

  assign span = '{base: settings.receive_window.base, size_log: settings.receive_window.size_log};
  assign live = !frozen_q && settings.receive_window.enable && state.progress.failure == NakNone;
  assign from_head = Recorder ? tallied(job1_q.commit.kind) : job1_q.resumed;
  assign take_o = valid_q[1] && live && tallied(job1_q.commit.kind);
  assign take_qp_o = job1_q.commit.qp;
  assign cursor = from_head ? state.progress.psn : job1_q.commit.psn;
  assign word_index = span_word(span, window_index_t'(cursor));
  // Everything before the head of the window has been accepted, so a first immediate there is the
  // earliest.
  assign peer_rqmsn = state.progress.anchored ? state.progress.peer_rqmsn : earliest_rqmsn;
  assign new_word = Recorder ? recorded_i.word
                             : {committed_o.word, word3_q.ends_message, word3_q.flagged};

  mrc_table #(
    .data_t(arrivals_t), .index_t(word_index_t), .Depth(WindowSlots / 32), .Forward(Recorder)
  ) u_words (
    .clk_i, .write_i(committed_o.valid), .write_index_i(committed_o.index),
    .write_data_i(new_word),
    .read_i(valid_q[1]), .read_index_i(word_index), .data_o(word)
  );

  mrc_large_table #(.data_t(immediate_t), .index_t(stash_index_t), .Depth(StashEntries)) u_stash (
    .clk_i, .write_i(stash_i.valid), .write_index_i(stash_i.index), .write_data_i(stash_i.entry),
    .read_i(valid_q[1]),
    .read_index_i(stash_index(settings.stash.base, settings.stash.size_log,
                              stash_index_t'(peer_rqmsn))),
    .data_o(stashed3)
  );

  // ---- Stage 2: record the packet ----

  logic records, flags, records3_q, lap_q, takes;
  bitmap_word_t own_bit;

  assign takes = s2_q.live && tallied(s2_q.job.commit.kind);
  assign records = !Recorder && s2_q.live && !s2_q.job.resumed &&
                   s2_q.job.commit.kind == CommitData;
  assign flags = s2_q.job.commit.ends_message ? s2_q.job.commit.immediate : s2_q.job.commit.ar;
  assign own_bit = bitmap_word_t'(records) << s2_q.cursor;
  assign recorded = '{
      committed: word.committed ^ own_bit,
      ends_message: s2_q.job.commit.ends_message ? word.ends_message | own_bit
                                                 : word.ends_message & ~own_bit,
      flagged: flags ? word.flagged | own_bit : word.flagged & ~own_bit
  };

  // ---- Stage 3: find the end of the run ----

  bitmap_word_t arrived, immediates, asking, arrived_q, ends_q, asking_q;
  logic [5:0] stop_q;
  logic head_arrived_q, head_immediate_q, head_asks_q, in_sequence_q;

  assign arrived = arrivals(word3_q.committed, lap_q);
  assign immediates = word3_q.flagged & word3_q.ends_message;
  assign asking = word3_q.flagged | word3_q.ends_message;  // A final packet is taken to have `ar`.

  always_comb begin
    committed_o = '{valid: valid_q[3] && records3_q, index: word_index3_q, word: word3_q.committed};
    if (window_init_i.valid) committed_o = window_init_i;
    if (Recorder) committed_o = {recorded_i.valid, recorded_i.index, recorded_i.word.committed};
  end

  // ---- Stage 4: measure it ----

  logic reached, undeliverable, advances;
  logic advances_q, delivers_q, more_q, takes_fault_q;
  nak_e failure_q;
  logic [5:0] run_q;
  logic [3:0][3:0] ends_in_byte_q;
  logic [3:0] asks_in_run_q;  // By byte.
  logic asks_at_head_q;
  bitmap_word_t in_run, ends_in_run, asks_in_run;

  assign reached = s4_q.live && s4_q.at_head && head_arrived_q;
  assign undeliverable = head_immediate_q && !(s4_q.has_receive && in_sequence_q);
  assign advances = reached && !undeliverable;
  assign in_run = stop_q[5] ? '1 : ~bits_from(stop_q[4:0]);
  assign ends_in_run = ends_q & in_run;
  assign asks_in_run = asking_q & in_run;

  // ---- Stage 5: commit ----

  localparam int unsigned TurnLog = 4;

  logic goes_round, runs_on, yields, ends_any, passed_ar;
  tally_t tally_q;
  span_t span_q;
  psn_t cack_psn_q;
  packet_count_t ooo_count_q;

  assign ends_any = ends_in_byte_q != '0;
  assign passed_ar = s5_q.job.passed_ar || (advances_q && (asks_at_head_q || asks_in_run_q != '0));
  assign runs_on = more_q && s5_q.state.ooo_count != packet_count_t'(run_q);
  // A recorder can keep a run of immediates going for ever. So after every 16 the run is answered,
  // and gives way to other QPs.
  assign yields = Recorder && delivers_q && s5_q.state.progress.rqmsn[TurnLog-1:0] == '1;
  assign goes_round = s5_q.frozen || s5_q.flushes || takes_fault_q ||
                      (advances_q && (s5_q.state.fault != NakNone || (runs_on && !yields)));
  assign again_o = Recorder && valid_q[5] && !(goes_round && tallied(s5_q.job.commit.kind)) &&
                   (stale_q[5] || (merges && same_qp[5]) || (yields && runs_on));

  always_comb begin
    next = s5_q.state;
    next.progress.psn = s5_q.state.progress.psn + psn_t'(run_q);
    next.progress.finished_msn = s5_q.state.progress.finished_msn + 24'(6'(
        6'(ends_in_byte_q[0]) + 6'(ends_in_byte_q[1]) + 6'(ends_in_byte_q[2]) +
        6'(ends_in_byte_q[3])));
    next.progress.rqmsn = s5_q.state.progress.rqmsn + msn_t'(delivers_q || s5_q.flushes);
    next.progress.anchored = s5_q.state.progress.anchored || delivers_q;
    next.progress.peer_rqmsn = s5_q.state.progress.peer_rqmsn + msn_t'(delivers_q);
    next.ooo_count = s5_q.state.ooo_count - packet_count_t'(run_q);
    if (failure_q != NakNone) next.progress.failure = failure_q;
    if (init_i.receive) begin
      next.progress = '{psn: init_i.receive_psn, rqmsn: init_i.receive_numbers.rqmsn,
                        anchored: 1'b0, peer_rqmsn: next.progress.peer_rqmsn,
                        finished_msn: 24'(init_i.receive_numbers.msn) - 1'b1, failure: NakNone};
      next.ooo_count = '0;
      next.fault = NakNone;
    end
  end

  assign progress_o = '{
      valid: init_i.receive || (valid_q[5] && (s5_q.live || s5_q.flushes)), fresh: init_i.receive,
      qp: init_i.receive ? init_i.index : s5_q.job.commit.qp, plane: s5_q.job.plane,
      entropy: s5_q.job.commit.echo.entropy, state: next.progress
  };
  assign ack_can_wait_o = !(s5_q.job.owes_ack || ends_any || failure_q != NakNone);
  assign wake_ack_o = valid_q[5] && s5_q.live && !goes_round && (!ack_can_wait_o || passed_ar);

  assign outcome_valid_o = valid_q[5] && (delivers_q || s5_q.flushes || failure_q != NakNone);
  assign outcome_o = '{
      write: failure_q == NakNone, alert: failure_q != NakNone,
      alert_kind: hardware_event_kind_e'(3'(failure_q)), cq: s5_q.cq, qp: s5_q.job.commit.qp,
      index: s5_q.state.progress.rqmsn,
      status: s5_q.flushes ? CompletionStatusFlushed : CompletionStatusSuccess, receive: 1'b1,
      solicited: stashed5_q.solicited, immediate: stashed5_q.value, length: stashed5_q.length,
      epoch: epoch_i
  };

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[4:1], again_valid_q || (commit_valid_i && starts)};
    stale_q <= {stale_q[4:2], 1'b0} | (merges ? same_qp[4:1] : '0);
    if (look) begin
      job1_q <= job0;
      frozen_q <= frozen;
    end

    if (valid_q[1]) begin
      reply_planes_q <= SteersReplies ? settings.receive_window.planes : '0;
      s2_q <= '{
          job: job1_q, state: state, span: span, cq: settings.receive_owner.cq, cursor: cursor[4:0],
          tally: '0, frozen: frozen_q, live: live,
          flushes: !frozen_q && settings.receive_window.flush,
          has_receive: msn_before(state.progress.rqmsn, posted),
          at_head: from_head || (!Recorder && job1_q.commit.psn == state.progress.psn),
          behind: psn_before(job1_q.commit.psn, state.progress.psn),
          at_fault: state.fault != NakNone && state.fault_psn == state.progress.psn,
          lowest_fault: state.fault == NakNone || psn_before(job1_q.commit.psn, state.fault_psn)
      };
      s2_q.state.progress.peer_rqmsn <= peer_rqmsn;
      cursor_q <= cursor;
      word_index_q <= word_index;
    end

    if (valid_q[2]) begin
      s3_q <= s2_q;
      s3_q.job.plane <= reply_plane(reply_planes_q, takes ? cause_i.plane : s2_q.job.plane);
      s3_q.flushes <= s2_q.flushes && s2_q.has_receive;
      s3_q.state.ooo_count <= s2_q.state.ooo_count +
                              (takes ? tally_i.packets : packet_count_t'(records));
      if (takes) begin
        s3_q.tally <= tally_i;
        s3_q.job.commit.psn <= cause_i.psn;
        s3_q.job.commit.congested <= cause_i.congested;
        s3_q.job.commit.echo <= cause_i.echo;
      end
      word3_q <= Recorder ? word : recorded;
      word_index3_q <= word_index_q;
      records3_q <= records;
      lap_q <= span_lap(s2_q.span.size_log, cursor_q);
      cursor3_q <= cursor_q;
    end

    if (valid_q[3]) begin
      s4_q <= s3_q;
      stashed4_q <= stashed3;
      in_sequence_q <= stashed3.psn == cursor3_q;
      arrived_q <= arrived;
      stop_q <= lowest_set_bit((~arrived | immediates) & (bits_from(s3_q.cursor) << 1));
      ends_q <= word3_q.ends_message & bits_from(s3_q.cursor);
      head_arrived_q <= arrived[s3_q.cursor];
      head_immediate_q <= immediates[s3_q.cursor];
      asking_q <= asking & (bits_from(s3_q.cursor) << 1);
      head_asks_q <= Recorder || s3_q.job.resumed ? asking[s3_q.cursor] : s3_q.job.commit.ar;
    end

    if (valid_q[4]) begin
      s5_q <= s4_q;
      stashed5_q <= s4_q.flushes ? '0 : stashed4_q;
      advances_q <= advances;
      delivers_q <= advances && head_immediate_q;
      run_q <= advances ? stop_q - 6'(s4_q.cursor) : '0;
      more_q <= stop_q[5] || arrived_q[stop_q[4:0]];
      for (int i = 0; i < 4; i++) begin
        ends_in_byte_q[i] <= advances ? 4'($countones(ends_in_run[8*i+:8])) : '0;
        asks_in_run_q[i] <= asks_in_run[8*i+:8] != '0;
      end
      asks_at_head_q <= head_asks_q;

      failure_q <= NakNone;
      if (reached && undeliverable) begin
        failure_q <= in_sequence_q ? NakOperationError : NakInvalidRequest;
      end
      if (s4_q.live && s4_q.at_fault) failure_q <= s4_q.state.fault;

      takes_fault_q <= 1'b0;
      if (s4_q.live && !s4_q.job.resumed) begin
        // A copy that overtook the first on another lane must not be acknowledged before it.
        if (s4_q.job.commit.kind == CommitDuplicate && (s4_q.behind || head_arrived_q)) begin
          s5_q.job.answers <= 1'b1;
          s5_q.job.owes_ack <= 1'b1;
        end
        if (s4_q.job.commit.kind inside {CommitData, CommitProbe}) s5_q.job.answers <= 1'b1;
        if (s4_q.job.commit.kind == CommitFault && s4_q.lowest_fault) begin
          takes_fault_q <= 1'b1;
          s5_q.state.fault <= s4_q.job.commit.nak;
          s5_q.state.fault_psn <= s4_q.job.commit.psn;
        end
      end
    end

    again_valid_q <= valid_q[5] && goes_round;
    arrival_valid_o <= valid_q[5] && s5_q.live && failure_q == NakNone &&
                       (tallied(s5_q.job.commit.kind) || (!goes_round && s5_q.job.answers));
    if (valid_q[5]) begin
      again_q <= '{commit: s5_q.job.commit, plane: s5_q.job.plane, resumed: 1'b1,
                   answers: s5_q.job.answers, moved: s5_q.job.moved || advances_q,
                   passed_ar: passed_ar, owes_ack: s5_q.job.owes_ack || ends_any};
      span_q <= s5_q.span;
      tally_q <= s5_q.tally;
      cack_psn_q <= s5_q.state.progress.psn + psn_t'(signed'(7'(run_q) - 7'd1));
      ooo_count_q <= next.ooo_count;
    end
    if (rst_i) begin
      valid_q <= '0;
      again_valid_q <= '0;
      arrival_valid_o <= '0;
    end
  end

  assign arrival_o = '{commit: again_q.commit, plane: again_q.plane, span: span_q,
                       cack_psn: cack_psn_q, moved: again_q.moved, passed_ar: again_q.passed_ar,
                       ooo_count: ooo_count_q, tally: tally_q, midway: Recorder && again_valid_q};
  assign idle_o = valid_q == '0 && !again_valid_q && !arrival_valid_o;

  logic unused;
  assign unused = ^{
      settings.health, settings.loss, settings.segment, settings.container, settings.peer_address,
      settings.usid_groups, settings.entropy, settings.paths, settings.terms, settings.peer_qp,
      settings.local_qp, settings.feedback, settings.retry, settings.send_owner,
      settings.send_ring_high, settings.send_ring_low, settings.send_queue, settings.congestion,
      settings.send_limits, settings.send_window, init_i.send, init_i.cq, init_i.step,
      init_i.send_psn, init_i.send_numbers, init_i.receive_window, s5_q.at_head, s5_q.behind,
      s5_q.at_fault, s5_q.lowest_fault, stashed5_q.psn
  };

  `MRC_ASSERT_IF(CommitsOnce, valid_q[3] && records3_q, arrived[s3_q.cursor] && !s3_q.behind)
  `MRC_ASSERT_IF(CountsWhatItPasses, valid_q[5] && s5_q.live,
                 s5_q.state.ooo_count >= packet_count_t'(run_q))
  `MRC_ASSERT_IF(InitFindsItFrozen, init_i.receive && valid_q[5], s5_q.frozen)
  `MRC_ASSERT_IF(StateIsWrittenBeforeItIsRead, valid_q[1] && valid_q[5],
                 job1_q.commit.qp != s5_q.job.commit.qp)
  `MRC_ASSERT_IF(RunStaysInItsWord, valid_q[5],
                 7'(run_q) + 7'(s5_q.cursor) <= 7'($bits(bitmap_word_t)))
  `MRC_ASSERT_IF(CompletesOnlyWhatIsPosted, valid_q[5] && (delivers_q || s5_q.flushes),
                 s5_q.has_receive)
endmodule

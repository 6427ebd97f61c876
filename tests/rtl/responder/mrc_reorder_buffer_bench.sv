// mrc_reorder_buffer with its structs taken apart, and the block that fills a new window.
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSEDSIGNAL */
module mrc_reorder_buffer_bench import mrc_core_pkg::*, mrc_responder_pkg::*, mrc_bench_pkg::*; (
  input  logic        clk_i, rst_i, write_i,
  input  int unsigned address_i, data_i,
  output logic        busy_o, idle_o,

  // What the driver and the acceptor write of one QP.
  input  logic        doorbell_i, stash_i, solicited_i, earliest_i,
  input  int unsigned qp_i, posted_i, stash_index_i, value_i, length_i, stash_psn_i, rqmsn_i,

  input  logic        commit_valid_i, ends_message_i, immediate_i, ar_i, room_i,
  input  int unsigned kind_i, nak_i, commit_qp_i, psn_i, plane_i, entropy_i,
  output logic        commit_ready_o,

  output logic        committed_valid_o,
  output int unsigned committed_index_o, committed_word_o,

  output logic        progress_valid_o, fresh_o, wake_ack_o, ack_can_wait_o,
  output int unsigned progress_qp_o, expected_psn_o, finished_msn_o, failure_o,
  output int unsigned ack_plane_o, ack_entropy_o,

  output logic        arrival_valid_o, moved_o, passed_ar_o,
  output int unsigned arrival_qp_o, arrival_psn_o, arrival_plane_o, base_o, cack_psn_o, ooo_count_o,

  output logic        outcome_valid_o, writes_o, alerts_o, receive_o, solicited_o, epoch_o,
  output int unsigned outcome_qp_o, alert_kind_o, cq_o, index_o, status_o, value_o, length_o
);
  settings_write_t qp_write, option_write;
  init_t init;
  logic epoch;

  mrc_bench_firmware u_firmware (
    .qp_write_o(qp_write), .option_write_o(option_write), .init_o(init), .epoch_o(epoch), .*
  );

  doorbell_t doorbell;
  stash_write_t stash;
  commit_t commit;

  always_comb begin
    {doorbell, stash, commit} = '0;

    doorbell.valid = doorbell_i;
    doorbell.write = 1'b1;
    doorbell.qp = qp_i;
    doorbell.posted = posted_i;

    stash.valid = stash_i;
    stash.index = stash_index_i;
    stash.entry.value = value_i;
    stash.entry.length = length_i;
    stash.entry.solicited = solicited_i;
    stash.entry.psn = stash_psn_i;
    stash.earliest = earliest_i;
    stash.qp = qp_i;
    stash.rqmsn = rqmsn_i;

    commit.kind = commit_e'(kind_i);
    commit.nak = nak_e'(nak_i);
    commit.qp = commit_qp_i;
    commit.psn = psn_i;
    commit.ends_message = ends_message_i;
    commit.immediate = immediate_i;
    commit.ar = ar_i;
    commit.echo.entropy = entropy_i;
  end

  bitmap_write_t window_init, committed;
  progress_write_t progress;
  arrival_t arrival;
  outcome_t outcome;
  logic take, again;
  logic [9:0] take_qp;

  mrc_window_init u_window_init (.clk_i, .init_i(init), .write_o(window_init));

  mrc_reorder_buffer #(.Qps(Qps), .WindowSlots(WindowSlots), .StashEntries(128 * Qps)) u_reorder (
    .clk_i, .rst_i, .qp_write_i(qp_write), .init_i(init), .window_init_i(window_init),
    .epoch_i(epoch), .doorbell_i(doorbell), .stash_i(stash),
    .commit_i(commit), .commit_plane_i(plane_i), .commit_valid_i, .commit_ready_o,
    .recorded_i('0), .take_o(take), .take_qp_o(take_qp), .tally_i('0), .cause_i('0),
    .again_o(again),
    .committed_o(committed), .progress_o(progress), .arrival_o(arrival), .arrival_valid_o,
    .wake_ack_o, .ack_can_wait_o, .outcome_o(outcome), .outcome_valid_o, .room_i, .idle_o
  );

  always_comb begin
    committed_valid_o = committed.valid;
    committed_index_o = committed.index;
    committed_word_o = committed.word;

    progress_valid_o = progress.valid;
    fresh_o = progress.fresh;
    progress_qp_o = progress.qp;
    expected_psn_o = progress.state.psn;
    finished_msn_o = progress.state.finished_msn;
    failure_o = progress.state.failure;
    ack_plane_o = progress.plane;
    ack_entropy_o = progress.entropy;

    arrival_qp_o = arrival.commit.qp;
    arrival_psn_o = arrival.commit.psn;
    arrival_plane_o = arrival.plane;
    base_o = arrival.span.base;
    cack_psn_o = arrival.cack_psn;
    moved_o = arrival.moved;
    passed_ar_o = arrival.passed_ar;
    ooo_count_o = arrival.ooo_count;

    writes_o = outcome.write;
    alerts_o = outcome.alert;
    alert_kind_o = outcome.alert_kind;
    receive_o = outcome.receive;
    solicited_o = outcome.solicited;
    epoch_o = outcome.epoch;
    outcome_qp_o = outcome.qp;
    cq_o = outcome.cq;
    index_o = outcome.index;
    status_o = outcome.status;
    value_o = outcome.immediate;
    length_o = outcome.length;
  end
endmodule
